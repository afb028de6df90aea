//! The agent against a local server that sends the documented Chat Completions replies.

use rig::providers::openai::OpenAIConfig;
use serde_json::{Value, json};
use toolwright::Registry;
use toolwright::policy::Decision;
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::{answer, quote_tool};

fn calling(id: &str, arguments: &str) -> Value {
    let call = json!({"id": id, "type": "function", "function": {"name": "quote", "arguments": arguments}});
    let message = json!({"role": "assistant", "content": null, "tool_calls": [call]});
    json!({"index": 0, "message": message, "finish_reason": "tool_calls"})
}

fn saying(text: &str) -> Value {
    json!({"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"})
}

/// Runs the agent against scripted choices. Returns its answer and its last request.
async fn run(registry: &Registry, choices: &[Value]) -> (String, Value) {
    let server = MockServer::start().await;
    for choice in choices {
        let completion = json!({
            "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m",
            "choices": [choice],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        });
        Mock::given(method("POST"))
            .and(path("/chat/completions"))
            .respond_with(ResponseTemplate::new(200).set_body_json(completion))
            .up_to_n_times(1)
            .expect(1)
            .mount(&server)
            .await;
    }
    let config = OpenAIConfig::new("test").with_base_url(server.uri());
    let text = answer(registry, config, "m", "What do 3 kettles cost?")
        .await
        .unwrap();
    let requests = server.received_requests().await.unwrap();
    (text, requests.last().unwrap().body_json().unwrap())
}

fn result_of<'a>(request: &'a Value, call_id: &str) -> &'a str {
    let messages = request["messages"].as_array().unwrap();
    let result = messages
        .iter()
        .find(|message| message["tool_call_id"] == call_id);
    result.unwrap()["content"].as_str().unwrap()
}

#[tokio::test]
async fn an_invalid_call_is_explained_and_a_sloppy_one_is_repaired() {
    let choices = [
        calling("invalid", r#"{"product":"kettle","quantity":300}"#),
        calling("sloppy", r#"{"product":"kettle","quantity":"3"}"#),
        saying("73.50"),
    ];
    let (text, request) = run(&Registry::discover().unwrap(), &choices).await;

    let schema = &request["tools"][0]["function"]["parameters"];
    assert_eq!(schema["properties"]["quantity"]["maximum"], 100);
    assert!(result_of(&request, "invalid").contains("quantity: must be at most 100, got 300"));
    assert_eq!(result_of(&request, "sloppy"), "7350");
    assert_eq!(text, "73.50");
}

#[tokio::test]
async fn the_approvers_refusal_reaches_the_model() {
    let mut registry = Registry::new().with_approver(|_| async { Decision::refuse("we are shut") });
    registry
        .register(quote_tool().with_needs_approval(true))
        .unwrap();
    let choices = [
        calling("refused", r#"{"product":"kettle"}"#),
        saying("Come back tomorrow."),
    ];
    let (text, request) = run(&registry, &choices).await;

    assert_eq!(
        result_of(&request, "refused"),
        "Error: Tool 'quote' was refused: we are shut"
    );
    assert_eq!(text, "Come back tomorrow.");
}
