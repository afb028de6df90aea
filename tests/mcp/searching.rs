//! Tool search, paging and nested calls, for users with different rights.

use serde_json::{Value, json};
use toolwright::mcp::Server;
use toolwright::{Filter, Output, Registry, State, tool};

use crate::fixture::add_tool;
use crate::mounted::{Mounted, desk, for_users};
use crate::wire::{Pipe, call, names, request, text};

/// Name the tools.
#[tool(tags = ["staff"], register = false)]
fn menu(tools: State<Registry>) -> String {
    tools.names().join(" ")
}

fn through(name: &str) -> Value {
    call(1, "call_tool", json!({"name": name}))
}

#[tokio::test]
async fn each_user_finds_and_calls_their_own_tools_and_the_list_stays_as_it_is() {
    let small = desk().with_tool_search(Filter::names(["whoami"]));
    let app = Mounted::new(for_users(Server::new(small))).await;
    for (token, has_audit) in [("a", false), ("b.admin", true)] {
        let found = app
            .ask(
                token,
                &call(1, "search_tools", json!({"query": "audit the books"})),
            )
            .await;
        assert_eq!(text(&found).contains("audit"), has_audit);
        let called = app.ask(token, &through("audit")).await;
        assert_eq!(called["result"]["isError"], !has_audit, "{called}");
        let listed = app.ask(token, &request(1, "tools/list", json!({}))).await;
        assert_eq!(names(&listed), ["call_tool", "search_tools", "whoami"]);
    }
    assert_eq!(app.log.take(), ["audit"]);

    app.ask("a", &through("read_mail")).await;
    assert!(text(&app.ask("a", &through("send_mail")).await).contains("needs approval"));
    assert_eq!(text(&app.ask("b", &through("send_mail")).await), "sent");
}

#[tokio::test]
async fn a_tool_that_calls_others_describes_and_reaches_only_its_users() {
    let mut registry = desk();
    registry
        .register(menu_tool().with_registry(&desk(), |shown| shown.names().join(" ")))
        .unwrap();
    let app = Mounted::new(for_users(Server::new(registry))).await;
    for (token, has_audit) in [("b.admin", true), ("a", false)] {
        let listed = app.ask(token, &request(1, "tools/list", json!({}))).await;
        let mut entries = listed["result"]["tools"].as_array().unwrap().iter();
        let entry = entries.find(|entry| entry["name"] == "menu").unwrap();
        let reached = app.text(token, "menu").await;
        assert_eq!(
            entry["description"],
            format!("Name the tools.\n\n{reached}")
        );
        assert_eq!(reached.contains("audit"), has_audit);
    }
}

#[tokio::test]
async fn a_paged_result_is_no_error_since_no_output_schema_is_promised() {
    let mut registry = Registry::new().with_result_paging(5);
    registry.register(add_tool()).unwrap();
    let mut pipe = Pipe::to(&Server::new(registry));
    let listed = pipe.ask(&request(1, "tools/list", json!({}))).await;
    assert_eq!(names(&listed), ["add", "read_result"]);
    assert!(!listed.to_string().contains("outputSchema"));
    let result = pipe.ask(&call(1, "add", json!({"a": 1, "b": 2}))).await;
    assert_eq!(result["result"]["isError"], false);
    assert!(text(&result).starts_with("{\"sum\n[Characters 0 to 5 of 9."));
}

/// Read a poem aloud.
#[tool(register = false)]
fn recite() -> Output {
    Output::text("A long poem.").with_audio("audio/wav", b"RIFF")
}

#[tokio::test]
async fn audio_stays_with_the_first_page() {
    let mut registry = Registry::new().with_result_paging(6);
    registry.register(recite_tool()).unwrap();
    let mut pipe = Pipe::to(&Server::new(registry));
    let result = pipe.ask(&call(1, "recite", json!({}))).await;
    assert!(text(&result).starts_with("A long\n[Characters"));
    assert_eq!(result["result"]["content"][1]["data"], "UklGRg==");
}
