//! Whole requests, judged by the official SDKs' offline checks in `oracles.py`.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use toolwright::{Provider, Registry, Tool};

use crate::awkward::{self, registry_of};
use crate::{replies, results, wire_stream};

/// A request with the registry's tools, after a turn that had a result of every kind.
async fn case(provider: Provider, registry: &Registry) -> Value {
    let kinds = ["json", "list", "image", "drawing", "blank", "error"];
    let mut conversation = results::conversation(provider, &kinds).await;
    let responses = Vec::from_iter(
        conversation
            .messages()
            .iter()
            .filter(|m| m.get("result").is_some())
            .cloned(),
    );
    conversation.push_user("Thanks.");
    let mut body = conversation.request(registry).unwrap();
    if provider == Provider::Mcp {
        assert_eq!(responses.len(), kinds.len());
        body["responses"] = responses.into();
    }
    json!({"dialect": provider.to_string(), "body": body})
}

pub(crate) fn complaints(cases: &[Value]) -> Vec<Option<String>> {
    let python =
        std::env::var_os("TOOLWRIGHT_TEST_PYTHON").expect("TOOLWRIGHT_TEST_PYTHON is not set");
    let mut oracle = Command::new(python)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/providers/oracles.py"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    serde_json::to_writer(std::io::BufWriter::new(oracle.stdin.take().unwrap()), cases).unwrap();
    let output = oracle.wait_with_output().unwrap();
    assert!(output.status.success());
    let complaints: Vec<_> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(complaints.len(), cases.len());
    complaints
}

async fn assert_accepted(tools: Vec<Tool>) {
    let mut cases = Vec::new();
    for &provider in Provider::ALL {
        cases.push(case(provider, &registry_of(tools.clone())).await);
    }
    // Alone too, where no limit on the request keeps a tool from being strict.
    for tool in tools {
        cases.push(case(Provider::AnthropicStrict, &registry_of([tool])).await);
    }
    let refused: Vec<_> = cases
        .iter()
        .zip(complaints(&cases))
        .filter_map(|(case, complaint)| Some(format!("{}: {}", case["dialect"], complaint?)))
        .collect();
    assert!(refused.is_empty(), "{}", refused.join("\n\n"));
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_PYTHON"]
async fn the_sdks_accept_the_awkward_tools() {
    assert_accepted(awkward::tools()).await;
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_PYTHON and TOOLWRIGHT_TEST_DATA"]
async fn the_sdks_accept_the_corpus() {
    assert_accepted(awkward::corpus()).await;
}

#[tokio::test]
#[ignore = "needs TOOLWRIGHT_TEST_PYTHON"]
async fn each_sdk_check_rejects_a_known_fault() {
    use Provider::*;
    let faults = [
        (OpenAi, "/tools/0/function", "input_schema", json!({})),
        (
            OpenAi,
            "/messages/3",
            "content",
            json!([{"type": "image_url", "image_url": {"url": ""}}]),
        ),
        (
            OpenAiStrict,
            "/tools/0/function/parameters",
            "required",
            json!([]),
        ),
        (OpenAiResponses, "/tools/0", "function", json!({})),
        (OpenAiResponses, "/input/9", "output", json!({"n": 1})),
        (Anthropic, "/tools/0", "parameters", json!({})),
        (
            Anthropic,
            "/messages/2/content/2/content/1/source",
            "media_type",
            json!("image/svg+xml"),
        ),
        (
            AnthropicStrict,
            "/tools/0/input_schema/properties/kind",
            "minLength",
            json!(1),
        ),
        (
            Gemini,
            "/contents/2/parts/0/functionResponse",
            "response",
            json!("text"),
        ),
        (
            Gemini,
            "/contents/1/parts/2/functionCall",
            "thoughtSignature",
            json!("c2ln"),
        ),
        (
            GeminiOpenApi,
            "/tools/0/functionDeclarations/0/parameters",
            "oneOf",
            json!([]),
        ),
        (
            GeminiOpenApi,
            "/tools/0/functionDeclarations/0/parameters",
            "type",
            json!("THING"),
        ),
        (
            Bedrock,
            "/toolConfig/tools/0/toolSpec",
            "description",
            json!(""),
        ),
        (
            Bedrock,
            "/messages/2/content/5/toolResult",
            "status",
            json!("failed"),
        ),
        (
            Ollama,
            "/tools/0/function/parameters",
            "type",
            json!("array"),
        ),
        (Ollama, "/messages/3", "content", json!({"n": 1})),
        (Mcp, "/tools/0/inputSchema", "type", json!("array")),
        (Mcp, "/responses/1/result", "structuredContent", json!([1])),
        (Xml, "/messages/3/content/1", "type", json!("image")),
    ];
    let mut cases = Vec::new();
    for (provider, place, key, value) in faults {
        let good = case(provider, &results::registry()).await;
        let mut bad = good.clone();
        bad["body"].pointer_mut(place).expect(place)[key] = value;
        cases.extend([good, bad]);
    }
    let events = wire_stream::events(Bedrock, &replies::two_calls(Bedrock), 8);
    let mut bytes = wire_stream::body(Bedrock, &events);
    for _ in 0..2 {
        cases.push(
            json!({"dialect": "aws-event-stream", "body": {"bytes": bytes, "events": events}}),
        );
        bytes[20] ^= 1;
    }
    for (index, pair) in complaints(&cases).chunks(2).enumerate() {
        assert!(
            pair[0].is_none() && pair[1].is_some(),
            "fault {index}: {pair:?}"
        );
    }
}
