//! The loop against a local server that sends the documented replies.

use async_openai::{Client, config::OpenAIConfig};
use serde_json::{Value, json};
use wiremock::matchers::{method, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::answer;

fn calling(id: &str, arguments: &str) -> Value {
    let call = json!({"id": id, "type": "function", "function": {"name": "quote", "arguments": arguments}});
    json!({"role": "assistant", "tool_calls": [call]})
}

/// Runs the loop against scripted turns. Returns its outcome and the requests that it made.
async fn run(turns: &[(&Value, &str)]) -> (anyhow::Result<String>, Vec<Value>) {
    let server = MockServer::start().await;
    for (message, finish_reason) in turns {
        let completion = json!({
            "id": "chatcmpl-1", "object": "chat.completion", "created": 1, "model": "m",
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        });
        let route = Mock::given(method("POST")).and(path("/chat/completions"));
        let mock = route.respond_with(ResponseTemplate::new(200).set_body_json(completion));
        mock.up_to_n_times(1).mount(&server).await;
    }
    let config = OpenAIConfig::new()
        .with_api_base(server.uri())
        .with_api_key("test");
    let outcome = answer(
        &Client::with_config(config),
        "m",
        "What does a kettle cost?",
    )
    .await;
    let requests = server.received_requests().await.unwrap();
    (
        outcome,
        requests
            .iter()
            .map(|request| request.body_json().unwrap())
            .collect(),
    )
}

#[tokio::test]
async fn a_bad_call_is_explained_and_a_good_one_is_answered() {
    let bad = calling("call_1", r#"{"product":"kettle","quantity":0}"#);
    let good = calling("call_2", r#"{"product":"kettle","quantity":null}"#);
    let last = json!({"role": "assistant", "content": "24.50"});
    let (outcome, requests) =
        run(&[(&bad, "tool_calls"), (&good, "tool_calls"), (&last, "stop")]).await;

    assert_eq!(outcome.unwrap(), "24.50");
    assert_eq!(requests[0]["tools"][0]["function"]["strict"], true);
    let messages = &requests[2]["messages"];
    assert_eq!((&messages[2], &messages[4]), (&bad, &good));
    assert!(
        messages[3]["content"]
            .as_str()
            .unwrap()
            .contains("quantity: must be at least 1")
    );
    assert_eq!(
        messages[5],
        json!({"role": "tool", "tool_call_id": "call_2", "content": "2450"})
    );
}

#[tokio::test]
async fn a_reply_that_was_cut_off_ends_the_loop() {
    let (outcome, requests) = run(&[(&calling("call_1", r#"{"product":"ket"#), "length")]).await;
    assert!(
        outcome
            .unwrap_err()
            .to_string()
            .starts_with("the reply was cut off")
    );
    assert_eq!(requests.len(), 1);
}
