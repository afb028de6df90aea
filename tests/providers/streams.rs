//! Streamed replies, however they are split, cut or mangled.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use toolwright::provider::{Reply, ReplyError, ReplyErrorKind};
use toolwright::{Conversation, Provider, ToolContext};

use crate::awkward::{self, registry_of};
use crate::replies::{TEXT, assert_two_calls, calls, two_calls};
use crate::round_trip::runner;
use crate::wire_stream::{aws_frame, body, events};

pub(crate) fn read<'a>(
    conversation: &mut Conversation,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Reply, ReplyError> {
    let mut stream = conversation.stream_reply();
    for piece in pieces {
        stream.push_bytes(piece)?;
    }
    stream.finish()
}

fn read_events(provider: Provider, events: &[Value]) -> Result<Reply, ReplyError> {
    read(
        &mut Conversation::new(provider),
        [&body(provider, events)[..]],
    )
}

#[test]
fn deltas_of_any_size_give_the_whole_reply() {
    for &provider in Provider::ALL {
        for step in 1..=30 {
            let mut conversation = Conversation::new(provider);
            let mut stream = conversation.stream_reply();
            let mut shown = String::new();
            for event in events(provider, &two_calls(provider), step) {
                shown += stream.push_event(&event).unwrap();
            }
            let reply = stream.finish().unwrap();
            assert_two_calls(provider, &reply, &conversation);
            assert!(
                provider == Provider::Mcp
                    || shown == TEXT
                    || (provider == Provider::Xml && shown.starts_with(TEXT))
            );
        }
    }
}

#[test]
fn bytes_split_at_any_point_give_the_whole_reply() {
    for &provider in Provider::ALL {
        let bytes = body(provider, &events(provider, &two_calls(provider), 64));
        let halves = (0..=bytes.len()).map(|at| vec![&bytes[..at], &bytes[at..]]);
        for pieces in halves.chain([bytes.chunks(1).collect()]) {
            let mut conversation = Conversation::new(provider);
            let reply = read(&mut conversation, pieces).unwrap();
            assert_two_calls(provider, &reply, &conversation);
        }
    }
}

#[test]
fn a_stream_cut_at_any_point_gives_all_the_calls_or_an_error() {
    // Each MCP request stands alone, so there is no end of a reply to miss.
    for &provider in Provider::ALL
        .iter()
        .filter(|provider| **provider != Provider::Mcp)
    {
        let bytes = body(provider, &events(provider, &two_calls(provider), 64));
        for end in 0..bytes.len() {
            let mut conversation = Conversation::new(provider);
            match read(&mut conversation, [&bytes[..end]]) {
                Ok(reply) => assert_two_calls(provider, &reply, &conversation),
                Err(error) => {
                    assert_eq!(
                        error.kind(),
                        ReplyErrorKind::CutOff,
                        "{provider} at {end}: {error}"
                    );
                    assert!(conversation.messages().is_empty());
                }
            }
        }
    }
}

#[test]
fn every_spelling_of_a_body_is_read() {
    let provider = Provider::Gemini;
    let whole = two_calls(provider);
    let events = events(provider, &whole, 64);
    let over_lines = |event: &Value| {
        format!(
            "id: 1\rdata:{}\r\r",
            format!("{event:#}").replace('\n', "\rdata: ")
        )
    };
    for text in [
        format!(
            "\u{feff}\n: keep-alive\n\n{}",
            String::from_iter(events.iter().map(over_lines))
        )
        .trim_end()
        .to_owned(),
        format!("{:#}", Value::from(events.clone())),
        format!("{whole:#}"),
    ] {
        let mut conversation = Conversation::new(provider);
        let reply = read(&mut conversation, text.as_bytes().chunks(1)).unwrap();
        assert_two_calls(provider, &reply, &conversation);
    }
}

#[test]
fn an_error_in_a_stream_ends_it() {
    let throttled = aws_frame(
        &[(":exception-type", "throttlingException")],
        json!({"message": "Busy."}),
    );
    for (provider, failure) in [
        (
            Provider::OpenAi,
            &b"data: {\"error\": {\"message\": \"Busy.\"}}\n\n"[..],
        ),
        (
            Provider::OpenAiResponses,
            b"data: {\"type\": \"error\", \"message\": \"Busy.\"}\n\n",
        ),
        (
            Provider::Anthropic,
            b"event: error\ndata: {\"type\": \"error\", \"error\": {\"message\": \"Busy.\"}}\n\n",
        ),
        (Provider::Ollama, b"{\"error\": \"Busy.\"}\n"),
        (Provider::Bedrock, &throttled),
    ] {
        let mut conversation = Conversation::new(provider);
        let mut stream = conversation.stream_reply();
        assert_eq!(
            stream.push_bytes(failure).unwrap_err().kind(),
            ReplyErrorKind::Provider
        );
        // A caller that ignores the error gets no calls either.
        assert!(
            stream
                .push_bytes(body(provider, &events(provider, &two_calls(provider), 64)))
                .is_err()
        );
        assert!(stream.finish().unwrap_err().to_string().contains("Busy."));
    }
    let http_error = read(
        &mut Conversation::new(Provider::OpenAi),
        [&b"{\n \"error\": {\"message\": \"Bad key.\"}\n}"[..]],
    );
    assert_eq!(
        http_error.unwrap_err().to_string(),
        "the provider sent an error: Bad key."
    );
}

#[test]
fn a_damaged_aws_frame_is_refused() {
    let provider = Provider::Bedrock;
    let bytes = body(provider, &events(provider, &two_calls(provider), 64));
    for at in [3, 20, 70] {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1;
        let error = read(&mut Conversation::new(provider), [&damaged[..]]).unwrap_err();
        assert_eq!(error.kind(), ReplyErrorKind::Malformed);
    }
}

#[test]
fn an_endless_stream_is_refused() {
    let mebibyte = vec![b'['; 1 << 20];
    let error = read(
        &mut Conversation::new(Provider::Gemini),
        std::iter::repeat(&mebibyte[..]),
    )
    .unwrap_err();
    assert_eq!(
        error.to_string(),
        "the reply is too large: the stream is over 256 MiB"
    );
}

#[tokio::test]
async fn streamed_arguments_reach_validation_as_text() {
    let registry = registry_of(awkward::tools());
    for provider in [Provider::Anthropic, Provider::Bedrock] {
        for (text, complaint) in [
            (r#"{"q": "a", "q": "b"}"#, "is repeated"),
            (r#"{"q": "a"#, "cut off"),
        ] {
            let whole = crate::wire::reply(provider, TEXT, &[("find", text.into())]);
            let mut conversation = Conversation::new(provider);
            let reply = read(
                &mut conversation,
                [&body(provider, &events(provider, &whole, 3))[..]],
            )
            .unwrap();
            let results = registry
                .call_batch(reply.calls(), &ToolContext::new())
                .await;
            assert!(
                results[0].text().contains(complaint),
                "{}",
                results[0].text()
            );
            let block = conversation.messages()[0]["content"]
                .as_array()
                .unwrap()
                .last()
                .unwrap();
            assert!(block.get("toolUse").unwrap_or(block)["input"].is_object());
        }
    }
}

#[test]
fn the_habits_of_openai_compatible_servers_are_understood() {
    let chunk = |call: Value| json!({"choices": [{"delta": {"role": "assistant", "reasoning_content": "m", "tool_calls": [call]}}]});
    let signature = json!({"google": {"thought_signature": "c2lnbmVk"}});
    let events = [
        chunk(
            json!({"id": "a", "function": {"name": "find", "arguments": "{\"q\":"}, "extra_content": signature}),
        ),
        chunk(json!({"id": "", "function": {"name": "find", "arguments": "\"x\"}"}})),
        chunk(json!({"id": "b", "function": {"name": "uptime", "arguments": "{}"}})),
        chunk(json!({"function": {"name": "page", "arguments": {"n": 1}}})),
        json!({"choices": [{"index": 1, "delta": {"content": "another choice"}, "finish_reason": "length"}]}),
        json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
    ];
    let mut conversation = Conversation::new(Provider::OpenAi);
    let reply = read(&mut conversation, [&body(Provider::OpenAi, &events)[..]]).unwrap();
    assert_eq!(
        calls(&reply),
        [
            ("find", "{\"q\":\"x\"}"),
            ("uptime", "{}"),
            ("page", "{\"n\":1}")
        ]
    );
    let message = &conversation.messages()[0];
    assert_eq!(
        (
            &message["reasoning_content"],
            &message["tool_calls"][0]["extra_content"]
        ),
        (&json!("mmmm"), &signature)
    );
}

/// The message that these Chat Completions deltas add up to, and the text shown on the way.
fn joined(deltas: Value) -> (Value, String) {
    let mut conversation = Conversation::new(Provider::OpenAi);
    let mut stream = conversation.stream_reply();
    let mut shown = String::new();
    for delta in deltas.as_array().unwrap() {
        shown += stream
            .push_event(&json!({"choices": [{"delta": delta}]}))
            .unwrap();
    }
    stream.push_event("[DONE]").unwrap();
    assert_eq!(stream.finish().unwrap().text(), shown);
    (conversation.messages()[0].clone(), shown)
}

#[test]
fn pieces_of_reasoning_details_become_whole_entries() {
    let piece = |index: u8, key: &str, text: &str| json!({"type": "reasoning.text", "format": "v1", "index": index, key: text});
    let sealed = |data: &str| json!({"type": "reasoning.encrypted", "index": 1, "data": data});
    let (message, _) = joined(json!([
        {"reasoning_details": [piece(0, "text", "ha")]},
        {"reasoning_details": [piece(0, "text", "ha"), piece(0, "signature", "c2ln")]},
        {"reasoning_details": [piece(0, "text", "After the signature.")]},
        {"reasoning_details": [piece(1, "text", "Next."), sealed("YQ=="), sealed("Yg==")]},
        {"reasoning_details": [], "content": "So."},
    ]));
    let mut signed = piece(0, "text", "haha");
    signed["signature"] = "c2ln".into();
    assert_eq!(
        message["reasoning_details"],
        json!([
            signed,
            piece(0, "text", "After the signature."),
            piece(1, "text", "Next."),
            sealed("YQ=="),
            sealed("Yg==")
        ])
    );
}

#[test]
fn a_label_that_each_delta_repeats_is_kept_once() {
    let delta = json!({"channel": "analysis", "novel": "label", "reasoning": "m", "content": "o"});
    assert_eq!(
        joined(json!([delta, delta, delta])).0,
        json!({"role": "assistant", "channel": "analysis", "novel": "label", "reasoning": "mmm", "content": "ooo"})
    );
}

#[test]
fn content_may_change_between_lists_and_strings() {
    let text = |text: &str| json!({"type": "text", "text": text});
    let thought = |words: &str| json!({"type": "thinking", "thinking": [text(words)]});
    let (message, shown) = joined(json!([
        {"content": ""}, {"content": [thought("Hm")]}, {"content": [thought("m."), text("It")]},
        {"content": " is"}, {"content": " 4."}, {"content": ""},
    ]));
    assert_eq!(
        message["content"],
        json!([thought("Hmm."), text("It is 4.")])
    );
    assert_eq!(shown, "It is 4.");
    let (message, _) = joined(json!([{"content": "It"}, {"content": [text(" is.")]}]));
    assert_eq!(message["content"], json!([text("It is.")]));
}

#[test]
fn done_completes_a_stream_that_gave_no_reason_unless_an_error_came_first() {
    for provider in [Provider::OpenAi, Provider::Xml] {
        let mut whole = two_calls(provider);
        whole["choices"][0]["finish_reason"] = Value::Null;
        let bytes = body(provider, &events(provider, &whole, 9));
        let mut conversation = Conversation::new(provider);
        let reply = read(&mut conversation, [&bytes[..]]).unwrap();
        assert_two_calls(provider, &reply, &conversation);

        let done = &b"data: [DONE]\n\n"[..];
        let start = bytes.strip_suffix(done).unwrap();
        for cut in [start, done, &bytes[..bytes.len() - 4]] {
            let error = read(&mut conversation, [cut]).unwrap_err();
            assert_eq!(error.kind(), ReplyErrorKind::CutOff);
        }
        for failure in [
            "data: {\"object\":\"error\",\"message\":\"Busy.\"}\n\n",
            "data: {\"detail\":\"Busy.\"}\n\n",
            "event: error\ndata: Busy.\n\n",
            "event: error\ndata: {\"why\":\"Busy.\"}\n\n",
            "error: {\"message\":\"Busy.\"}\n\n",
        ] {
            let error = read(&mut conversation, [start, failure.as_bytes(), done]).unwrap_err();
            assert_eq!(error.kind(), ReplyErrorKind::Provider, "{failure}");
            assert!(error.to_string().contains("Busy."), "{error}");
        }
    }
}

#[test]
fn bedrock_streams_citations_and_calls_without_input_as_it_sends_them_whole() {
    let delta =
        |delta: Value| json!({"contentBlockDelta": {"contentBlockIndex": 0, "delta": delta}});
    let events = [
        delta(json!({"text": "So."})),
        delta(json!({"citation": {"title": "A"}})),
        json!({"contentBlockStart": {"contentBlockIndex": 1, "start": {"toolUse": {"toolUseId": "a", "name": "t"}}}}),
        json!({"messageStop": {"stopReason": "tool_use"}}),
    ];
    let mut conversation = Conversation::new(Provider::Bedrock);
    let reply = read(&mut conversation, [&body(Provider::Bedrock, &events)[..]]).unwrap();
    assert_eq!((reply.text(), calls(&reply)), ("So.", vec![("t", "{}")]));
    assert_eq!(
        conversation.messages()[0]["content"],
        json!([
            {"citationsContent": {"content": [{"text": "So."}], "citations": [{"title": "A"}]}},
            {"toolUse": {"toolUseId": "a", "name": "t", "input": {}}},
        ])
    );
}

#[test]
fn responses_items_come_from_their_own_events_if_the_last_omits_them() {
    let provider = Provider::OpenAiResponses;
    let mut events = events(provider, &two_calls(provider), 4);
    events.last_mut().unwrap()["response"]["output"] = json!([]);
    let mut conversation = Conversation::new(provider);
    let reply = read(&mut conversation, [&body(provider, &events)[..]]).unwrap();
    assert_two_calls(provider, &reply, &conversation);
}

#[test]
fn vertex_can_stream_a_calls_arguments() {
    let chunk =
        |call: Value| json!({"candidates": [{"content": {"parts": [{"functionCall": call}]}}]});
    let piece = |path: &str, key: &str, value: Value| {
        chunk(json!({"partialArgs": [{"jsonPath": path, key: value}], "willContinue": true}))
    };
    let mut events = vec![
        chunk(json!({"name": "route", "willContinue": true})),
        piece("$.stops[0]['post code']", "stringValue", json!("75")),
        piece("$.stops[0]['post code']", "stringValue", json!("001")),
        piece("$.stops[1]", "nullValue", json!("NULL_VALUE")),
        piece("$.fast", "boolValue", json!(true)),
        chunk(json!({})),
        json!({"candidates": [{"finishReason": "STOP"}]}),
    ];
    let reply = read_events(Provider::Gemini, &events).unwrap();
    assert_eq!(
        calls(&reply),
        [(
            "route",
            r#"{"stops":[{"post code":"75001"},null],"fast":true}"#
        )]
    );
    events.remove(5);
    assert_eq!(
        read_events(Provider::Gemini, &events).unwrap_err().kind(),
        ReplyErrorKind::CutOff
    );
    events[1] = piece("$.stops[4000000000]", "boolValue", json!(true));
    assert_eq!(
        read_events(Provider::Gemini, &events).unwrap_err().kind(),
        ReplyErrorKind::Malformed
    );
}

/// The JSON pointer of every value inside `value`.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<_> = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(n, item)| (n.to_string(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), field))
            .collect(),
        _ => Vec::new(),
    };
    let below = |(key, child): (String, &Value)| {
        [String::new()]
            .into_iter()
            .chain(pointers(child))
            .map(move |rest| format!("/{key}{rest}"))
    };
    children.into_iter().flat_map(below).collect()
}

#[test]
fn a_mangled_reply_is_read_or_leaves_no_trace() {
    let junk = vec![
        json!(null),
        json!(u64::MAX),
        json!(""),
        json!("x"),
        json!([]),
        json!([[1]]),
        json!({}),
        json!(true),
    ];
    for &provider in Provider::ALL {
        let whole = two_calls(provider);
        let sound = json!([whole, events(provider, &whole, 64)]);
        let places: Vec<_> = pointers(&sound)
            .into_iter()
            .filter(|place| place != "/1")
            .collect();
        let damage = proptest::collection::vec((any::<Index>(), select(junk.clone())), 1..4);
        let outcome = runner(300).run(&damage, |damage| {
            let mut mangled = sound.clone();
            for (place, junk) in damage {
                if let Some(value) = mangled.pointer_mut(&places[place.index(places.len())]) {
                    *value = junk;
                }
            }
            let mut conversation = Conversation::new(provider);
            prop_assert!(
                conversation.push_reply(&mangled[0]).is_ok() || conversation.messages().is_empty()
            );
            let mut conversation = Conversation::new(provider);
            let mut stream = conversation.stream_reply();
            let sound = mangled[1]
                .as_array()
                .unwrap()
                .iter()
                .all(|event| stream.push_event(event).is_ok());
            prop_assert!((stream.finish().is_ok() && sound) || conversation.messages().is_empty());
            Ok(())
        });
        outcome.unwrap();
    }
}
