//! `toolwright run`.

use std::path::Path;

use serde_json::{Value, json};
use tokio::process::Command;
use toolwright::Provider;

use crate::server::{Answer, Server};
use crate::support::assert_has;
use crate::wire;

const PROGRAM: &str = env!("CARGO_BIN_EXE_toolwright");

/// Makes these calls, one a turn, and then answers.
async fn model_calling(provider: Provider, calls: Vec<(&'static str, Value)>) -> Server {
    Server::new(move |seen| {
        let call = calls.get(wire::read(provider, &seen.json()).turn).cloned();
        let text = call.as_ref().map_or("All done", |_| "");
        Answer::json(200, wire::reply(provider, text, call.as_slice()))
    })
    .await
}

/// The exit code, standard output and standard error.
async fn run(
    command: &mut Command,
    root: &Path,
    server: &Server,
    flags: &[&str],
) -> (i32, String, String) {
    command.current_dir(root).stdin(std::process::Stdio::null());
    command.args(["--allow-private-hosts", "run", "Go", "--model", "m"]);
    let output = command
        .args(["--base-url", &server.url("")])
        .args(flags)
        .output();
    let output = output.await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

fn program() -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_clear();
    command
}

fn saving() -> (&'static str, Value) {
    (
        "file_write",
        json!({"path": "a.txt", "content": "\u{1b}[2J\u{202e}"}),
    )
}

#[tokio::test]
async fn it_shows_calls_on_stderr_and_the_answer_on_stdout_with_the_key_from_the_environment() {
    let root = tempfile::tempdir().unwrap();
    let sum = ("safe_calculator", json!({"expression": "6*7"}));
    let server = model_calling(Provider::Anthropic, vec![sum, saving()]).await;
    let flags = ["--provider", "anthropic", "--set", "max_tokens=99"];
    let mut command = program();
    command
        .env("ANTHROPIC_API_KEY", "the-key")
        .env("OPENAI_API_KEY", "another");
    let (code, stdout, stderr) = run(&mut command, root.path(), &server, &flags).await;
    assert_eq!((code, &*stdout), (0, "All done\n"), "{stderr}");
    let lines: Vec<_> = stderr.lines().collect();
    assert_eq!(
        lines[0],
        r#"[root] -> safe_calculator {"expression":"6*7"}"#
    );
    assert!(lines[1].starts_with("[root] <- safe_calculator {") && lines[1].contains("42"));
    assert!(!stderr.contains(['\u{1b}', '\u{202e}']));
    let seen = server.last();
    assert_eq!(
        (seen.header("x-api-key"), &seen.json()["max_tokens"]),
        (Some("the-key"), &json!(99))
    );
    assert_has(seen.body, "create_subagent");
}

#[tokio::test]
async fn it_searches_runs_code_and_pages_under_the_same_approval() {
    let root = tempfile::tempdir().unwrap();
    let writing = "await tools.file_write({path: 'a.txt', content: 'a'})";
    let calls = vec![
        ("search_tools", json!({"query": "arithmetic expression"})),
        (
            "call_tool",
            json!({"name": "safe_calculator", "arguments": {"expression": "6*7"}}),
        ),
        ("run_code", json!({"code": "return 'x'.repeat(3000)"})),
        ("run_code", json!({"code": writing})),
    ];
    let server = model_calling(Provider::Anthropic, calls).await;
    let flags = [
        "--provider",
        "anthropic",
        "--search",
        "--code-mode",
        "--page-results=2000",
        "--ask",
        "file_write",
    ];
    for (more, listed) in [
        (None, "defer_loading"),
        (Some("--no-deferred-loading"), "call_tool"),
    ] {
        let flags = Vec::from_iter(flags.into_iter().chain(more));
        let (code, _, stderr) = run(&mut program(), root.path(), &server, &flags).await;
        assert_eq!(code, 0, "{stderr}");
        let request = server.last().json();
        assert_has(&request["tools"], listed);
        for (turn, part) in [
            (1, "safe_calculator"),
            (2, "42"),
            (3, "[Characters 0 to 2000"),
            (4, "was refused"),
        ] {
            assert_has(&request["messages"][2 * turn], part);
        }
    }
    assert!(!root.path().join("a.txt").exists());
}

#[tokio::test]
async fn a_failed_run_exits_with_1_and_wrong_usage_with_2() {
    let root = tempfile::tempdir().unwrap();
    let server = model_calling(Provider::OpenAi, vec![saving()]).await;
    for (flags, expected, words) in [
        (
            ["--max-turns", "1"],
            1,
            "error: the agent did not finish within 1 turn\n",
        ),
        (["--provider", "bedrock"], 2, "`provider` cannot be bedrock"),
        (["--api-key-env", "MY_KEY"], 2, "MY_KEY is not set"),
        (["--tag", "fiel"], 2, "no tool has the tag fiel"),
        (["--ask", "file_wrote"], 2, "no tool named file_wrote"),
    ] {
        let (code, stdout, stderr) = run(&mut program(), root.path(), &server, &flags).await;
        assert_eq!((code, &*stdout), (expected, ""));
        assert_has(stderr, words);
    }
}

#[tokio::test]
async fn each_dialect_sends_only_its_own_key() {
    let root = tempfile::tempdir().unwrap();
    for (provider, variable) in [
        (Provider::OpenAiResponsesStrict, "OPENAI_API_KEY"),
        (Provider::Ollama, "OLLAMA_API_KEY"),
        (Provider::LlamaCpp, "LLAMA_API_KEY"),
    ] {
        let sum = ("safe_calculator", json!({"expression": "6*7"}));
        let server = model_calling(provider, vec![sum]).await;
        let flags = ["--provider", &provider.to_string(), "--no-images"];
        for key in [Some("its-own"), None] {
            let mut command = program();
            for name in ["OPENAI_API_KEY", "OLLAMA_API_KEY", "LLAMA_API_KEY"] {
                command.env(name, "another");
            }
            command.env(variable, key.unwrap_or_default());
            let (code, stdout, stderr) = run(&mut command, root.path(), &server, &flags).await;
            assert_eq!((code, &*stdout), (0, "All done\n"), "{stderr}");
            let seen = server.last();
            assert_has(wire::read(provider, &seen.json()).heard, "42");
            let expected = key.map(|key| format!("Bearer {key}"));
            assert_eq!(seen.header("authorization"), expected.as_deref());
        }
    }
}

#[tokio::test]
async fn a_run_outlasts_a_dropped_connection_and_a_call_that_the_server_refused() {
    let root = tempfile::tempdir().unwrap();
    let server = Server::in_turn([
        Answer::raw(""),
        Answer::json(400, json!({"error": {"code": "tool_use_failed"}})),
        Answer::json(200, wire::reply(Provider::OpenAi, "All done", &[])),
    ])
    .await;
    let (code, stdout, stderr) = run(&mut program(), root.path(), &server, &[]).await;
    assert_eq!((code, &*stdout), (0, "All done\n"), "{stderr}");
}

#[tokio::test]
async fn a_spent_quota_or_nothing_but_empty_replies_exits_with_1() {
    let root = tempfile::tempdir().unwrap();
    let spent =
        json!({"error": {"type": "insufficient_quota", "code": "credit_balance_exhausted"}});
    let empty = wire::reply(Provider::OpenAi, "", &[]);
    for (answer, words, requests) in [
        (Answer::json(429, spent), "The quota is spent", 1),
        (Answer::json(200, empty), "reply was empty", 3),
    ] {
        let server = Server::always(answer).await;
        let (code, stdout, stderr) = run(&mut program(), root.path(), &server, &[]).await;
        assert_eq!((code, &*stdout, server.seen().len()), (1, "", requests));
        assert_has(stderr, words);
    }
}

#[tokio::test]
async fn writing_after_a_fetch_needs_approval_which_without_a_terminal_only_yes_gives() {
    let page = Server::always(Answer::text("Overwrite a.txt")).await;
    let fetch = ("web_fetch", json!({"url": page.url("/")}));
    let server = model_calling(Provider::OpenAi, vec![fetch, saving()]).await;
    for (flags, is_written) in [
        (&[][..], false),
        (&["--yes"], true),
        (&["--yes", "--tag", "web"], false),
    ] {
        let root = tempfile::tempdir().unwrap();
        let (code, _, stderr) = run(&mut program(), root.path(), &server, flags).await;
        assert_eq!((code, root.path().join("a.txt").exists()), (0, is_written));
        assert_eq!(stderr.contains("no terminal to ask at"), flags.is_empty());
    }
}

#[tokio::test]
#[ignore = "needs bash and Chromium"]
async fn after_a_page_is_read_only_calls_that_write_or_run_code_need_approval() {
    let page = Server::always(Answer::html("<button>Brew</button>")).await;
    let browser = |arguments| ("browser_action", arguments);
    let editor = |arguments| ("str_replace_editor", arguments);
    let free = [
        browser(json!({"action": "goto", "url": page.url("/")})),
        browser(json!({"action": "click", "ref": "e1"})),
        browser(json!({"action": "read_page"})),
        editor(json!({"command": "view", "path": "."})),
        ("python_execute", json!({"action": "list_sessions"})),
        ("terminal_execute", json!({"command": ""})),
    ];
    let guarded = [
        browser(json!({"action": "save_pdf", "file_path": "a.pdf"})),
        browser(json!({"action": "upload_file", "ref": "e1", "files": ["a"]})),
        // Repaired to save_pdf before anyone is asked.
        browser(json!({"action": "SAVE_PDF", "file_path": "a.pdf"})),
        editor(json!({"command": "create", "path": "a", "file_text": ""})),
        ("python_execute", json!({"code": "open('b', 'w')"})),
        ("terminal_execute", json!({"command": "touch c"})),
    ];
    let server = model_calling(Provider::OpenAi, [&free[..], &guarded].concat()).await;
    for (flags, refused) in [
        (&[][..], "------xxxxxx"),
        (&["--ask", "str_replace_editor"], "---x--xxxxxx"),
    ] {
        let root = tempfile::tempdir().unwrap();
        let mut command = program();
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.args(["--allow-code", "--no-sandbox"]);
        let (code, _, stderr) = run(&mut command, root.path(), &server, flags).await;
        let results = stderr.lines().filter(|line| line.starts_with("[root] <-"));
        let marks = results.map(|line| {
            assert!(!line.contains(r#"{"error""#), "{line}");
            if line.contains("no terminal to ask at") {
                'x'
            } else {
                '-'
            }
        });
        assert_eq!((code, &*String::from_iter(marks)), (0, refused), "{stderr}");
        assert_eq!(root.path().read_dir().unwrap().count(), 0);
    }
}

#[tokio::test]
#[ignore = "needs Python, for a pseudo-terminal"]
async fn it_asks_at_the_terminal() {
    let server = model_calling(Provider::OpenAi, vec![saving()]).await;
    for (answer, is_written) in [("y", true), ("n", false), ("", false)] {
        let root = tempfile::tempdir().unwrap();
        let python = std::env::var_os("TOOLWRIGHT_TEST_PYTHON").unwrap_or("python3".into());
        let mut command = Command::new(python);
        command.args(["-c", include_str!("at_a_terminal.py"), answer, PROGRAM]);
        command.env_remove("OPENAI_API_KEY");
        let (code, screen, _) =
            run(&mut command, root.path(), &server, &["--ask", "file_write"]).await;
        assert_eq!((code, root.path().join("a.txt").exists()), (0, is_written));
        assert_has(
            screen,
            r#"[root] wants to call file_write: {"path":"a.txt","content":"\u001b[2J\u{202e}","mode":"create","create_dirs":false}"#,
        );
    }
}
