//! Results, errors and images in each provider's own form.

use serde_json::{Value, json};
use toolwright::{
    Conversation, Output, Provider, Registry, ToolCall, ToolContext, ToolError, ToolResult, tool,
};

use crate::awkward::registry_of;
use crate::wire;

/// Produce one kind of result.
#[tool(register = false)]
fn produce(kind: &str) -> Result<Output, ToolError> {
    match kind {
        "json" => Output::json(&json!({"n": 1})),
        "list" => Output::json(&[1]),
        "image" => Ok(Output::text("A dot.").with_image("image/png", b"PNG".to_vec())),
        "drawing" => Ok(Output::image("image/svg+xml", b"<svg/>".to_vec())),
        "blank" => Ok(Output::text("")),
        _ => Err(ToolError::new("no luck").with("retry", true)),
    }
}

const FAILURE: &str = r#"{"error":"no luck","retry":true}"#;

pub(crate) fn registry() -> Registry {
    registry_of([produce_tool()])
}

/// A conversation in which `produce` was called once for each kind.
pub(crate) async fn conversation(provider: Provider, kinds: &[&str]) -> Conversation {
    let calls: Vec<_> = kinds
        .iter()
        .map(|kind| ("produce", json!({"kind": kind})))
        .collect();
    let mut conversation = Conversation::new(provider).with_system("Be brief.");
    conversation.push_user("Go.");
    let reply = conversation
        .push_reply(&wire::reply(provider, "On it.", &calls))
        .unwrap();
    registry()
        .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
        .await;
    conversation
}

async fn assert_ends_with(provider: Provider, expected: Value) {
    let conversation = conversation(provider, &["json", "image", "error"]).await;
    let messages = conversation.messages();
    let expected = expected.as_array().unwrap();
    assert_eq!(messages[messages.len() - expected.len()..], expected[..]);
}

#[tokio::test]
async fn openai_sends_images_after_all_the_tool_messages() {
    let expected = json!([
        {"role": "tool", "tool_call_id": "id0", "content": "{\"n\":1}"},
        {"role": "tool", "tool_call_id": "id1", "content": "A dot.\n[The images of this result are in the next user message.]"},
        {"role": "tool", "tool_call_id": "id2", "content": FAILURE},
        {"role": "user", "content": [
            {"type": "text", "text": "Images from call id1 of produce:"},
            {"type": "image_url", "image_url": {"url": "data:image/png;base64,UE5H"}},
        ]},
    ]);
    assert_ends_with(Provider::OpenAi, expected).await;
}

#[tokio::test]
async fn responses_answers_the_call_id() {
    let expected = json!([
        {"type": "function_call_output", "call_id": "id0", "output": "{\"n\":1}"},
        {"type": "function_call_output", "call_id": "id1", "output": [
            {"type": "input_text", "text": "A dot."},
            {"type": "input_image", "image_url": "data:image/png;base64,UE5H"},
        ]},
        {"type": "function_call_output", "call_id": "id2", "output": FAILURE},
    ]);
    assert_ends_with(Provider::OpenAiResponses, expected).await;
}

#[tokio::test]
async fn anthropic_gets_one_user_message() {
    let expected = json!([{"role": "user", "content": [
        {"type": "tool_result", "tool_use_id": "id0", "content": "{\"n\":1}"},
        {"type": "tool_result", "tool_use_id": "id1", "content": [
            {"type": "text", "text": "A dot."},
            {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "UE5H"}},
        ]},
        {"type": "tool_result", "tool_use_id": "id2", "content": FAILURE, "is_error": true},
    ]}]);
    assert_ends_with(Provider::Anthropic, expected).await;
}

#[tokio::test]
async fn gemini_gets_objects() {
    let expected = json!([{"role": "user", "parts": [
        {"functionResponse": {"id": "id0", "name": "produce", "response": {"output": {"n": 1}}}},
        {"functionResponse": {"id": "id1", "name": "produce", "response": {"output": "A dot."},
                              "parts": [{"inlineData": {"mimeType": "image/png", "data": "UE5H"}}]}},
        {"functionResponse": {"id": "id2", "name": "produce", "response": {"error": "no luck", "retry": true}}},
    ]}]);
    assert_ends_with(Provider::Gemini, expected).await;
}

#[tokio::test]
async fn gemini_is_sent_no_id_that_it_did_not_give() {
    let mut conversation = Conversation::new(Provider::Gemini);
    let body =
        json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "produce"}}]}}]});
    let reply = conversation.push_reply(&body).unwrap();
    assert_eq!(reply.calls()[0].id(), "call_0_0");
    registry()
        .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
        .await;
    let response = &conversation.messages()[1]["parts"][0]["functionResponse"];
    assert_eq!(response.get("id"), None);
    assert!(
        response["response"]["error"]
            .as_str()
            .unwrap()
            .contains("kind: required"),
        "{response}"
    );
}

#[tokio::test]
async fn bedrock_gets_json_only_for_objects_and_roles_that_alternate() {
    let expected = json!([{"role": "user", "content": [
        {"toolResult": {"toolUseId": "id0", "content": [{"json": {"n": 1}}]}},
        {"toolResult": {"toolUseId": "id1", "content": [{"text": "A dot."}, {"image": {"format": "png", "source": {"bytes": "UE5H"}}}]}},
        {"toolResult": {"toolUseId": "id2", "content": [{"text": FAILURE}], "status": "error"}},
    ]}]);
    assert_ends_with(Provider::Bedrock, expected).await;

    let mut conversation = conversation(Provider::Bedrock, &["list"]).await;
    conversation.push_user("More.");
    assert_eq!(
        conversation.messages()[2]["content"],
        json!([{"toolResult": {"toolUseId": "id0", "content": [{"text": "[1]"}]}}, {"text": "More."}])
    );
}

#[tokio::test]
async fn ollama_gets_the_tools_name() {
    let expected = json!([
        {"role": "tool", "tool_name": "produce", "tool_call_id": "id0", "content": "{\"n\":1}"},
        {"role": "tool", "tool_name": "produce", "tool_call_id": "id1", "content": "A dot.", "images": ["UE5H"]},
        {"role": "tool", "tool_name": "produce", "tool_call_id": "id2", "content": FAILURE},
    ]);
    assert_ends_with(Provider::Ollama, expected).await;
}

#[tokio::test]
async fn mcp_gets_structured_content() {
    let response = |id, content, is_error| json!({"jsonrpc": "2.0", "id": id, "result": {"resultType": "complete", "content": content, "isError": is_error}});
    let mut expected = json!([
        response("id0", json!([{"type": "text", "text": "{\"n\":1}"}]), false),
        response(
            "id1",
            json!([{"type": "text", "text": "A dot."}, {"type": "image", "data": "UE5H", "mimeType": "image/png"}]),
            false
        ),
        response("id2", json!([{"type": "text", "text": FAILURE}]), true),
    ]);
    expected[0]["result"]["structuredContent"] = json!({"n": 1});
    assert_ends_with(Provider::Mcp, expected).await;
}

#[tokio::test]
async fn mcp_tells_an_unknown_tool_from_bad_arguments() {
    let request = |id, name| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}});
    let mut conversation = Conversation::new(Provider::Mcp);
    let reply = conversation
        .push_reply(&[request(1, "nope"), request(2, "produce")])
        .unwrap();
    registry()
        .process_tool_invocations(reply.calls(), &mut conversation, &ToolContext::new())
        .await;
    let [_, _, unknown, invalid] = conversation.messages() else {
        panic!("{conversation:?}")
    };
    assert_eq!(
        (&unknown["id"], &unknown["error"]["code"]),
        (&json!(1), &json!(-32602))
    );
    assert_eq!(
        (&invalid["id"], &invalid["result"]["isError"]),
        (&json!(2), &json!(true))
    );
}

#[tokio::test]
async fn nothing_is_sent_that_a_provider_would_refuse() {
    for &provider in Provider::ALL
        .iter()
        .filter(|provider| !matches!(provider, Provider::Mcp | Provider::Xml))
    {
        let sent = json!(
            conversation(provider, &["blank", "drawing"])
                .await
                .messages()
        )
        .to_string();
        assert!(
            sent.contains("\"Tool produce executed successfully\""),
            "{sent}"
        );
        assert!(
            sent.contains("An image of type image/svg+xml was left out"),
            "{sent}"
        );
        assert!(!sent.contains("PHN2Zy8+"), "{sent}");
    }
}

#[test]
fn a_host_can_supply_results_itself() {
    let call = ToolCall::new("call_1", "ask_user", json!({}));
    let mut conversation = Conversation::new(Provider::OpenAi);
    conversation.push_results([(&call, &ToolResult::from(Output::text("yes")))]);
    assert_eq!(
        conversation.messages(),
        [json!({"role": "tool", "tool_call_id": "call_1", "content": "yes"})]
    );
}
