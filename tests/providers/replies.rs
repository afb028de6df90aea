//! Whole replies: what is read, what is replayed and what is refused.

use serde_json::{Value, json};
use toolwright::provider::{Reply, ReplyError, ReplyErrorKind};
use toolwright::{Conversation, Provider};

use crate::streams::read;
use crate::wire::{self, Api, api};
use crate::wire_stream;

pub(crate) const TEXT: &str = "Looking… 😀";

pub(crate) fn two_calls(provider: Provider) -> Value {
    wire::reply(
        provider,
        TEXT,
        &[
            ("find", json!({"q": "thé \"vert\""})),
            ("uptime", json!({})),
        ],
    )
}

pub(crate) fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply
        .calls()
        .iter()
        .map(|call| (call.name(), call.arguments()))
        .collect()
}

#[track_caller]
pub(crate) fn assert_two_calls(provider: Provider, reply: &Reply, conversation: &Conversation) {
    assert_eq!(
        calls(reply),
        [("find", r#"{"q":"thé \"vert\""}"#), ("uptime", "{}")],
        "{provider}"
    );
    assert_eq!(
        reply.text(),
        if provider == Provider::Mcp { "" } else { TEXT },
        "{provider}"
    );
    assert_eq!(
        conversation.messages(),
        wire::turn(provider, &two_calls(provider)),
        "{provider}"
    );
}

fn refusal(provider: Provider, body: &Value) -> ReplyError {
    let mut conversation = Conversation::new(provider);
    let error = conversation.push_reply(body).unwrap_err();
    assert!(conversation.messages().is_empty());
    error
}

fn streamed_refusal(provider: Provider, bytes: &[u8]) -> ReplyError {
    let mut conversation = Conversation::new(provider);
    let error = read(&mut conversation, bytes.chunks(3)).unwrap_err();
    assert!(conversation.messages().is_empty());
    error
}

#[test]
fn a_turn_is_read_and_replayed_with_its_signatures() {
    for &provider in Provider::ALL {
        let body = two_calls(provider);
        for given in [body.clone(), format!("\u{feff}{body:#}").into()] {
            let mut conversation = Conversation::new(provider);
            let reply = conversation.push_reply(&given).unwrap();
            assert_two_calls(provider, &reply, &conversation);
            assert!(!reply.is_final());
        }
    }
}

#[test]
fn unknown_fields_blocks_and_reasons_are_read_and_replayed() {
    fn add_fields(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(add_fields),
            Value::Object(fields) => {
                let is_arguments = |key: &str| matches!(key, "input" | "args" | "arguments");
                fields
                    .iter_mut()
                    .filter(|(key, _)| !is_arguments(key))
                    .for_each(|(_, value)| add_fields(value));
                fields.insert("novel".into(), json!({"since": 2030}));
            }
            _ => {}
        }
    }
    for &provider in Provider::ALL {
        let mut body = two_calls(provider);
        add_fields(&mut body);
        for list in [
            "/content",
            "/output",
            "/candidates/0/content/parts",
            "/output/message/content",
        ] {
            if let Some(Value::Array(blocks)) = body.pointer_mut(list) {
                blocks.insert(0, json!({"type": "hologram", "hologram": {}}));
            }
        }
        if let Some((field, _)) = stop_field(provider)
            && !matches!(api(provider), Api::Anthropic | Api::Gemini)
        {
            *body.pointer_mut(field).unwrap() = "something_new".into();
        }
        let mut conversation = Conversation::new(provider);
        assert_eq!(
            conversation.push_reply(&body).unwrap().calls().len(),
            2,
            "{provider}"
        );
        assert_eq!(
            conversation.messages(),
            wire::turn(provider, &body),
            "{provider}"
        );
    }
}

/// Where a reply says why it ended, and what it says when it ran out of tokens.
fn stop_field(provider: Provider) -> Option<(&'static str, &'static str)> {
    Some(match api(provider) {
        Api::Chat | Api::Xml => ("/choices/0/finish_reason", "length"),
        Api::Responses => ("/status", "incomplete"),
        Api::Anthropic => ("/stop_reason", "max_tokens"),
        Api::Gemini => ("/candidates/0/finishReason", "MAX_TOKENS"),
        Api::Bedrock => ("/stopReason", "max_tokens"),
        Api::Ollama => ("/done_reason", "length"),
        Api::Mcp => return None,
    })
}

#[test]
fn running_out_of_tokens_is_an_error_whole_or_streamed() {
    for &provider in Provider::ALL {
        let Some((field, reason)) = stop_field(provider) else {
            continue;
        };
        let mut body = two_calls(provider);
        *body.pointer_mut(field).unwrap() = reason.into();
        let mut conversation = Conversation::new(provider);
        let mut stream = conversation.stream_reply();
        for event in wire_stream::events(provider, &body, 5) {
            stream.push_event(&event).unwrap();
        }
        for error in [refusal(provider, &body), stream.finish().unwrap_err()] {
            assert_eq!(
                error.to_string(),
                format!("the reply was cut off: it ended with \"{reason}\"")
            );
            assert!(error.partial_text().starts_with(TEXT), "{provider}");
        }
        assert!(conversation.messages().is_empty());
    }
}

#[test]
fn a_reason_that_means_failure_gives_no_calls_whole_or_streamed() {
    use Provider::{Anthropic, Gemini, OpenAi, Xml};
    use ReplyErrorKind as Kind;
    for (provider, reason, kind) in [
        (Anthropic, "schema_enforcement_failed", Kind::Malformed),
        (Anthropic, "server_timeout", Kind::CutOff),
        (Anthropic, "something_new", Kind::Provider),
        (Gemini, "CONTINUATION", Kind::CutOff),
        (Gemini, "OTHER", Kind::Provider),
        (Gemini, "SOMETHING_NEW", Kind::Provider),
        (Gemini, "ESCALATION", Kind::Blocked),
        (Gemini, "IMAGE_PROHIBITED_CONTENT", Kind::Blocked),
        (OpenAi, "insufficient_system_resource", Kind::Provider),
        (OpenAi, "aborted", Kind::CutOff),
        (Xml, "aborted", Kind::CutOff),
    ] {
        let mut body = two_calls(provider);
        *body.pointer_mut(stop_field(provider).unwrap().0).unwrap() = reason.into();
        let bytes = wire_stream::body(provider, &wire_stream::events(provider, &body, 5));
        for error in [refusal(provider, &body), streamed_refusal(provider, &bytes)] {
            assert_eq!(error.kind(), kind, "{reason}");
            assert!(error.to_string().contains(reason) && error.partial_text().starts_with(TEXT));
        }
    }
}

#[test]
fn anthropic_resumes_after_compaction_and_may_end_an_answer_for_a_new_reason() {
    for (reason, is_final) in [("compaction", false), ("something_new", true)] {
        let body = json!({"content": [{"type": "text", "text": "So."}], "stop_reason": reason});
        let reply = Conversation::new(Provider::Anthropic).push_reply(&body);
        assert_eq!(reply.unwrap().is_final(), is_final);
    }
}

#[test]
fn an_error_body_of_any_shape_is_the_providers_error_with_its_words() {
    for body in [
        r#"{"object":"error","message":"rate limited","type":"too_fast"}"#,
        r#"{"detail":"rate limited"}"#,
        r#"{"detail":[{"loc":["body"],"msg":"rate limited"}]}"#,
        r#"{"message":"rate limited","request_id":"1"}"#,
        r#"[{"error":{"message":"rate limited"}}]"#,
        "{\n  \"error\": \"rate limited\"\n}\n",
        "rate limited",
        "error: rate limited\n",
        "429 rate limited",
        "<html>rate limited</html>",
    ] {
        for &provider in Provider::ALL {
            let mut errors = vec![streamed_refusal(provider, body.as_bytes())];
            // In the XML dialect, a string may be what the model said.
            if provider != Provider::Xml {
                errors.push(refusal(provider, &body.into()));
            }
            for error in errors {
                assert_eq!(error.kind(), ReplyErrorKind::Provider, "{provider}: {body}");
                assert!(error.to_string().contains("rate limited"), "{error}");
            }
        }
    }
}

#[test]
fn a_sound_reply_may_have_a_message_beside_it() {
    let mut body = two_calls(Provider::OpenAi);
    body["message"] = "Success".into();
    let mut conversation = Conversation::new(Provider::OpenAi);
    let reply = conversation.push_reply(&body).unwrap();
    assert_two_calls(Provider::OpenAi, &reply, &conversation);
}

#[test]
fn a_body_that_is_cut_or_foreign_says_so() {
    for &provider in Provider::ALL {
        assert_eq!(
            refusal(provider, &json!({"hello": 1})).kind(),
            ReplyErrorKind::Malformed
        );
        let text = two_calls(provider).to_string();
        assert_eq!(
            refusal(provider, &text[..text.len() - 1].into()).kind(),
            ReplyErrorKind::CutOff,
            "{provider}"
        );
        if provider != Provider::Xml {
            let error = refusal(provider, &"<html>502 Bad Gateway</html>".into()).to_string();
            assert!(
                error.contains("it is not JSON") && error.contains("502 Bad Gateway"),
                "{error}"
            );
        }
        for &other in Provider::ALL {
            if api(other) != api(provider) && (api(provider), other) != (Api::Chat, Provider::Xml) {
                assert_eq!(
                    refusal(provider, &two_calls(other)).kind(),
                    ReplyErrorKind::Malformed,
                    "{provider} {other}"
                );
            }
        }
    }
}

#[test]
fn failures_are_named() {
    use Provider::*;
    let cases = [
        (
            OpenAi,
            json!({"error": {"message": "Slow down.", "type": "requests", "code": "rate_limit_exceeded"}}),
            "the provider sent an error: Slow down. (rate_limit_exceeded)",
        ),
        (
            Anthropic,
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}),
            "the provider sent an error: Busy. (overloaded_error)",
        ),
        (
            Gemini,
            json!({"error": {"code": 429, "message": "Quota.", "status": "RESOURCE_EXHAUSTED"}}),
            "the provider sent an error: Quota. (RESOURCE_EXHAUSTED)",
        ),
        (
            Bedrock,
            json!({"message": "No such model."}),
            "the provider sent an error: No such model.",
        ),
        (
            Ollama,
            json!({"error": "model not found"}),
            "the provider sent an error: model not found",
        ),
        (
            Ollama,
            json!({"message": {"content": "Hel"}, "done": false}),
            "the reply was cut off: `done` is false",
        ),
        (
            Gemini,
            json!({"promptFeedback": {"blockReason": "SAFETY"}}),
            "the provider blocked the reply: the prompt was refused with \"SAFETY\"",
        ),
        (
            Gemini,
            json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
            "the reply is malformed: it ended with \"MALFORMED_FUNCTION_CALL\"",
        ),
        (
            OpenAiResponses,
            json!({"output": [], "status": "incomplete", "incomplete_details": {"reason": "content_filter"}}),
            "the provider blocked the reply: it ended with \"content_filter\"",
        ),
        (
            Anthropic,
            json!({"content": [{"type": "tool_use", "name": "find"}]}),
            "the reply is malformed: the call of \"find\" has no id",
        ),
        (
            OpenAi,
            json!({"role": "assistant", "tool_calls": [7]}),
            "the reply is malformed: `tool_calls` is not a list of objects: [7]",
        ),
        (
            OpenAi,
            wire::reply(OpenAi, "", &vec![("uptime", json!({})); 1025]),
            "the reply is too large: it has more than 1024 calls",
        ),
    ];
    for (provider, body, message) in cases {
        assert_eq!(refusal(provider, &body).to_string(), message);
    }
}

#[test]
fn missing_and_repeated_ids_are_invented_and_replayed() {
    let message = json!({"role": "assistant", "tool_calls": [
        {"name": "find", "arguments": {"q": "a"}},
        {"id": "same", "type": "function", "function": {"name": "uptime", "arguments": ""}},
        {"id": "same", "type": "function", "function": {"name": "uptime"}},
    ]});
    let mut conversation = Conversation::new(Provider::OpenAi);
    let mut ids = Vec::new();
    for _ in 0..2 {
        let reply = conversation
            .push_reply(&json!({"choices": [{"message": message, "finish_reason": "tool"}]}))
            .unwrap();
        ids.extend(reply.calls().iter().map(|call| call.id().to_owned()));
    }
    assert_eq!(
        ids,
        [
            "call_0_0", "same", "call_0_2", "call_1_0", "call_1_1", "call_1_2"
        ]
    );
    let replayed = &conversation.messages()[0]["tool_calls"];
    assert_eq!(
        replayed[0],
        json!({"id": "call_0_0", "type": "function", "function": {"name": "find", "arguments": "{\"q\":\"a\"}"}})
    );
    assert_eq!(replayed[2]["id"], "call_0_2");
}

#[test]
fn what_a_provider_would_refuse_back_is_not_replayed() {
    for (provider, body) in [
        (
            Provider::OpenAi,
            json!({"choices": [{"message": {"role": "assistant", "content": null}}]}),
        ),
        (
            Provider::OpenAiResponses,
            json!({"output": [{"type": "reasoning", "id": "rs_1"}]}),
        ),
        (
            Provider::Anthropic,
            json!({"content": [{"type": "text", "text": ""}], "stop_reason": "end_turn"}),
        ),
        (
            Provider::Gemini,
            json!({"candidates": [{"finishReason": "STOP"}]}),
        ),
        (
            Provider::Bedrock,
            json!({"output": {"message": {"content": [{"text": "\n"}]}}}),
        ),
    ] {
        let mut conversation = Conversation::new(provider);
        assert!(conversation.push_reply(&body).unwrap().is_final());
        assert!(conversation.messages().is_empty(), "{provider}");
    }
}

#[test]
fn a_paused_turn_is_not_final_and_a_servers_own_call_is_not_ours() {
    let search =
        json!({"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}});
    let body = json!({"content": [search], "stop_reason": "pause_turn"});
    let reply = Conversation::new(Provider::Anthropic)
        .push_reply(&body)
        .unwrap();
    assert!(reply.calls().is_empty() && !reply.is_final());
}
