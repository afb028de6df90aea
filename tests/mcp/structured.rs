//! A typed result with links, files and data for the host; and a mounted tool that is narrowed.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use toolwright::mcp::{Remote, Server};
use toolwright::{Registry, Structured, ToolContext, tool};

use crate::fixture::Hosted;
use crate::wire::{PREVIOUS, Pipe, call};

#[derive(Serialize, JsonSchema)]
struct Ticket {
    tenant: String,
}

/// Show a ticket.
#[tool(register = false, alias = "get_ticket")]
fn ticket(#[arg(alias = "org")] tenant: String) -> Structured<Ticket> {
    Structured::new(Ticket { tenant })
        .with_link("desk://7", "ticket 7")
        .with_blob("desk://7.pdf", "application/pdf", b"%PDF")
        .with_host_data("row", "for the host")
}

fn server() -> Server {
    let mut registry = Registry::new();
    registry.register(ticket_tool()).unwrap();
    Server::new(registry)
}

#[tokio::test]
async fn a_client_gets_the_blocks_and_the_structure_and_not_the_hosts_data() {
    let arguments = json!({"tenant": "acme"});
    let mut session = Pipe::to(&server());
    session.initialize(PREVIOUS).await;
    let by_alias = json!({"name": "get_ticket", "arguments": arguments});
    for answer in [
        session.ask_in_session("tools/call", by_alias).await,
        Pipe::to(&server())
            .ask(&call(1, "ticket", arguments.clone()))
            .await,
    ] {
        assert_eq!(answer["result"]["structuredContent"], arguments);
        assert_eq!(
            answer["result"]["content"],
            json!([
                {"type": "text", "text": arguments.to_string()},
                {"type": "resource_link", "uri": "desk://7", "name": "ticket 7"},
                {"type": "resource", "resource":
                    {"uri": "desk://7.pdf", "mimeType": "application/pdf", "blob": "JVBERg=="}},
            ])
        );
        assert!(!answer.to_string().contains("for the host"), "{answer}");
    }
}

#[tokio::test]
async fn a_mounted_tools_fixed_argument_cannot_be_set_by_a_name_that_only_its_server_knows() {
    let hosted = Hosted::new(&server()).await;
    let mut mounted = Registry::new();
    mounted.mount("", Remote::http(&hosted.url)).await.unwrap();
    let tool = mounted.remove("ticket").unwrap();
    let tool = tool.with_fixed_argument("tenant", "acme").unwrap();
    let ctx = ToolContext::new();
    assert!(
        tool.call("{}", &ctx)
            .await
            .text()
            .starts_with(r#"{"tenant":"acme"}"#)
    );
    let refused = tool.call(r#"{"org": "evil"}"#, &ctx).await;
    assert_eq!(refused.error().unwrap().faults()[0].path(), "org");
}
