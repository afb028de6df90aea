//! The terminal under an MCP server on stdio, which is this test binary, started again.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;
use toolwright::Registry;
use toolwright::mcp::Server;
use toolwright_prebuilt::shell;

use crate::support::AS_HOST;

#[tokio::test]
#[ignore = "needs bash"]
async fn a_command_never_reads_the_servers_input() {
    if std::env::var_os(AS_HOST).is_some() {
        let mut registry = Registry::new();
        registry
            .register(shell::terminal_execute(Default::default()).unwrap())
            .unwrap();
        println!();
        return Server::new(registry).serve_stdio().await.unwrap();
    }
    let mut server = Command::new(std::env::current_exe().unwrap())
        .args([
            "--ignored",
            "--nocapture",
            "a_command_never_reads_the_servers_input",
        ])
        .env(AS_HOST, "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut output = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut id = 0;
    let mut ask = async |method: &str, params: Value| {
        id += 1;
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        input
            .write_all(format!("{request}\n").as_bytes())
            .await
            .unwrap();
        loop {
            // The first lines are the test runner's.
            let line = output.next_line().await.unwrap().unwrap();
            if let Ok(mut answer) = serde_json::from_str::<Value>(&line) {
                return answer["result"]["structuredContent"].take();
            }
        }
    };
    let client = json!({"name": "test", "version": "1"});
    ask(
        "initialize",
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}),
    )
    .await;
    let call = |command, timeout| json!({"name": "terminal_execute", "arguments": {"command": command, "timeout": timeout}});
    assert_eq!(
        ask("tools/call", call("wc -c", 0.2)).await["status"],
        "running"
    );
    let mut result = ask("tools/call", call("C-d", 0.0)).await;
    let mut printed = result["content"].as_str().unwrap().to_owned();
    if result["status"] == "running" {
        result = ask("tools/call", call("", 60.0)).await;
        printed += result["content"].as_str().unwrap();
    }
    assert_eq!((&*printed, &result["exit_code"]), ("0", &json!(0)));
}
