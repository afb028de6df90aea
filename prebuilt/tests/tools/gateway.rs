//! The program's `--mount`, `--search`, `--code-mode` and `--page-results`.

use std::fs;
use std::io::{BufRead as _, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::served::{Served, program};
use crate::support::{PROGRAM, Root};

const SUM: [&str; 2] = ["calculator", r#"{"expression": "6 * 7"}"#];

/// The exit code, and all that it printed.
fn run(root: &Root, arguments: &[&str]) -> (i32, String) {
    let output = program(root, "")
        .arg("--no-prebuilt")
        .args(arguments)
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat());
    (output.status.code().unwrap(), printed.unwrap())
}

fn names(root: &Root, mount: &str) -> Vec<String> {
    let (code, printed) = run(root, &["list", "--json", "--mount", mount]);
    assert_eq!(code, 0, "{printed}");
    let tools: Vec<Value> = serde_json::from_str(&printed).unwrap();
    tools
        .iter()
        .map(|it| it["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_command_is_mounted_with_a_name_or_without() {
    let root = Root::new();
    let command = format!("'{PROGRAM}' --only=calculator serve");
    assert_eq!(names(&root, &command), ["calculator"]);
    assert_eq!(names(&root, &format!("eu={command}")), ["eu_calculator"]);
    let (code, printed) = run(&root, &["--mount", &command, "call", SUM[0], SUM[1]]);
    assert!(code == 0 && printed.contains("42"), "{printed}");
    let (code, printed) = run(&root, &["--mount", &command, "--mount", &command, "list"]);
    assert!(
        code == 2 && printed.contains("already has a tool named"),
        "{printed}"
    );
}

#[test]
fn flags_count_on_both_sides_of_the_command() {
    let mount = |name| format!("--mount={name}='{PROGRAM}' --only=calculator serve");
    let flags = [&mount("eu"), "--page-results", "list", &mount("us")];
    let (code, printed) = run(&Root::new(), &flags);
    assert_eq!(code, 0, "{printed}");
    for name in ["eu_calculator", "us_calculator"] {
        assert!(printed.contains(name), "{printed}");
    }
}

#[test]
fn a_clients_list_is_mounted_as_people_save_it() {
    let root = Root::new();
    let mut remote = Command::new(PROGRAM);
    remote
        .args(["--only", "stats", "serve", "--http", "0"])
        .env("TOOLWRIGHT_MCP_TOKEN", "hunter2");
    let mut remote = remote.stderr(Stdio::piped()).spawn().unwrap();
    let mut announcement = String::new();
    BufReader::new(remote.stderr.as_mut().unwrap())
        .read_line(&mut announcement)
        .unwrap();
    let url = announcement.trim().rsplit(' ').next().unwrap();

    let servers = json!({
        "my sums": {"command": PROGRAM, "args": ["--only", "${UNSET:-calculator}", "serve"], "env": {"PORT": 1}, "alwaysAllow": []},
        "far": {"type": "http", "url": url, "headers": {"Authorization": "Bearer ${env:TEST_SECRET}"}},
        "off": {"command": "no-such-program", "disabled": true},
    });
    let text = format!("{:#}", json!({"mcpServers": servers}));
    let mut listed = vec![names(&root, &text)];
    for (file, saved) in [
        (
            "MCP.JSON",
            format!("\u{feff}{}", text.replace('\n', "\r\n")),
        ),
        ("my list.json", text.replace("mcpServers", "servers")),
    ] {
        fs::write(root.parent().join(file), saved).unwrap();
        listed.push(names(&root, file));
    }
    let without_token = run(&root, &["--mount", url, "list"]);
    remote.kill().unwrap();
    remote.wait().unwrap();
    assert_eq!(listed, [["far_stats", "my_sums_calculator"]; 3]);
    assert!(
        without_token.0 == 2 && without_token.1.contains("token is missing"),
        "{without_token:?}"
    );
}

#[test]
fn a_server_that_cannot_be_mounted_is_named_with_the_cause_and_no_secret() {
    let root = Root::new();
    let entry = |entry: Value| json!({"mcpServers": {"db": entry}}).to_string();
    let itself = entry(json!({"command": PROGRAM, "args": ["--mount", "loop.json", "serve"]}));
    fs::write(root.parent().join("loop.json"), itself).unwrap();
    fs::write(root.parent().join("wide.json"), b"\xff\xfe{\0}\0").unwrap();
    for (mount, cause) in [
        (
            "no-such-program --key hunter2".to_owned(),
            "no-such-program",
        ),
        ("server 'hunter2".to_owned(), "quote"),
        ("db=".to_owned(), "give a command"),
        ("missing.json".to_owned(), "missing.json: No such file"),
        ("wide.json".to_owned(), "UTF-8"),
        ("loop.json".to_owned(), "have this one in it?"),
        ("{ // hunter2\n}".to_owned(), "no comments"),
        ("{}".to_owned(), "no object `mcpServers`"),
        (entry(json!({"args": "hunter2"})), "db: write"),
        (entry(json!({})), "db: give it either"),
        (entry(json!({"command": "${UNSET}"})), "no variable `UNSET`"),
        (entry(json!({"type": "sse", "url": "hunter2"})), "`sse`"),
    ] {
        let (code, printed) = run(&root, &["--mount", &mount, "list"]);
        assert!(
            code == 2 && printed.contains(cause) && !printed.contains("hunter2"),
            "{mount}: {printed}"
        );
    }
}

#[test]
fn run_code_has_its_table_and_reaches_only_the_chosen_tools() {
    let mut served = Served::start(
        &["--code-mode", "--without", "stats"],
        "[run_code]\nmax_calls = 1",
    );
    let call = format!("await tools.{}({})", SUM[0], SUM[1]);
    assert_eq!(
        served.ok("run_code", json!({"code": format!("return {call}")}))["result"]["result"],
        42
    );
    for (code, cause) in [
        (format!("{call}; {call}"), "more than 1 calls"),
        ("await tools.stats()".into(), "not found"),
    ] {
        let failure = served.failure("run_code", json!({"code": code}));
        assert!(
            failure["error"].as_str().unwrap().contains(cause),
            "{failure}"
        );
    }
}

#[test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
fn the_official_client_uses_three_official_servers_as_one_small_one() {
    let bin = PathBuf::from(
        std::env::var_os("TOOLWRIGHT_TEST_NODE_BIN").expect("TOOLWRIGHT_TEST_NODE_BIN"),
    );
    for revision in ["2026-07-28", "2025-11-25"] {
        let folder = tempfile::tempdir().unwrap();
        let folder = folder.path();
        let node = bin.join("node");
        let people = String::from_iter((0..2000).map(|n| format!("person {n}\n")));
        fs::write(folder.join("people.txt"), people).unwrap();
        let servers = json!({"mcpServers": {
            "files": {"command": node, "args": [bin.join("mcp-server-filesystem"), folder]},
            "memory": {"command": node, "args": [bin.join("mcp-server-memory")], "env": {"MEMORY_FILE_PATH": folder.join("graph")}},
            "everything": {"command": node, "args": [bin.join("mcp-server-everything")]},
        }});
        let flags = [
            "serve",
            "--no-prebuilt",
            "--mount",
            &servers.to_string(),
            "--search",
            "--code-mode",
            "--page-results",
        ];
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/mcp/sdk_gateway.mjs");
        let output = Command::new(&node)
            .current_dir(bin.join("../.."))
            .args([
                "--input-type=module",
                "--eval",
                &fs::read_to_string(script).unwrap(),
                script,
                revision,
            ])
            .arg(json!({"command": PROGRAM, "args": flags}).to_string())
            .arg(folder)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}
