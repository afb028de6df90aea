//! `sandboxed_js`, through the program, since a test harness cannot be its worker.

use std::path::Path;

use serde_json::{Value, json};
use toolwright::{Registry, ToolContext};
use toolwright_prebuilt::js::{self, JsOptions};

use crate::served::{Served, assert_all_end, eventually, status};
use crate::signature::parameters;

const JS: &str = "sandboxed_js";
/// Ample on a loaded machine.
const LONG_DEADLINE: &str = "deadline_ms = 60000";

fn serve(options: &str) -> Served {
    Served::start(&["--allow-code"], &format!("[sandboxed_js]\n{options}"))
}

#[track_caller]
fn result(served: &mut Served, code: &str) -> Value {
    served.ok(JS, json!({"code": code}))["result"].take()
}

#[track_caller]
fn error(served: &mut Served, code: &str) -> String {
    let failure = served.failure(JS, json!({"code": code}));
    let message = failure["error"].as_str();
    message.unwrap_or_else(|| panic!("{failure}")).to_owned()
}

fn is_busy(worker: &Path) -> bool {
    let mut threads = worker
        .join("task")
        .read_dir()
        .into_iter()
        .flatten()
        .flatten();
    threads
        .any(|thread| status(&thread.path(), "State").is_some_and(|state| state.starts_with('R')))
}

#[test]
fn is_as_catalogued() {
    let tool = js::sandboxed_js(JsOptions::default()).unwrap();
    assert_eq!((tool.name(), &*parameters(&tool)), (JS, "code input?"));
    assert_eq!(tool.tags(), ["code", "javascript"]);
    assert_eq!(tool.timeout().unwrap().as_secs(), 7);
    assert!(tool.is_read_only() && tool.capabilities().is_empty());
    assert!(!tool.sandbox_execution() && !tool.taints());
    assert!(
        js::sandboxed_js(JsOptions::default().taints(true))
            .unwrap()
            .taints()
    );
    assert!(Registry::discover().unwrap().get(JS).is_none());
    let error = js::sandboxed_js(JsOptions::default().max_stack_bytes(17 << 20)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "option `max_stack_bytes` must be from 65536 to 16777216, got 17825792"
    );
}

#[tokio::test]
async fn without_init_it_says_what_to_do() {
    // Too late, and in a harness.
    js::init();
    let mut registry = Registry::new();
    registry
        .register(js::sandboxed_js(JsOptions::default()).unwrap())
        .unwrap();
    let result = registry
        .call(JS, r#"{"code": "1"}"#, &ToolContext::new())
        .await;
    assert!(
        result
            .text()
            .contains("`toolwright_prebuilt::js::init()` first in its `main`")
    );
}

#[test]
fn gives_the_last_expression() {
    let served = &mut serve(LONG_DEADLINE);
    assert_eq!(
        served.ok(JS, json!({"code": "1+1"})),
        json!({"result": 2, "logs": []})
    );
    for (code, expected) in [
        ("let a = 1", json!(null)),
        (
            "sloppy = [0.5, NaN, 'é😀\\0']; sloppy",
            json!([0.5, null, "é😀\0"]),
        ),
        (
            "if (true) { ({at: new Date(0)}) }",
            json!({"at": "1970-01-01T00:00:00.000Z"}),
        ),
        (
            "[new Date(0).getHours(), Date.now() > 1e12, Math.random() < 1]",
            json!([0, true, true]),
        ),
        (
            "[typeof input, /(?<=a)b/u.test('ab'), String(2n ** 64n)]",
            json!(["undefined", true, "18446744073709551616"]),
        ),
    ] {
        assert_eq!(result(served, code), expected, "{code}");
    }
    let input = json!({"rows": [1, "two", null], "text": "\"); throw 1; //\u{2028}"});
    assert_eq!(
        served.ok(JS, json!({"code": "input", "input": input}))["result"],
        input
    );
    let empty = served.failure(JS, json!({"code": ""}));
    assert!(empty.as_str().unwrap().contains("\n- code: "), "{empty}");
}

#[test]
fn has_no_way_out_and_no_memory_of_the_last_call() {
    let served = &mut serve(LONG_DEADLINE);
    let absent =
        "require process fetch std os setTimeout SharedArrayBuffer Atomics WebAssembly print";
    let present = format!("'{absent}'.split(' ').filter(name => name in globalThis)");
    assert_eq!(result(served, &present), json!([]));
    assert!(error(served, "import fs from 'fs'").starts_with("Execution failed: SyntaxError"));
    assert!(error(served, "import('os')").contains("Promise"));

    result(
        served,
        "var kept = 1; const fixed = 1; Array.prototype.mark = 1; JSON.stringify = null; \
                    Promise.resolve().then(() => { globalThis.late = 1 }); 0",
    );
    let traces = "[typeof kept, typeof fixed, typeof [].mark, typeof late, typeof JSON.stringify]";
    let expected = json!([
        "undefined",
        "undefined",
        "undefined",
        "undefined",
        "function"
    ]);
    assert_eq!(result(served, traces), expected);

    let [worker] = &served.descendants()[..] else {
        panic!("one worker serves calls in a row")
    };
    assert_eq!(std::fs::read(worker.join("environ")).unwrap(), b"TZ=UTC0\0");
    for thread in worker.join("task").read_dir().unwrap() {
        assert_eq!(status(&thread.unwrap().path(), "NoNewPrivs").unwrap(), "1");
    }
    let limits = std::fs::read_to_string(worker.join("limits")).unwrap();
    assert!(
        limits
            .lines()
            .any(|line| line.starts_with("Max data size") && !line.contains("unlimited"))
    );
}

#[test]
fn logs_are_joined_cut_and_kept_on_errors() {
    let served = &mut serve(&format!("{LONG_DEADLINE}\nmax_log_entries = 4"));
    let code = "const loop = {}; loop.loop = loop;
        console.log('a', 1, {b: ['c']}, null, undefined, NaN, 2n);
        console.log(loop, new RangeError('far'), '\\ud800', Symbol());
        console.log('é'.repeat(5000));
        console.log();
        console.log('one too many');
        throw new Error('boom')";
    let logs = [
        r#"a 1 {"b":["c"]} null undefined NaN 2"#,
        r#"[object Object] RangeError: far "\ud800" [symbol]"#,
        &format!("{}...", "é".repeat(1021)),
        "",
    ];
    let note = "Only the first 4 log entries are kept.";
    let expected =
        json!({"error": "Execution failed: Error: boom (line 7)", "logs": logs, "note": note});
    assert_eq!(served.failure(JS, json!({"code": code})), expected);
}

#[test]
fn errors_name_their_cause() {
    let caps = "max_code_bytes = 100\nmax_input_bytes = 10\nmax_result_bytes = 1000";
    let served = &mut serve(&format!("{LONG_DEADLINE}\n{caps}"));
    for (code, start) in [
        ("1 +", "Execution failed: SyntaxError: "),
        (
            "\nnope",
            "Execution failed: ReferenceError: nope is not defined (line 2)",
        ),
        ("throw {code: 7}", r#"Execution failed: {"code":7}"#),
        (
            "(async () => 1)()",
            "Result serialization failed: TypeError: a Promise",
        ),
        (
            "[1].map(async n => n)",
            "Result serialization failed: TypeError: a Promise",
        ),
        (
            "() => 1",
            "Result serialization failed: TypeError: a function",
        ),
        (
            "const a = []; a.push(a); a",
            "Result serialization failed: TypeError: circular",
        ),
        ("1n", "Result serialization failed: TypeError: "),
        (
            "let a = []; for (let i = 0; i < 130; i++) a = [a]; a",
            "Result serialization failed: ",
        ),
        (
            "'x'.repeat(999)",
            "Result (1001 bytes) exceeds the 1000-byte cap",
        ),
        (
            &"1".repeat(101),
            "Code (101 bytes) exceeds the 100-byte cap",
        ),
    ] {
        let error = error(served, code);
        assert!(error.starts_with(start), "{code}: {error}");
    }
    assert_eq!(result(served, "'\"'.repeat(499)"), "\"".repeat(499));
    let failure = served.failure(JS, json!({"code": "1", "input": "123456789"}));
    assert_eq!(failure["error"], "input (11 bytes) exceeds the 10-byte cap");
}

#[test]
fn hogs_of_memory_and_stack_are_stopped() {
    let served = &mut serve(LONG_DEADLINE);
    for (code, words) in [
        (
            "const all = []; for (;;) all.push(new Uint8Array(1e6))",
            "out of memory",
        ),
        ("let list; for (;;) list = {list}", "out of memory"),
        ("new ArrayBuffer(1e9)", "out of memory"),
        ("(function down() { down() })()", "call stack"),
        ("JSON.parse('['.repeat(1e6))", "stack"),
        ("eval('('.repeat(1e6))", "stack"),
        (
            "const a = {toJSON() { console.log(a); return [a] }}; a.toJSON = () => [a]; JSON.stringify(a)",
            "stack",
        ),
    ] {
        let error = error(served, code);
        assert!(
            error.starts_with("Execution failed: ") && error.contains(words),
            "{code}: {error}"
        );
        assert_eq!(result(served, "1+1"), 2);
    }
}

/// The tool's own time-out, two seconds after the margin, would give another message.
#[test]
fn what_the_engine_cannot_interrupt_is_killed() {
    let served = &mut serve("deadline_ms = 200\nterminate_margin_ms = 500");
    let mut logged = 0;
    for code in [
        "for (;;) try { for (;;); } catch {}",
        "/(a+)+b/.test('a'.repeat(99))",
        "({toJSON() { for (;;); }})",
        r#"new Array(2**32-1).join("")"#,
        r#""a".repeat(2e6).indexOf("a".repeat(1e6)+"b")"#,
        "for(;;)(7n**300000n).toString()",
        r#"let s="a".repeat(5e6);for(;;)s.toUpperCase()"#,
    ] {
        let failure = served.failure(JS, json!({"code": format!("console.log('begun'); {code}")}));
        let error = "Execution exceeded the 200ms deadline and was interrupted";
        assert_eq!(failure["error"], error, "{code}");
        logged += usize::from(failure["logs"] == json!(["begun"]));
        eventually("the engine to rest", || {
            !served.descendants().iter().any(|worker| is_busy(worker))
        });
    }
    // A starved worker may reach the deadline before its first line. Three stop by themselves.
    assert!(logged > 3, "the logs of a killed worker are kept");
}

#[test]
fn calls_run_side_by_side_and_end_with_the_host() {
    let mut served = serve(LONG_DEADLINE);
    served.send(JS, json!({"code": "for (;;);"}));
    eventually("a worker", || served.descendants().len() == 1);
    assert_eq!(result(&mut served, "1+1"), 2);
    let workers = served.descendants();
    assert_eq!(workers.len(), 2);
    drop(served);
    assert_all_end(&workers);
}

#[test]
fn a_worker_that_dies_is_replaced() {
    let mut served = serve(LONG_DEADLINE);
    assert_eq!(result(&mut served, "1"), 1);
    let workers = served.descendants();
    let id = workers[0].file_name().unwrap();
    eventually("the engine to rest", || !is_busy(&workers[0]));
    served.send(JS, json!({"code": "for (;;);"}));
    eventually("the engine to run", || is_busy(&workers[0]));
    std::process::Command::new("sh")
        .args(["-c", "kill -9 $0"])
        .arg(id)
        .status()
        .unwrap();
    let (content, is_error) = served.receive();
    assert!(
        is_error && content.to_string().contains("the engine crashed"),
        "{content}"
    );
    assert_eq!(result(&mut served, "1+1"), 2);
}

#[test]
fn a_locale_or_a_time_zone_is_refused_rather_than_ignored() {
    let served = &mut serve(LONG_DEADLINE);
    for code in [
        "new Date(0).toLocaleString('en-US', {timeZone: 'Asia/Tokyo'})",
        "new Date(0).toLocaleTimeString(undefined, {timeZone: 'Asia/Tokyo'})",
        "new Date(0).toLocaleDateString('de-DE')",
        "[new Date(0)].toLocaleString('de-DE')",
        "(1234.5).toLocaleString('en-US', {style: 'currency', currency: 'USD'})",
        "(1234n).toLocaleString('de-DE')",
        "'a10'.localeCompare('a2', undefined, {numeric: true})",
        "'i'.toLocaleUpperCase('tr')",
        "'I'.toLocaleLowerCase('tr')",
    ] {
        let error = error(served, code);
        assert!(error.contains("Intl is absent"), "{code}: {error}");
        assert!(error.ends_with("(line 1)"), "{code}: {error}");
    }
    assert!(error(served, "new Intl.DateTimeFormat()").contains("Intl is not defined"));

    let code = "[new Date(0).toLocaleDateString(), 'é'.toLocaleUpperCase()]";
    assert_eq!(
        served.ok(JS, json!({"code": code})),
        json!({"result": ["01/01/1970", "É"], "logs": []})
    );
    for (code, expected) in [
        (
            "[...'baC'].sort((a, b) => a.localeCompare(b)).join('')",
            "Cab",
        ),
        (
            "[...'ba'].sort((a, b) => a.localeCompare(b, 'en')).join('')",
            "ab",
        ),
        ("(1234.5).toLocaleString()", "1234.5"),
    ] {
        let answer = served.ok(JS, json!({"code": code}));
        assert_eq!(answer["result"], expected);
        assert!(answer["note"].to_string().contains("Intl is absent"));
    }
}

#[test]
fn nothing_becomes_an_empty_object_or_null_unsaid() {
    let served = &mut serve(LONG_DEADLINE);
    for (code, expected) in [
        (
            "new Map([['a', 1], [2, new Set('xy')]])",
            json!([["a", 1], [2, ["x", "y"]]]),
        ),
        (
            "({by: Map.groupBy([1, 2, 3], n => n % 2)})",
            json!({"by": [[1, [1, 3]], [0, [2]]]}),
        ),
        ("new (class extends Set {})([1])", json!([1])),
        (
            "[new RangeError('far'), /a+/g]",
            json!(["RangeError: far", "/a+/g"]),
        ),
        (
            "[{}, Object.create(null), new Map, new Uint8Array(0)]",
            json!([{}, {}, [], {}]),
        ),
    ] {
        let answer = served.ok(
            JS,
            json!({"code": format!("const v = {code}; console.log(v); v")}),
        );
        assert_eq!(
            answer,
            json!({"result": expected, "logs": [expected.to_string()]})
        );
    }
    for (code, words) in [
        ("new Map([[1, 2]]).keys()", "Map Iterator] has no JSON form"),
        ("({all: 'aa'.matchAll(/a/g)})", "Iterator] has no JSON form"),
        ("(function* () {})()", "Generator] has no JSON form"),
        ("new WeakMap", "WeakMap] has no JSON form"),
        ("new ArrayBuffer(2)", "ArrayBuffer] has no JSON form"),
        ("[Symbol()]", "a symbol has no JSON form"),
        ("const m = new Map; m.set(1, m)", "call stack"),
    ] {
        let error = error(served, code);
        assert!(error.contains(words), "{code}: {error}");
    }
    let answer = served.ok(
        JS,
        json!({"code": "console.log([new Set().keys()]); [1 / 0, NaN]"}),
    );
    let note = "NaN and Infinity have no JSON form, and became null.";
    let logs = [r#"["[object Set Iterator]"]"#];
    assert_eq!(
        answer,
        json!({"result": [null, null], "logs": logs, "note": note})
    );
}

#[test]
fn a_string_that_is_cut_inside_a_character_is_a_result() {
    let served = &mut serve(LONG_DEADLINE);
    for (code, expected) in [
        ("'hi 😀'.slice(0, 4)", json!("hi \u{fffd}")),
        (
            "'😀'.split('').reverse().join('')",
            json!("\u{fffd}\u{fffd}"),
        ),
        (
            "({['😀'[1]]: ['😀😀'.slice(0, 3)]})",
            json!({"\u{fffd}": ["😀\u{fffd}"]}),
        ),
    ] {
        let answer = served.ok(JS, json!({"code": code}));
        assert_eq!(answer["result"], expected);
        assert!(answer["note"].to_string().contains("U+FFFD"));
    }
    assert_eq!(
        served.ok(JS, json!({"code": r"'\\ud83d 😀'"})),
        json!({"result": r"\ud83d 😀", "logs": []})
    );
    let thrown = error(served, "throw new Error('bad 😀'.slice(0, 5))");
    assert!(thrown.contains("Error: bad "), "{thrown}");
}

#[test]
fn calls_that_wait_for_a_worker_hold_no_thread() {
    let mut served = serve(LONG_DEADLINE);
    for _ in 0..60 {
        served.send(JS, json!({"code": "for (;;);"}));
    }
    eventually("every worker", || served.descendants().len() == 16);
    served.ok("safe_calculator", json!({"expression": "1 + 1"}));
    let server = format!("/proc/{}", served.process.id());
    let threads: usize = status(server.as_ref(), "Threads").unwrap().parse().unwrap();
    let cores = std::thread::available_parallelism().unwrap().get();
    // Two for each worker, and the runtime's own.
    assert!(threads <= 2 * 16 + cores + 10, "{threads}");
}
