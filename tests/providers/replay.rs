//! Whatever a conversation replays is something that its provider takes back.

use std::cell::RefCell;
use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use toolwright::provider::Reply;
use toolwright::{
    Conversation, Output, Provider, Registry, ToolCall, ToolContext, ToolError, ToolResult,
};

use crate::awkward::{echo, registry_of};
use crate::generate;
use crate::round_trip::runner;
use crate::takes_back::{entries, fault, history};
use crate::wire::{self, Api, api};
use crate::wire_stream::{body, events};

/// The dialects whose messages have calls as data, and are sent back to a model.
fn providers() -> impl Iterator<Item = Provider> {
    let all = Provider::ALL.iter().copied();
    all.filter(|provider| !matches!(api(*provider), Api::Mcp | Api::Xml))
}

fn registry() -> Registry {
    registry_of([echo("t", json!({"type": "object"}))])
}

/// A call's id, name and arguments. Arguments that are a string stand for the text in it.
type Call = (String, String, Value);

fn call(id: &str, name: &str, arguments: impl Into<Value>) -> Call {
    (id.into(), name.into(), arguments.into())
}

fn reply(provider: Provider, text: &str, calls: &[Call]) -> Value {
    let stand_ins = (0..calls.len()).map(|n| (calls[n].1.as_str(), json!(n + 7000)));
    let mut body = wire::reply(provider, text, &Vec::from_iter(stand_ins)).to_string();
    for (n, (id, _, arguments)) in calls.iter().enumerate() {
        let text = arguments
            .as_str()
            .map_or_else(|| arguments.to_string(), String::from);
        body = body
            .replace(&format!("\"id{n}\""), &json!(id).to_string())
            .replace(&format!(":\"{}\"", n + 7000), &format!(":{}", json!(text)))
            .replace(&format!(":{}", n + 7000), &format!(":{arguments}"));
    }
    body.parse().unwrap()
}

/// Reads a reply and answers its calls.
async fn answer(conversation: &mut Conversation, body: &Value) -> (Reply, Vec<ToolResult>) {
    let reply = conversation.push_reply(body).unwrap();
    let results = registry()
        .call_batch(reply.calls(), &ToolContext::new())
        .await;
    conversation.push_results(reply.calls().iter().zip(&results));
    (reply, results)
}

fn as_object(arguments: &Value) -> Value {
    arguments
        .as_str()
        .map_or_else(|| arguments.clone(), |text| text.parse().unwrap())
}

/// Arguments as a model wrote them, and the object that repair reads in them, if it can.
fn arguments() -> Vec<(Value, Option<Value>)> {
    let sound = json!({"a": 1});
    let deep = format!("{}1{}", r#"{"a":"#.repeat(200), "}".repeat(200));
    vec![
        (sound.clone(), Some(sound.clone())),
        ("```json\n{\"a\": 1}\n```".into(), Some(sound.clone())),
        (r#"{"a":1}{"a":1}"#.into(), Some(sound.clone())),
        (r#""{\"a\":1}""#.into(), Some(sound.clone())),
        ("\u{feff}{\"a\":1}".into(), Some(sound)),
        (" ".into(), Some(json!({}))),
        ("null".into(), Some(json!({}))),
        (r#"{"a":1}{"a":2}"#.into(), None),
        (r#"{"a": "cut"#.into(), None),
        (r#"{"a": "\ud800"}"#.into(), None),
        ("{'a': 1}".into(), None),
        (deep.into(), None),
        (json!([1]), None),
        (json!(true), None),
    ]
}

#[tokio::test]
async fn arguments_are_replayed_as_they_ran_or_else_marked_as_invalid() {
    for provider in providers() {
        for (sent, read) in arguments()
            .into_iter()
            .chain([("".into(), Some(json!({})))])
        {
            let mut conversation = Conversation::new(provider);
            let body = reply(provider, "So.", &[call("a", "t", sent.clone())]);
            let (reply, results) = answer(&mut conversation, &body).await;
            let text = sent.as_str().map_or_else(|| sent.to_string(), String::from);
            assert_eq!(reply.calls()[0].arguments(), text);
            assert_eq!(results[0].is_error(), read.is_none(), "{provider}: {sent}");
            assert_eq!(
                fault(provider, conversation.messages()),
                None,
                "{provider}: {sent}"
            );
            let (calls, _) = entries(provider, conversation.messages());
            let expected = read.unwrap_or_else(|| json!({"INVALID_JSON": text}));
            assert_eq!(as_object(calls[0].arguments), expected, "{provider}");
        }
    }
}

#[tokio::test]
async fn chat_calls_of_any_shape_are_replayed_in_the_one_that_is_taken() {
    let custom = json!({"id": "c", "type": "custom", "custom": {"name": "sh", "input": "ls -l"}});
    let mut conversation = Conversation::new(Provider::LlamaCpp);
    let body = json!({"choices": [{"message": {"tool_calls": [
        {"id": 7, "function": {"name": "t", "arguments": {"a": 1}}},
        {"id": "b", "function": null},
        custom,
    ]}}]});
    let (reply, _) = answer(&mut conversation, &body).await;
    assert_eq!(reply.calls()[2].arguments(), "ls -l");
    assert_eq!(
        conversation.messages()[0],
        json!({"role": "assistant", "tool_calls": [
            {"id": "7", "type": "function", "function": {"name": "t", "arguments": "{\"a\":1}"}},
            {"id": "b", "type": "function", "function": {"name": "INVALID_TOOL_NAME", "arguments": "{}"}},
            custom,
        ]})
    );
}

#[tokio::test]
async fn a_name_that_the_api_refuses_is_replaced_and_its_error_quotes_it() {
    let long = "x".repeat(100);
    for provider in providers() {
        for (name, taken_by) in [
            ("", &[][..]),
            ("t<|channel|>", &[Api::Ollama]),
            ("functions.t", &[Api::Ollama, Api::Gemini]),
            (&long, &[Api::Ollama, Api::Gemini, Api::Anthropic]),
        ] {
            let mut conversation = Conversation::new(provider);
            let body = reply(provider, "So.", &[call("a", name, json!({}))]);
            let (reply, results) = answer(&mut conversation, &body).await;
            assert_eq!(reply.calls()[0].name(), name);
            assert!(results[0].is_error());
            assert!(results[0].text().contains(&name[..name.len().min(40)]));
            assert_eq!(fault(provider, conversation.messages()), None, "{provider}");
            let expected = if taken_by.contains(&api(provider)) {
                name
            } else {
                "INVALID_TOOL_NAME"
            };
            assert_eq!(
                entries(provider, conversation.messages()).0[0].name,
                expected
            );
        }
    }
}

#[tokio::test]
async fn ids_stay_unique_when_the_history_is_trimmed_or_restored() {
    for provider in providers().chain([Provider::Xml]) {
        let body = wire::reply(provider, "So.", &[("t", json!({})), ("t", json!({}))]);
        let body = body
            .to_string()
            .replace("\"id1\"", "\"id0\"")
            .parse()
            .unwrap();
        let mut conversation = Conversation::new(provider);
        let mut invented = HashSet::new();
        for _ in 0..3 {
            conversation.messages_mut().clear();
            let (reply, _) = answer(&mut conversation, &body).await;
            assert!(
                invented.insert(reply.calls()[1].id().to_owned()),
                "{provider}"
            );
        }
        // A new conversation knows only the ids in its history, and one of them is the next in line.
        let mut restored = Conversation::new(provider);
        let length = conversation.messages().len();
        let next = format!("call_{length}_1");
        let saved = json!(conversation.messages())
            .to_string()
            .replace("call_2_1", &next);
        *restored.messages_mut() = serde_json::from_str(&saved).unwrap();
        answer(&mut restored, &body).await;
        assert_eq!(fault(provider, restored.messages()), None, "{provider}");
    }
}

#[test]
fn blank_text_and_a_turn_that_only_thinks_are_left_out() {
    for provider in [Provider::Anthropic, Provider::Bedrock] {
        let mut conversation = Conversation::new(provider);
        conversation
            .push_reply(&reply(provider, "\n\n", &[]))
            .unwrap();
        assert!(conversation.messages().is_empty());
        let body = reply(provider, "\n\n", &[call("a", "t", json!({}))]);
        conversation.push_reply(&body).unwrap();
        let mut expected = wire::turn(provider, &body);
        let blocks = expected[0]["content"].as_array_mut().unwrap();
        blocks.retain(|block| block["text"] != "\n\n");
        assert_eq!(conversation.messages(), expected);
    }
}

fn results_with_refs() -> [ToolResult; 2] {
    let schema = json!({"items": [{"$ref": "#/a"}]});
    let error = ToolError::new("bad").with("schema", schema.clone());
    [Output::from(schema).into(), error.into()]
}

#[test]
fn gemini_gets_json_with_a_ref_as_text() {
    let call = ToolCall::new("", "t", "{}");
    let [output, error] = results_with_refs();
    let mention = json!({"text": r#"{"$ref": 1}"#, "key": "$ref"});
    let results = [output, error, Output::from(mention.clone()).into()];
    let mut conversation = Conversation::new(Provider::Gemini);
    conversation.push_results(results.iter().map(|result| (&call, result)));
    let response =
        |n: usize| &conversation.messages()[0]["parts"][n]["functionResponse"]["response"];
    assert_eq!(*response(0), json!({"output": results[0].text()}));
    assert_eq!(*response(1), json!({"error": results[1].text()}));
    assert_eq!(*response(2), json!({"output": mention}));
}

/// A reply's text and calls, sound and damaged.
fn turns() -> impl Strategy<Value = (String, Vec<Call>)> {
    let long = "x".repeat(130);
    let ids = ["a", "b", "c", "call_1_1", "functions.t:0", "é 1", &long];
    let names = ["t", "t", "t", "nope", "", "a b", "a.b", "1st", "é", &long];
    let sound = (0..1000).prop_map(|n| call(&format!("c{n}"), "t", json!({"é": [n]})));
    let damaged = (
        select(Vec::from(ids.map(String::from))),
        select(Vec::from(names.map(String::from))),
        select(Vec::from_iter(
            arguments().into_iter().map(|(sent, _)| sent),
        )),
    );
    (generate::text(), vec(prop_oneof![sound, damaged], 0..4))
}

#[test]
fn each_request_after_damaged_calls_passes_its_providers_rules() {
    let registry = registry();
    let screenshots = (0..15).fold(Output::text("Seen."), |all, _| {
        all.with_image("image/png", *b"PNG")
    });
    let [output, error] = results_with_refs();
    let outcomes = [output, error, screenshots.into(), Output::text(" ").into()];
    for provider in providers() {
        let faults_as_sent = RefCell::new(HashSet::new());
        let conversations = vec(
            (turns(), any::<Index>(), proptest::bool::weighted(0.2)),
            1..6,
        );
        let outcome = runner(60).run(&conversations, |turns| {
            let mut conversation = Conversation::new(provider);
            for ((text, calls), outcome, trims) in turns {
                if trims {
                    conversation.messages_mut().clear();
                }
                conversation.push_user("Go on.");
                let body = reply(provider, &text, &calls);
                faults_as_sent
                    .borrow_mut()
                    .extend(fault(provider, &wire::turn(provider, &body)));
                let reply = conversation.push_reply(&body).unwrap();
                prop_assert_eq!(reply.calls().len(), calls.len());
                conversation.push_results(
                    reply
                        .calls()
                        .iter()
                        .map(|call| (call, outcome.get(&outcomes))),
                );
                let request = conversation.request(&registry).unwrap();
                prop_assert_eq!(fault(provider, history(provider, &request)), None);
                prop_assert_eq!(history(provider, &request), conversation.messages());
            }
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{provider}: {error}"));
        // The rules can fail: they refuse these turns as they came.
        let found = faults_as_sent.into_inner();
        assert!(
            found.contains("name") && found.contains("arguments"),
            "{provider}: {found:?}"
        );
        let has_id_rule = matches!(
            api(provider),
            Api::Responses | Api::Anthropic | Api::Bedrock
        );
        assert_eq!(found.contains("id"), has_id_rule, "{provider}");
    }
}

#[test]
fn a_reply_cut_into_pieces_anywhere_gives_the_same_turn_as_the_whole() {
    let summary = |reply: &Reply| {
        let calls = reply.calls().iter();
        let calls = calls.map(|call| [call.id(), call.name(), call.arguments()]);
        json!([reply.text(), Vec::from_iter(calls), reply.is_final()])
    };
    for &provider in Provider::ALL {
        let rewritten = RefCell::new(HashSet::new());
        let cases = (turns(), 1..40_usize, vec(any::<Index>(), 0..12));
        let outcome = runner(60).run(&cases, |((text, calls), step, cuts)| {
            let mut whole = if matches!(api(provider), Api::Xml | Api::Mcp) {
                wire::reply(provider, &text, &[("t", json!({"a": text}))])
            } else {
                reply(provider, &text, &calls)
            };
            if api(provider) == Api::Chat {
                let entry = |index| json!({"type": "reasoning.text", "format": "v1", "index": index, "text": format!("mm{text}"), "signature": "c2ln"});
                let message = &mut whole["choices"][0]["message"];
                message["reasoning_details"] = json!([entry(0), entry(1)]);
                message["channel"] = "analysis".into();
            }
            let mut expected = Conversation::new(provider);
            let expected_reply = expected.push_reply(&whole).unwrap();
            rewritten
                .borrow_mut()
                .insert(expected.messages() != wire::turn(provider, &whole));

            let bytes = body(provider, &events(provider, &whole, step));
            let mut ends = Vec::from_iter(cuts.iter().map(|cut| cut.index(bytes.len())));
            ends.extend([0, bytes.len()]);
            ends.sort();
            let mut conversation = Conversation::new(provider);
            let mut stream = conversation.stream_reply();
            for piece in ends.windows(2) {
                stream.push_bytes(&bytes[piece[0]..piece[1]]).unwrap();
            }
            prop_assert_eq!(summary(&stream.finish().unwrap()), summary(&expected_reply));
            prop_assert_eq!(conversation.messages(), expected.messages());
            Ok(())
        });
        outcome.unwrap_or_else(|error| panic!("{provider}: {error}"));
        // Turns that are replayed as they came were tried, and so were turns that are not.
        let kinds = if matches!(api(provider), Api::Xml | Api::Mcp) {
            1
        } else {
            2
        };
        assert_eq!(rewritten.into_inner().len(), kinds, "{provider}");
    }
}
