//! Servers as real processes: this test program, started again in another role.

use std::process::{Command, ExitCode, Stdio};

use clap::Parser;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;
use toolwright::{Filter, cli};

use crate::wire::{Pipe, call, column, names, post, read, request, text};
use crate::{faulty, fixture};

const ROLE: &str = "TOOLWRIGHT_TEST_MCP_ROLE";
const TOKEN: &str = "TOOLWRIGHT_MCP_TOKEN";

/// `role` is `library`, `faulty` and a fault, or the arguments of the command line.
pub(crate) fn program(role: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    let entry = "process::serve_speaks_on_stdio_and_ends_with_its_input";
    command
        .args([entry, "--exact", "--nocapture", "--quiet"])
        .env(ROLE, role)
        .env_remove(TOKEN);
    command
}

fn play(role: &str) -> ! {
    #[derive(Parser)]
    struct Program {
        #[command(subcommand)]
        command: cli::Command,
    }

    if let Some(fault) = role.strip_prefix("faulty ") {
        faulty::serve(fault);
    } else if role == "library" {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        runtime.block_on(fixture::server().serve_stdio()).unwrap();
    } else {
        let program = Program::parse_from(["fixture"].into_iter().chain(role.split(' ')));
        // What a filter has hidden stays hidden when a tool is added afterwards.
        let mut registry = fixture::registry().filter(&Filter::without_tags(["internal"]));
        registry
            .register(fixture::with_schema("late", json!({})))
            .unwrap();
        let code = program.command.run(registry, fixture::context());
        std::process::exit((0..=2).find(|n| ExitCode::from(*n) == code).unwrap().into());
    }
    std::process::exit(0)
}

pub(crate) fn spawn(command: Command) -> Child {
    let mut command = tokio::process::Command::from(command);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.kill_on_drop(true).spawn().unwrap()
}

pub(crate) async fn pipe_to(child: &mut Child) -> Pipe {
    let mut pipe = Pipe::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
    // The test harness speaks first.
    while !pipe.line().await.unwrap().starts_with("running") {}
    pipe
}

/// Also the entry point of every [`program`].
#[test]
fn serve_speaks_on_stdio_and_ends_with_its_input() {
    if let Ok(role) = std::env::var(ROLE) {
        play(&role);
    }
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut child = spawn(program("serve --tag math --tag other"));
        let mut pipe = pipe_to(&mut child).await;
        assert_eq!(
            names(&pipe.ask(&request(1, "tools/list", json!({}))).await),
            ["add", "count"]
        );
        assert_eq!(
            pipe.ask(&call(2, "write", json!({}))).await["error"]["code"],
            -32602
        );
        pipe.close();
        assert_eq!(pipe.line().await, None);
        assert!(child.wait().await.unwrap().success());
    });
}

#[cfg(unix)]
#[tokio::test]
async fn tools_and_their_children_cannot_touch_the_protocol_streams() {
    let mut child = spawn(program("serve"));
    let mut pipe = pipe_to(&mut child).await;
    assert_eq!(
        text(&pipe.ask(&call(1, "misbehave", json!({}))).await),
        "true"
    );
    assert_eq!(text(&pipe.ask(&call(2, "write", json!({}))).await), "1");
    pipe.close();
    let printed = String::from_utf8(child.wait_with_output().await.unwrap().stderr).unwrap();
    assert_eq!(printed.replace(' ', ""), "halfaline0\n");
}

#[cfg(unix)]
#[tokio::test]
async fn serve_takes_its_token_from_the_environment_and_stops_on_sigterm() {
    let mut command = program("serve --http 0");
    command.env(TOKEN, "secret");
    let mut child = spawn(command);
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let announcement = log.next_line().await.unwrap().unwrap();
    let url = announcement.strip_prefix("serving MCP at ").unwrap();
    assert!(url.starts_with("http://127.0.0.1:"), "{url}");
    for (token, status) in [("wrong", 401), ("secret", 200)] {
        let request = post(url, &call(1, "write", json!({}))).bearer_auth(token);
        assert_eq!(request.send().await.unwrap().status(), status);
    }
    assert!(signal("-TERM", &child.id().unwrap().to_string()));
    assert!(child.wait().await.unwrap().success());
}

#[test]
fn the_program_lists_reads_and_renders() {
    for (role, code, expected) in [
        ("list --tag shop", 0, &b"shop://orders/{id}{?currency}"[..]),
        ("list --tag shop --json", 0, br#""kind": "prompt""#),
        (
            "read-resource shop://orders/7",
            0,
            br#"{"id":7,"currency":"eur"}"#,
        ),
        ("read-resource test://static-binary", 0, fixture::PNG),
        ("read-resource shop://orders/9", 1, b"Resource not found"),
        ("read-resource shop://costs", 1, b"Resource not found"),
        (
            "read-resource shop://orders/101",
            1,
            b"id: must be at most 100",
        ),
        (
            r#"render-prompt trip {"city":"Porto","days":3}"#,
            0,
            b"user: 3 days in Porto, any country\nassistant: Gladly.\n",
        ),
        ("render-prompt trip", 1, b"city: required"),
        ("render-prompt trip [", 2, b"not a JSON object"),
    ] {
        let output = program(role).output().unwrap();
        let printed = if code == 0 {
            &output.stdout
        } else {
            &output.stderr
        };
        let has_it = printed.windows(expected.len()).any(|part| part == expected);
        assert!(
            output.status.code() == Some(code) && has_it,
            "{role}: {output:?}"
        );
    }
}

#[tokio::test]
async fn a_tag_narrows_the_resources_and_prompts_that_are_served() {
    let mut child = spawn(program("serve --tag shop"));
    let mut pipe = pipe_to(&mut child).await;
    let prompts = pipe.ask(&request(1, "prompts/list", json!({}))).await;
    assert_eq!(column(&prompts, "prompts", "name"), ["trip"]);
    assert!(pipe.ask(&read("shop://orders/7")).await["result"].is_object());
    assert_eq!(
        pipe.ask(&read("test://static-text")).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn wrong_usage_of_serve_exits_with_2() {
    for (role, hint) in [
        ("serve --http nonsense", "127.0.0.1:8080"),
        ("serve --http 0 --allow-origin *", "is not an origin"),
    ] {
        let output = spawn(program(role)).wait_with_output().await.unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(hint),
            "{output:?}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn standard_error_that_is_closed_or_full_costs_no_result() {
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let full = || Stdio::from(std::fs::File::create("/dev/full").unwrap());
    for (role, code, result) in [
        (r#"call add {"a":"1","b":2}"#, 0, r#"{"sum":3}"#),
        ("call test_multiple_content_types", 0, "Three kinds:"),
        ("call explode", 1, "failed with an internal error"),
        ("schema missing", 2, ""),
        ("serve --http 0 --allow-origin *", 2, ""),
        ("serve --tag unused", 0, ""),
    ] {
        for stderr in [closed(), full()] {
            let output = program(role).stderr(stderr).output().unwrap();
            let printed = String::from_utf8_lossy(&output.stdout);
            assert_eq!(output.status.code(), Some(code), "{role}: {printed}");
            assert!(printed.contains(result), "{role}: {printed}");
        }
    }
}

/// Whether the process was there to get the signal.
#[cfg(unix)]
pub(crate) fn signal(which: &str, pid: &str) -> bool {
    let mut kill = Command::new("sh");
    kill.args(["-c", r#"kill "$0" "$1""#, which, pid]);
    kill.output().unwrap().status.success()
}
