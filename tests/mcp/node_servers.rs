//! Mounting the official filesystem, memory and everything servers, and one written with zod.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use toolwright::mcp::Remote;
use toolwright::{Block, ErrorKind, Output, Provider, Registry, ToolContext};

pub(crate) fn installed(name: &str) -> PathBuf {
    let bin = std::env::var_os("TOOLWRIGHT_TEST_NODE_BIN").expect("TOOLWRIGHT_TEST_NODE_BIN");
    PathBuf::from(bin).join(name)
}

pub(crate) fn official(name: &str) -> Command {
    let mut node = Command::new(installed("node"));
    node.arg(installed(name));
    node
}

/// Also checks that every dialect gets a sound schema for each of its tools.
async fn mounted(server: Command) -> Registry {
    let mut registry = Registry::new();
    registry.mount("", Remote::command(server)).await.unwrap();
    for &provider in Provider::ALL {
        for tool in registry.tools() {
            let schema = tool.schema_for(provider).unwrap();
            let is_sound =
                provider == Provider::GeminiOpenApi || jsonschema::meta::is_valid(&schema);
            assert!(is_sound, "{provider}: {schema}");
        }
        let sent = Value::from(registry.definitions(provider).unwrap()).to_string();
        assert!(
            !sent.contains("draft-07") && !sent.contains("(?="),
            "{provider}: {sent}"
        );
    }
    registry
}

async fn output(registry: &Registry, name: &str, arguments: Value) -> Output {
    let result = registry.call(name, arguments, &ToolContext::new()).await;
    result.into_result().unwrap()
}

/// The paths of the faults, which only our own validation gives.
async fn refused(registry: &Registry, name: &str, arguments: Value) -> Vec<String> {
    let result = registry.call(name, arguments, &ToolContext::new()).await;
    let error = result.into_result().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{error}");
    error
        .faults()
        .iter()
        .map(|fault| fault.path().to_owned())
        .collect()
}

fn images(output: &Output) -> Vec<&[u8]> {
    let images = output.blocks().filter_map(|block| match block {
        Block::Image(image) => Some(image.bytes()),
        _ => None,
    });
    images.collect()
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn the_filesystem_server() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = official("mcp-server-filesystem");
    server.arg(folder.path());
    let tools = mounted(server).await;
    tools.check().unwrap();
    let note = folder.path().join("note.txt");

    assert_eq!(
        refused(&tools, "write_file", json!({"path": note})).await,
        ["content"]
    );
    assert!(!note.exists());
    output(
        &tools,
        "write_file",
        json!({"path": note, "content": "one\ntwo"}),
    )
    .await;
    let read = output(&tools, "read_text_file", json!({"path": note})).await;
    assert_eq!(read.as_text(), "one\ntwo");
    let head = output(&tools, "read_text_file", json!({"path": note, "head": "1"})).await;
    assert_eq!(head.as_text(), "one");
    let edit = json!({"path": note, "edits": [{"oldText": "one"}]});
    assert_eq!(
        refused(&tools, "edit_file", edit).await,
        ["edits[0].newText"]
    );

    let picture = folder.path().join("picture.png");
    std::fs::write(&picture, [7; 3000]).unwrap();
    let shown = output(&tools, "read_media_file", json!({"path": picture})).await;
    assert_eq!(
        (shown.as_text(), images(&shown)),
        ("", vec![&[7; 3000][..]])
    );
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn the_memory_server() {
    let folder = tempfile::tempdir().unwrap();
    let mut server = official("mcp-server-memory");
    server.env("MEMORY_FILE_PATH", folder.path().join("memory.jsonl"));
    let tools = mounted(server).await;
    tools.check().unwrap();

    let wrong = json!({"entities": [{"name": "Oslo", "observations": []}]});
    assert_eq!(
        refused(&tools, "create_entities", wrong).await,
        ["entities[0].entityType"]
    );
    let entities = json!([{"name": "Lima", "entityType": "city", "observations": ["dry"]}]);
    let created = output(&tools, "create_entities", json!({"entities": entities})).await;
    assert_eq!(
        created.parse::<Value>().unwrap(),
        json!({"entities": entities})
    );
    let graph = output(&tools, "read_graph", json!({})).await;
    assert_eq!(
        graph.parse::<Value>().unwrap(),
        json!({"entities": entities, "relations": []})
    );
    let deleted = output(&tools, "delete_entities", json!({"entityNames": ["Lima"]})).await;
    assert_eq!(deleted.parse::<Value>().unwrap()["success"], true);
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn the_everything_server() {
    let tools = mounted(official("mcp-server-everything")).await;
    tools.check().unwrap();

    let echoed = output(&tools, "echo", json!({"message": "hello"})).await;
    assert_eq!(echoed.as_text(), "Echo: hello");
    assert_eq!(
        refused(&tools, "get-sum", json!({"a": "one"})).await,
        ["a", "b"]
    );
    let weather = output(
        &tools,
        "get-structured-content",
        json!({"location": "chicago"}),
    )
    .await;
    assert!(weather.parse::<Value>().unwrap()["temperature"].is_number());
    assert_eq!(
        refused(&tools, "get-resource-links", json!({"count": 11})).await,
        ["count"]
    );
    assert_eq!(
        images(&output(&tools, "get-tiny-image", json!({})).await).len(),
        1
    );
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_NODE_BIN"]
async fn a_server_written_with_zod() {
    let mut server = Command::new(installed("node"));
    // Evaluated text imports from the working directory, which is where the packages are.
    server.current_dir(installed("../.."));
    server.args([
        "--input-type=module",
        "--eval",
        include_str!("zod_server.mjs"),
    ]);
    let tools = mounted(server).await;

    let report = tools.check().unwrap_err().to_string();
    let start = "tool 'invite': left to its server: at #/properties/host: the pattern ";
    assert!(
        report.starts_with(start) && report.contains("look-around"),
        "{report}"
    );

    let right = json!({
        "email": "ana@example.com", "host": "example.com", "seats": "2", "note": null, "at": [1, 2], "quotas": {"disk": 1},
        "pay": {"by": "card", "last4": "1234"}, "agenda": {"title": "a", "below": [{"title": "b"}]},
    });
    let invited = output(&tools, "invite", right).await;
    assert_eq!(
        invited.as_text(),
        r#"{"invited":"ana@example.com","seats":2}"#
    );

    let wrong = json!({
        "email": "ana", "seats": 0, "at": [1, "far"], "quotas": {"fax": 1},
        "pay": {"by": "card", "last4": "12"}, "agenda": {"title": "a", "below": [{"title": ""}]},
    });
    let paths = [
        "agenda.below[0].title",
        "at[1]",
        "email",
        "pay.last4",
        "quotas.fax",
        "seats",
    ];
    assert_eq!(refused(&tools, "invite", wrong).await, paths);

    let arguments = json!({"email": "ana@example.com", "host": "no host", "seats": 1});
    let left_to_it = tools.call("invite", arguments, &ToolContext::new()).await;
    assert_eq!(left_to_it.error().unwrap().kind(), ErrorKind::Tool);
}
