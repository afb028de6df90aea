//! The requests, beside those of Google's own SDK.

use serde_json::{Value, json};
use tokio::process::Command;
use toolwright_prebuilt::search;

use super::Service::{Gemini, Vertex};
use super::{DATASTORE, empty, vertex_options};
use crate::server::{Seen, Server};
use crate::support::KEY;

const QUERY: &str = "thé \"vert\"\n日本";

/// All of a request but the headers that describe its HTTP client.
fn comparable_parts(seen: &Seen) -> Value {
    #[rustfmt::skip]
    let incidental = [
        "accept", "accept-encoding", "connection", "content-length", "user-agent", "x-goog-api-client",
    ];
    let mut headers = seen.headers.clone();
    headers.retain(|(name, _)| !incidental.contains(&&**name));
    headers.sort();
    // The SDK writes this one field under its protobuf name, and Google's APIs take either.
    let body = seen
        .body
        .replace("\"vertex_ai_search\"", "\"vertexAiSearch\"");
    let body: Value = serde_json::from_str(&body).unwrap();
    json!([seen.method, seen.target, headers, body])
}

#[tokio::test]
#[ignore = "needs Python with google-genai"]
async fn gemini_and_vertex_requests_equal_those_of_the_official_sdk() {
    let python =
        std::env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON is not set");
    let server = Server::always(empty()).await;
    let mut sdk = Command::new(python);
    sdk.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/web/search/sdk.py"
    ))
    .args([&server.url(""), KEY, QUERY, DATASTORE])
    .env_clear()
    .env("PYTHONUTF8", "1");
    assert!(sdk.status().await.unwrap().success());

    let options = vertex_options(&server).access_token(KEY);
    let vertex = search::vertex_ai_search(options.quota_project("payer")).unwrap();
    for (service, tool) in [(Gemini, Gemini.tool(&server)), (Vertex, vertex)] {
        service.call(&tool, json!({"query": QUERY})).await.ok();
    }
    let requests = Vec::from_iter(server.seen().iter().map(comparable_parts));
    assert_eq!(requests.len(), 4);
    assert_eq!(requests[2..], requests[..2]);
}
