//! A call's arguments reach the tool as the model wrote them.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolwright::provider::Reply;
use toolwright::{Conversation, Provider, ToolContext};

use crate::awkward::{echo, registry_of};
use crate::wire::{self, Api, api};
use crate::wire_stream::{aws_frame, body, events};

/// `json` with `arguments` in place of `{"stand-in": 0}`, as an object or inside a string.
fn substituted(json: &str, arguments: &str) -> String {
    let quoted = Value::from(arguments).to_string();
    json.replace(r#""{\"stand-in\":0}""#, &quoted)
        .replace(r#"{"stand-in":0}"#, arguments)
}

/// The reply that makes one call of `t`, read in each way, with the conversation that it went into.
fn by_every_route(provider: Provider, arguments: &str) -> Vec<(Reply, Conversation)> {
    let reply = wire::reply(provider, "So.", &[("t", json!({"stand-in": 0}))]);
    let events = events(provider, &reply, usize::MAX);
    let written = |json: &Value| substituted(&json.to_string(), arguments);
    let whole = written(&reply);
    let bytes = if api(provider) == Api::Bedrock {
        let frames = events.iter().flat_map(|event| event.as_object().unwrap());
        let frame =
            |(name, payload): (&String, _)| aws_frame(&[(":event-type", name)], written(payload));
        frames.flat_map(frame).collect()
    } else {
        substituted(str::from_utf8(&body(provider, &events)).unwrap(), arguments).into_bytes()
    };
    let routes: [&dyn Fn(&mut Conversation) -> _; 4] = [
        &|conversation| conversation.push_reply(&whole),
        &|conversation| conversation.push_reply(&RawValue::from_string(whole.clone()).unwrap()),
        &|conversation| {
            let mut stream = conversation.stream_reply();
            for piece in bytes.chunks(7) {
                stream.push_bytes(piece)?;
            }
            stream.finish()
        },
        &|conversation| {
            let mut stream = conversation.stream_reply();
            for event in &events {
                stream.push_event(&written(event))?;
            }
            stream.finish()
        },
    ];
    let read = routes.map(|route| {
        let mut conversation = Conversation::new(provider);
        (route(&mut conversation).unwrap(), conversation)
    });
    read.into()
}

#[tokio::test]
async fn numbers_keep_their_digits_and_a_repeated_key_is_an_error() {
    let text = json!({"type": "string"});
    let tools = registry_of([echo(
        "t",
        json!({"properties": {"v": text, "input": {"properties": {"args": {"items": text}}}}}),
    )]);
    let repeated = r#"the key "v" is repeated"#;
    for (arguments, outcome) in [
        (r#"{"v": 3.10}"#, r#"{"v":"3.10"}"#),
        (
            r#"{"v": 12345678901234567890123}"#,
            r#"{"v":"12345678901234567890123"}"#,
        ),
        (
            r#"{"a b": " \" \\", "v": 1.0}"#,
            r#"{"a b":" \" \\","v":"1.0"}"#,
        ),
        (r#"{"v": 1e3}"#, r#"{"v":"1e3"}"#),
        (
            r#"{"input": {"args": [-0.50]}}"#,
            r#"{"input":{"args":["-0.50"]}}"#,
        ),
        (r#"{"v": "a", "v": "b"}"#, repeated),
        (r#"{"v": "a", "\u0076": "a"}"#, repeated),
        (r#"{"input": {"v": [], "v": 1}}"#, repeated),
    ] {
        for provider in Provider::ALL.iter().filter(|it| **it != Provider::Xml) {
            let routes = by_every_route(*provider, arguments);
            for (reply, conversation) in &routes {
                let results = tools.call_batch(reply.calls(), &ToolContext::new()).await;
                assert!(
                    results[0].text().contains(outcome),
                    "{provider}: {results:?}"
                );
                // The history holds what the provider sent, in the provider's own form.
                let sent = wire::reply(*provider, "So.", &[("t", json!({"stand-in": 0}))]);
                let sent = substituted(&sent.to_string(), arguments).parse().unwrap();
                assert_eq!(
                    conversation.messages(),
                    wire::turn(*provider, &sent),
                    "{provider}"
                );
            }
        }
    }
}

#[test]
fn a_repeated_key_outside_the_arguments_has_its_last_value() {
    let call =
        |input| format!(r#"{{"type": "tool_use", "id": "a", "name": "t", "input": {input}}}"#);
    let first = call(r#"{"v": 1}"#);
    let last = call(r#"{"v": 3.10}"#);
    for earlier in [
        "null".to_owned(),
        format!("[{first}]"),
        format!("[{first}, {first}]"),
    ] {
        let body = format!(r#"{{"content": {earlier}, "content": [{last}]}}"#);
        let reply = Conversation::new(Provider::Anthropic)
            .push_reply(&body)
            .unwrap();
        assert_eq!(
            Vec::from_iter(reply.calls().iter().map(|call| call.arguments())),
            [r#"{"v":3.10}"#]
        );
    }
}

#[test]
fn arguments_that_are_streamed_as_several_objects_are_joined() {
    let gemini = |call| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}, "finishReason": "STOP"}]});
    let chat = |function| json!({"choices": [{"delta": {"tool_calls": [{"function": function}]}, "finish_reason": "stop"}]});
    let start = gemini(json!({"name": "t", "args": {"a": 1}, "willContinue": true}));
    for (provider, events) in [
        (
            Provider::Gemini,
            [start.clone(), gemini(json!({"args": {"b": 2}}))],
        ),
        (
            Provider::Gemini,
            [
                start,
                gemini(json!({"partialArgs": [{"jsonPath": "$.b", "numberValue": 2}]})),
            ],
        ),
        (
            Provider::OpenAi,
            [
                chat(json!({"name": "t", "arguments": {"a": 1}})),
                chat(json!({"arguments": {"b": 2}})),
            ],
        ),
    ] {
        let mut conversation = Conversation::new(provider);
        let mut stream = conversation.stream_reply();
        for event in &events {
            stream.push_event(event).unwrap();
        }
        assert_eq!(
            stream.finish().unwrap().calls()[0].arguments(),
            r#"{"a":1,"b":2}"#
        );
    }
}
