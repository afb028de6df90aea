//! The `toolwright` program.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{PROGRAM, REGISTRY, Root, run};

struct Exit {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Exit {
    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        serde_json::from_str(&self.stdout).unwrap()
    }

    fn names(&self) -> Vec<String> {
        self.json()
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].as_str().unwrap().to_owned())
            .collect()
    }
}

fn toolwright(root: &Root, arguments: &[&str], input: &str) -> Exit {
    let output = run(
        Command::new(PROGRAM)
            .args(arguments)
            .current_dir(root.dir()),
        input,
    );
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Exit {
        code: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

#[test]
fn reads_five_lines_of_a_file_in_the_current_directory() {
    let root = Root::with("README.md", "1\n2\n3\n4\n5\n6\n7\n");
    let exit = toolwright(
        &root,
        &[
            "call",
            "file_read",
            r#"{"path":"README.md","end_line":"5"}"#,
        ],
        "",
    );
    assert_eq!(
        exit.json(),
        json!({"path": "README.md", "start_line": 1, "end_line": 5, "content": "1\n2\n3\n4\n5", "truncated": false})
    );
}

#[test]
fn a_misspelt_parameter_exits_with_1_and_a_suggestion() {
    let exit = toolwright(
        &Root::new(),
        &["call", "safe_calculator", r#"{"expresion":"1+1"}"#],
        "",
    );
    assert_eq!(exit.code, 1);
    assert!(
        exit.stdout.contains(r#"did you mean "expression"?"#),
        "{}",
        exit.stdout
    );
}

#[test]
fn a_dash_takes_the_arguments_from_standard_input() {
    let exit = toolwright(
        &Root::new(),
        &["call", "safe_calculator", "-"],
        r#"{"expression": "(10 + 5) * 2"}"#,
    );
    assert_eq!(exit.json(), json!({"result": 30}));
}

#[test]
fn the_root_option_moves_the_file_tools() {
    let root = Root::with("sub/a.txt", "inner");
    let exit = toolwright(
        &root,
        &["--root", "sub", "call", "file_read", r#"{"path":"a.txt"}"#],
        "",
    );
    assert_eq!(exit.json()["content"], "inner");
}

#[test]
fn wrong_usage_exits_with_2_and_explains_on_standard_error() {
    let root = Root::with("a.txt", "");
    for (arguments, cause) in [
        (&["frobnicate"][..], "frobnicate"),
        (&["call"], "NAME"),
        (&["schema", "--for", "klingon"], "klingon"),
        (&["--root", "missing", "list"], "missing"),
        (&["--root", "a.txt", "list"], "not a directory"),
    ] {
        let exit = toolwright(&root, arguments, "");
        assert_eq!((exit.code, &*exit.stdout), (2, ""), "{arguments:?}");
        assert!(exit.stderr.contains(cause), "{}", exit.stderr);
    }
}

#[test]
fn lists_all_tools_or_those_with_a_tag() {
    let root = Root::new();
    assert_eq!(
        toolwright(&root, &["list", "--json"], "").names(),
        REGISTRY.names()
    );
    assert_eq!(
        toolwright(&root, &["list", "--tag", "calculator", "--json"], "").names(),
        ["calculator", "safe_calculator"]
    );
    let table = toolwright(&root, &["list"], "").stdout;
    assert!(
        REGISTRY.names().iter().all(|name| table.contains(name)),
        "{table}"
    );
}

#[test]
fn prints_the_schema_of_a_named_tool() {
    let definitions = toolwright(&Root::new(), &["schema", "file_read"], "").json();
    assert_eq!(definitions.as_array().unwrap().len(), 1);
    assert_eq!(definitions[0]["inputSchema"]["required"], json!(["path"]));
}

#[test]
fn the_examples_in_its_help_work_and_its_commands_can_be_completed() {
    let root = Root::new();
    std::fs::create_dir(root.dir().join("docs")).unwrap();
    let server = json!({"command": PROGRAM, "args": ["serve"]});
    root.write(
        "mcp.json",
        json!({"mcpServers": {"own": server}}).to_string(),
    );
    let help = toolwright(&root, &["--help"], "").stdout;
    let examples: Vec<_> = help
        .lines()
        .filter_map(|line| line.strip_prefix("  toolwright "))
        .collect();
    assert_eq!(examples.len(), 6);
    for example in examples {
        let mut pieces = example.split('\'');
        let words = pieces.next().unwrap().split_whitespace();
        let exit = toolwright(&root, &Vec::from_iter(words.chain(pieces.next())), "");
        assert_eq!(exit.code, 0, "{example}: {}{}", exit.stdout, exit.stderr);
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = toolwright(&root, &["completions", shell], "").stdout;
        assert!(
            script.contains("schema") && script.contains("allow-code"),
            "{shell}"
        );
    }
}

#[test]
fn a_saved_contract_is_checked_however_the_shell_has_written_it() {
    let root = Root::with("options.toml", "");
    let saved = toolwright(&root, &["--allow-delete", "contract"], "");
    assert_eq!(saved.json()["version"], 1);
    let windows = format!("\u{feff}{}", saved.stdout.replace('\n', "\r\n"));
    let utf16 = Vec::from_iter(windows.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [saved.stdout.into_bytes(), windows.into_bytes(), utf16] {
        std::fs::write(root.dir().join("saved.json"), bytes).unwrap();
        let same = toolwright(
            &root,
            &["--allow-delete", "contract", "--check", "saved.json"],
            "",
        );
        assert_eq!(
            (same.code, &*same.stdout),
            (0, "0 breaking changes since saved.json\n")
        );
    }

    let fewer = toolwright(&root, &["contract", "--check", "saved.json"], "");
    assert_eq!(fewer.code, 1);
    assert!(
        fewer
            .stdout
            .starts_with("break: file_delete: the tool was removed."),
        "{}",
        fewer.stdout
    );
    assert!(
        fewer
            .stdout
            .ends_with("2 breaking changes since saved.json\n")
    );
    let empty = toolwright(&root, &["contract", "--check", "options.toml"], "");
    assert_eq!(empty.code, 2);
    assert!(
        empty
            .stderr
            .starts_with("error: options.toml: cannot read the contract"),
        "{}",
        empty.stderr
    );
}

#[test]
fn served_calls_are_recorded_and_replayed() {
    let root = Root::with("tea.txt", "green");
    let call = |id: u8, name: &str, arguments: Value| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let client = json!({"name": "test", "version": "1"});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 0, "method": "initialize",
            "params": {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        call(1, "file_read", json!({"path": "tea.txt"})),
        call(2, "file_write", json!({"path": "new.txt", "content": "x"})),
        call(3, "file_read", json!({"file": "tea.txt"})),
        call(4, "read_file", json!({})),
    ];
    let input = messages.map(|message| format!("{message}\n")).concat();
    let served = toolwright(&root, &["serve", "--record", "calls.jsonl"], &input);
    assert_eq!((served.code, &*served.stderr), (0, ""));
    std::fs::remove_file(root.dir().join("new.txt")).unwrap();

    let same = toolwright(&root, &["replay", "calls.jsonl"], "");
    let summary = "4 calls: 2 run, 2 with only the arguments checked, 0 different\n";
    assert_eq!((same.code, &*same.stdout), (0, summary));
    assert!(!root.dir().join("new.txt").exists());

    std::fs::write(root.dir().join("tea.txt"), "black").unwrap();
    let changed = toolwright(&root, &["replay", "calls.jsonl"], "");
    assert_eq!(changed.code, 1);
    assert!(
        changed
            .stdout
            .contains(r#"result.content: was "green", and is now "black""#),
        "{}",
        changed.stdout
    );
    assert_eq!(
        toolwright(&root, &["replay", "calls.jsonl", "--ignore", "content"], "").code,
        0
    );
    assert_eq!(toolwright(&root, &["replay", "missing.jsonl"], "").code, 2);

    // This device takes no write, as a full disk takes none.
    if cfg!(target_os = "linux") {
        let full = toolwright(&root, &["serve", "--record", "/dev/full"], &input);
        assert!(
            full.code == 0 && full.stdout.contains("black"),
            "{}",
            full.stdout
        );
        assert!(
            full.stderr
                .contains("the recording lacks 4 calls: No space left"),
            "{}",
            full.stderr
        );
    }
}
