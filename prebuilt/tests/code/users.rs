//! Many users and many agents of one tool.

use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use toolwright::mcp::{Access, Endpoint, Remote, Server, ServerLimits};
use toolwright::{Registry, Session, Tool, ToolCall, ToolContext};
use toolwright_prebuilt::agents::{AgentError, Member, Runner, Team};
use toolwright_prebuilt::browser::{BrowserOptions, browser_action};
use toolwright_prebuilt::memory::{self, Memory, MemoryConfig};
use toolwright_prebuilt::shell::{self, PythonOptions, TerminalOptions};

use crate::server::{self, Answer};
use crate::support::{Bench, assert_has, parent_of, text, until};

fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    let mut registry = Registry::new();
    registry.register_all(tools).unwrap();
    registry
}

/// Serves the tools to users whose bearer token is their id.
async fn serve(tools: Registry, limits: ServerLimits) -> String {
    let server = Server::new(tools)
        .with_limits(limits)
        .with_access(|request| async move {
            Ok(Access::user(
                request.headers["authorization"]
                    .to_str()
                    .unwrap()
                    .trim_start_matches("Bearer "),
            ))
        });
    let listener = server.bind(Endpoint::loopback(0)).await.unwrap();
    let url = listener.url();
    tokio::spawn(listener.serve());
    url
}

struct User(Registry);

impl User {
    async fn connect(url: &str, id: &str) -> Self {
        let remote = Remote::http(url)
            .with_token(id)
            .with_call_timeout(Duration::ZERO);
        let mut tools = Registry::new();
        tools.mount("", remote).await.unwrap();
        Self(tools)
    }

    async fn call(&self, tool: &str, arguments: Value) -> Value {
        let result = self.0.call(tool, arguments, &ToolContext::new()).await;
        assert!(!result.is_error(), "{}", result.text());
        let json = result.text().lines().next().unwrap_or_default().parse();
        json.unwrap_or_else(|_| result.text().into())
    }

    async fn shell(&self, command: &str) -> Value {
        self.call("terminal_execute", json!({"command": command}))
            .await
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bash, Python and Chromium"]
async fn two_users_of_a_server_share_no_shell_variable_cookie_or_memory() {
    let site = server::Server::always(Answer::html("<title>home</title>")).await;
    let directory = TempDir::new().unwrap();
    let store = Memory::sqlite(directory.path().join("memory.db"))
        .open()
        .await
        .unwrap();
    let tools = registry([
        shell::terminal_execute(TerminalOptions::default()).unwrap(),
        shell::python_execute(PythonOptions::default()).unwrap(),
        browser_action(BrowserOptions::default().allowed_addresses([site.address])).unwrap(),
        memory::memory(directory.path()),
        memory::memory_tool(&MemoryConfig::default().store(store)).unwrap(),
    ]);
    let url = serve(tools, ServerLimits::new()).await;
    let owner = User::connect(&url, "a").await;
    let other = User::connect(&url, "../A").await;
    for user in [&owner, &other] {
        user.call(
            "browser_action",
            json!({"action": "goto", "url": site.url("/")}),
        )
        .await;
    }
    let script = |code: &str| json!({"action": "execute_js", "js_code": code});
    for (tool, write, read) in [
        (
            "terminal_execute",
            json!({"command": "x=hunter2"}),
            json!({"command": "echo $x"}),
        ),
        (
            "python_execute",
            json!({"code": "x = 'hunter2'"}),
            json!({"code": "globals().get('x')"}),
        ),
        (
            "browser_action",
            script("document.cookie = 'x=hunter2'"),
            script("document.cookie"),
        ),
        (
            "memory",
            json!({"action": "add", "text": "hunter2"}),
            json!({"action": "read"}),
        ),
        (
            "memory_tool",
            json!({"action": "store", "content": "hunter2"}),
            json!({"action": "list"}),
        ),
    ] {
        owner.call(tool, write).await;
        assert_has(owner.call(tool, read.clone()).await, "hunter2");
        assert!(
            !other.call(tool, read).await.to_string().contains("hunter2"),
            "{tool}"
        );
    }
    other
        .call("memory", json!({"action": "add", "text": "own"}))
        .await;
    let notes = |folder| memory::load_notes(directory.path().join(folder)).unwrap();
    assert_has(notes("users/id-a"), "hunter2");
    assert_has(notes("users/id-%2e%2e%2f%41"), "own");
    assert_eq!(notes(""), "");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs bash"]
async fn an_evicted_users_shell_ends_and_they_are_told() {
    let tools = registry([shell::terminal_execute(TerminalOptions::default()).unwrap()]);
    let url = serve(tools, ServerLimits::new().users(1)).await;
    let first = User::connect(&url, "a").await;
    let process = text(&first.shell("echo $$").await["content"])
        .parse()
        .unwrap();
    // Each newcomer evicts whoever is idle by then.
    for newcomer in 0.. {
        User::connect(&url, &newcomer.to_string()).await;
        if parent_of(process).is_none() {
            break;
        }
    }
    assert_has(
        &first.shell("true").await["notes"],
        "was closed when its session ended",
    );
    assert_eq!(first.shell("true").await["notes"], Value::Null);
}

#[tokio::test]
#[ignore = "needs Python"]
async fn a_user_who_holds_more_than_their_share_gives_way_and_is_told() {
    let mut python =
        Bench::new(shell::python_execute(PythonOptions::default().max_sessions(2)).unwrap());
    let run = |id| json!({"code": "1", "session_id": id});
    let switch = |python: &mut Bench, user| python.ctx = python.ctx.clone().with_user_id(user);
    switch(&mut python, "a");
    python.ok(run("stale")).await;
    python.ok(run("fresh")).await;
    switch(&mut python, "b");
    python.ok(run("first")).await;
    assert_has(python.error(run("second")).await, "limit of 2");
    switch(&mut python, "c");
    assert_has(python.error(run("first")).await, "limit of 2");

    switch(&mut python, "a");
    python
        .ok(json!({"action": "close", "session_id": "fresh"}))
        .await;
    assert_has(
        &python.ok(run("stale")).await["message"],
        "the last was closed to make room",
    );
}

#[tokio::test]
#[ignore = "needs bash"]
async fn a_session_takes_its_own_shells_with_it() {
    let mut bash = Bench::new(shell::terminal_execute(TerminalOptions::default()).unwrap());
    let sessions = [Session::new(), Session::new()];
    let mut processes = Vec::new();
    for session in &sessions {
        bash.ctx = bash.ctx.clone().with_session(session);
        let report = bash.ok(json!({"command": "echo $$"})).await;
        processes.push(text(&report["content"]).parse().unwrap());
    }
    let [ended, _lasting] = sessions;
    drop(ended);
    until("the shell ends", || parent_of(processes[0]).is_none()).await;
    assert!(parent_of(processes[1]).is_some());
}

/// Launches a browser, and ends without closing it.
struct LeavesBrowserOpen;

impl Runner for LeavesBrowserOpen {
    async fn run(&self, mut member: Member) -> Result<String, AgentError> {
        let launch = [ToolCall::new(
            "1",
            "browser_action",
            json!({"action": "launch"}),
        )];
        let result = member.call_tools(&launch).await.remove(0);
        Ok(result
            .error()
            .map_or("launched", |error| error.text())
            .to_owned())
    }
}

#[tokio::test]
#[ignore = "needs Chromium"]
async fn agents_that_leave_their_browsers_open_do_not_use_up_the_limit() {
    let team = Team::new(
        LeavesBrowserOpen,
        registry([browser_action(BrowserOptions::default()).unwrap()]),
    );
    // One more than the default limit.
    for _ in 0..17 {
        assert_eq!(
            team.run("Look", &ToolContext::new())
                .await
                .unwrap()
                .answer(),
            "launched"
        );
    }
}
