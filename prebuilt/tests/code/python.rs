//! `python_execute`.

use serde_json::{Value, json};
use toolwright_prebuilt::shell::{self, PythonOptions};

use crate::support::{Bench, assert_has, split_at_cut, text};

fn python() -> Bench {
    let options = PythonOptions::default().memory_limit_bytes(256 << 20);
    Bench::new(shell::python_execute(options).unwrap())
}

impl Bench {
    async fn execute(&self, code: &str) -> Value {
        self.ok(json!({"code": code})).await
    }
}

#[tokio::test]
#[ignore = "needs Python"]
async fn variables_last_and_the_final_expression_is_the_result() {
    let python = python();
    assert_eq!(
        python
            .execute("import os, sys\nx = 'é🦀'\nprint(x)\nprint('warn', file=sys.stderr)\nx * 2")
            .await,
        json!({"session_id": "default", "stdout": "é🦀\n", "stderr": "warn\n",
               "result": "'é🦀é🦀'", "message": "Code executed"})
    );
    for code in ["y = x", "print", "None", "# nothing"] {
        assert_eq!(
            python.execute(code).await["result"].is_null(),
            code != "print"
        );
    }
    let root = python.execute("print(os.getcwd(), end='')").await;
    assert_eq!(root["stdout"], json!(python.root()));
    assert_eq!(
        python.execute("os.system('echo child')").await["stdout"],
        "child\n"
    );
    assert_eq!(
        python.execute(r"print('\ud800\0')").await["stdout"],
        "\\ud800\0\n"
    );
}

#[tokio::test]
#[ignore = "needs Python"]
async fn code_runs_as_a_main_module_in_the_root() {
    let python = python();
    std::fs::write(python.root().join("ast.py"), "raise SystemExit").unwrap();
    std::fs::write(python.root().join("mine.py"), "n = 21").unwrap();
    let code = "import mine, multiprocessing, os\ndef double(n: int): return 2 * n\n\
        with multiprocessing.get_context('fork').Pool(1) as pool: got = pool.map(double, [mine.n])\n\
        __name__, got, double.__annotations__";
    assert_eq!(
        python.execute(code).await["result"],
        "('__main__', [42], {'n': <class 'int'>})"
    );
    assert_eq!(python.execute("os.fork() > 0").await["result"], "True");
    assert_eq!(python.execute("1 + 1").await["result"], "2");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn an_exception_is_an_ordinary_result() {
    let python = python();
    let result = python
        .execute("kept = 1\ndef f():\n    return 1 / 0\nf()")
        .await;
    let stderr = text(&result["stderr"]);
    assert!(
        stderr.starts_with("Traceback (most recent call last):\n  File \"<code 1>\", line 4"),
        "{stderr}"
    );
    assert!(
        stderr.contains("return 1 / 0")
            && stderr.ends_with("ZeroDivisionError: division by zero\n")
    );
    assert!(result["result"].is_null());
    for (code, error) in [
        ("def (", "SyntaxError"),
        ("input()", "EOFError"),
        ("exit(2)", "SystemExit: 2"),
        ("def r(): r()\nr()", "RecursionError"),
        ("bytearray(1 << 30)", "MemoryError"),
        (
            "def hog():\n    all = []\n    while True: all.append(bytearray(1 << 20))\nhog()",
            "MemoryError",
        ),
        (
            "room = bytearray(100 << 20); raise ValueError('freed')",
            "freed",
        ),
        (
            "import sys; sys.stdout.close(); sys.stderr.close(); print(1)",
            "closed file",
        ),
    ] {
        assert_has(&python.execute(code).await["stderr"], error);
    }
    assert_eq!(python.execute("kept").await["result"], "1");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn long_output_is_cut_with_a_notice() {
    let python = python();
    let result = python
        .execute("print('é' * 3_000_000)\n'🦀' * 2_000_000")
        .await;
    for (key, all, first, last) in [
        ("stdout", 3_000_001, "éé", "é\n"),
        ("result", 2_000_002, "'🦀", "🦀'"),
    ] {
        let (start, left_out, end) = split_at_cut(text(&result[key]));
        assert!(start.starts_with(first) && end.ends_with(last));
        assert_eq!(start.chars().count() + left_out + end.chars().count(), all);
        assert!((9_900..=10_000).contains(&text(&result[key]).chars().count()));
    }

    let result = python
        .execute("import sys; sys.stderr.write('é' * 99_999); {}['key']")
        .await;
    let (start, _, end) = split_at_cut(text(&result["stderr"]));
    assert!(start.starts_with('é') && end.ends_with("KeyError: 'key'\n"));
    assert!((4_900..=5_000).contains(&text(&result["stderr"]).chars().count()));

    let options = PythonOptions::default().max_output_chars(200);
    let small = Bench::new(shell::python_execute(options).unwrap());
    let result = small.execute("for n in range(1000): print(n)").await;
    let stdout = text(&result["stdout"]);
    assert!(stdout.len() <= 200 && stdout.starts_with("0\n") && stdout.ends_with("\n999\n"));
    assert_eq!(
        python.execute("print('x' * 9999)").await["stdout"],
        "x".repeat(9999) + "\n"
    );
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_timeout_interrupts_the_code_and_keeps_the_variables() {
    let python = python();
    python.execute("import os; kept = 1").await;
    for code in [
        "while True: print('flood')",
        "print('flood'); os.system('sleep 2000')",
    ] {
        let failure = python.failure(json!({"code": code, "timeout": 1})).await;
        assert_eq!(failure["error"], "Code execution timed out after 1 seconds");
        assert_has(&failure["stdout"], "flood");
    }
    python
        .cancel_once_begun(json!({"code": "open('begun', 'w')\nwhile True: pass", "timeout": 9999}))
        .await;
    assert_eq!(python.execute("kept").await["result"], "1");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn an_interpreter_that_is_stuck_or_crashes_is_replaced() {
    let python = python();
    for (code, timeout, cause) in [
        (
            "signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass",
            1,
            "timed out after 1 seconds",
        ),
        ("os._exit(3)", 30, "exited with code 3"),
        ("os.kill(os.getpid(), signal.SIGKILL)", 30, "(signal 9)"),
        ("os.closerange(0, 100)", 30, "exited with code"),
    ] {
        let fresh = python
            .execute("import os, signal\nwas = 'kept' in dir(); kept = 1; was")
            .await;
        assert_eq!(fresh["result"], "False");
        let error = python
            .error(json!({"code": code, "timeout": timeout}))
            .await;
        assert!(
            error.contains(cause) && error.ends_with("its variables are gone"),
            "{error}"
        );
    }
    assert_eq!(python.execute("6 * 7").await["result"], "42");
}

#[tokio::test]
#[ignore = "needs Python"]
async fn sessions_are_started_listed_and_closed_by_their_own_agent() {
    let mut python = python();
    let action = |action, id| json!({"action": action, "session_id": id});
    assert_eq!(
        python.error(json!({})).await,
        "code parameter is required for execute action"
    );
    assert_eq!(
        python.ok(action("new_session", "a")).await,
        json!({"session_id": "a", "message": "Python session started"})
    );
    assert_eq!(
        python.error(action("new_session", "a")).await,
        "Python session 'a' already exists"
    );
    let with_code = json!({"action": "new_session", "session_id": "b", "code": "x = 2; x"});
    assert_eq!(python.ok(with_code).await["result"], "2");
    assert_has(
        &python.ok(json!({"code": "x", "session_id": "a"})).await["stderr"],
        "NameError",
    );
    assert_eq!(
        python.ok(action("close", "a")).await,
        json!({"session_id": "a", "message": "Python session closed", "is_running": false})
    );
    assert_eq!(
        python.error(action("close", "a")).await,
        "Python session 'a' not found"
    );
    assert_eq!(
        python.ok(json!({"action": "list_sessions"})).await,
        json!({"sessions": {"b": {"is_running": true}}, "total_count": 1})
    );

    python.switch_agent("second");
    assert_eq!(
        python.ok(json!({"action": "list_sessions"})).await["total_count"],
        0
    );
    assert_eq!(
        python.error(action("close", "b")).await,
        "Python session 'b' not found"
    );
}

#[tokio::test]
#[ignore = "needs Python"]
async fn calls_to_one_session_take_turns() {
    let python = python();
    let code = |n| format!("import time; n = {n}; time.sleep(0.1); print(n)");
    let one = code(1);
    let two = code(2);
    let (one, two) = tokio::join!(python.execute(&one), python.execute(&two));
    assert_eq!([&one["stdout"], &two["stdout"]], ["1\n", "2\n"]);
}
