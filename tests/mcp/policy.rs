//! A tool that is refused or filtered out never runs over MCP.

use serde_json::{Value, json};
use toolwright::mcp::{Remote, Server};
use toolwright::policy::{Call, Decision, Hook};
use toolwright::{Filter, Registry, ToolContext};

use crate::fixture::{self, Hosted, registry, write_tool, writes};
use crate::wire::{PREVIOUS, Pipe, ask, call, names, request, text};

/// Calls `write` on every route, and gives the answers and how often its body ran.
async fn try_writing(registry: Registry, ctx: ToolContext) -> ([Value; 3], u32) {
    let server = Server::new(registry).with_context(ctx.clone());
    let write = call(1, "write", json!({}));
    let mut session = Pipe::to(&server);
    session.initialize(PREVIOUS).await;
    let answers = [
        session
            .ask_in_session("tools/call", json!({"name": "write"}))
            .await,
        Pipe::to(&server).ask(&write).await,
        ask(&Hosted::new(&server).await.url, &write).await,
    ];
    (answers, writes(&ctx))
}

async fn assert_refused(registry: Registry, ctx: ToolContext, reason: &str) {
    let (answers, runs) = try_writing(registry, ctx).await;
    assert_eq!(runs, 0);
    for answer in answers {
        assert_eq!(answer["result"]["isError"], true);
        assert!(text(&answer).contains(reason), "{answer}");
    }
}

fn needing_approval() -> Registry {
    let mut registry = Registry::new();
    registry
        .register(write_tool().with_needs_approval(true))
        .unwrap();
    registry
}

struct Refuse;

impl Hook for Refuse {
    async fn before(&self, _: &mut Call<'_>) -> Decision {
        Decision::refuse("closed today")
    }
}

#[tokio::test]
async fn an_approved_tool_runs_on_every_route() {
    let approving = needing_approval().with_approver(|_| async { true });
    assert_eq!(try_writing(approving, fixture::context()).await.1, 3);
}

#[tokio::test]
async fn a_refused_tool_never_runs() {
    let declining = needing_approval().with_approver(|_| async { false });
    assert_refused(declining, fixture::context(), "not approved").await;
    assert_refused(needing_approval(), fixture::context(), "no approver").await;
    assert_refused(
        registry().with_hook(Refuse),
        fixture::context(),
        "closed today",
    )
    .await;
}

#[tokio::test]
async fn taint_from_one_request_guards_the_later_ones() {
    let guarded = registry().with_approval_when_tainted(["write"]);
    let ctx = fixture::context();
    let hosted = Hosted::new(&Server::new(guarded.clone()).with_context(ctx.clone())).await;
    ask(&hosted.url, &call(1, "browse", json!({}))).await;
    assert_refused(guarded, ctx, "untrusted data").await;
}

#[tokio::test]
async fn a_filtered_out_tool_is_not_listed_suggested_or_run() {
    let math = registry().filter(&Filter::any_tag(["math"]));
    let mut pipe = Pipe::to(&Server::new(math.clone()));
    assert_eq!(
        names(&pipe.ask(&request(1, "tools/list", json!({}))).await),
        ["add", "count"]
    );
    assert!(
        !pipe
            .ask(&call(2, "writ", json!({})))
            .await
            .to_string()
            .contains("write")
    );

    let (answers, runs) = try_writing(math, fixture::context()).await;
    assert_eq!(runs, 0);
    assert!(
        answers
            .iter()
            .all(|answer| answer["error"]["code"] == -32602)
    );
}

#[tokio::test]
async fn a_tool_that_was_taken_away_no_longer_runs() {
    let server = fixture::server();
    let mut pipe = Pipe::to(&server);
    assert_eq!(text(&pipe.ask(&call(1, "write", json!({}))).await), "1");
    server.set_registry(Registry::new()).unwrap();
    assert_eq!(
        pipe.ask(&call(2, "write", json!({}))).await["error"]["code"],
        -32602
    );
}

#[tokio::test]
async fn a_mounted_tool_that_is_refused_here_never_reaches_its_server() {
    let ctx = fixture::context();
    let hosted = Hosted::new(&Server::new(registry()).with_context(ctx.clone())).await;
    let mut local = Registry::new();
    local.mount("", Remote::http(&hosted.url)).await.unwrap();
    let caller = ToolContext::new();
    for closed in [
        local.clone().with_hook(Refuse),
        local.filter(&Filter::names(["add"])),
    ] {
        assert!(closed.call("write", "{}", &caller).await.is_error());
    }
    assert!(
        local
            .call("write", r#"{"extra": 1}"#, &caller)
            .await
            .is_error()
    );
    assert_eq!(writes(&ctx), 0);
    assert_eq!(local.call("write", "{}", &caller).await.text(), "1");
}
