//! What each API asks of the history in a request, written from its documentation and its errors.

use std::collections::HashSet;

use serde_json::Value;
use toolwright::Provider;

use crate::wire::{Api, api};

/// A call in a history, or the result of one, which has no arguments.
pub(crate) struct Entry<'a> {
    pub id: &'a Value,
    pub name: &'a Value,
    pub arguments: &'a Value,
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(crate) fn history(provider: Provider, request: &Value) -> &[Value] {
    let key = match api(provider) {
        Api::Responses => "input",
        Api::Gemini => "contents",
        _ => "messages",
    };
    request[key].as_array().unwrap()
}

/// The calls in a history, and the results.
pub(crate) fn entries(provider: Provider, messages: &[Value]) -> (Vec<Entry<'_>>, Vec<Entry<'_>>) {
    let inside = |key: &str| Vec::from_iter(messages.iter().flat_map(|it| list(&it[key])));
    let all = Vec::from_iter(messages);
    let (calls, results, [id, name, arguments], [result_id, result_name]) = match api(provider) {
        Api::Chat | Api::Ollama => (
            inside("tool_calls"),
            having(&all, "role", "tool"),
            ["/id", "/function/name", "/function/arguments"],
            ["/tool_call_id", "/tool_name"],
        ),
        Api::Responses => (
            having(&all, "type", "function_call"),
            having(&all, "type", "function_call_output"),
            ["/call_id", "/name", "/arguments"],
            ["/call_id", "/name"],
        ),
        Api::Anthropic => (
            having(&inside("content"), "type", "tool_use"),
            having(&inside("content"), "type", "tool_result"),
            ["/id", "/name", "/input"],
            ["/tool_use_id", "/name"],
        ),
        Api::Gemini => (
            under(&inside("parts"), "functionCall"),
            under(&inside("parts"), "functionResponse"),
            ["/id", "/name", "/args"],
            ["/id", "/name"],
        ),
        Api::Bedrock => (
            under(&inside("content"), "toolUse"),
            under(&inside("content"), "toolResult"),
            ["/toolUseId", "/name", "/input"],
            ["/toolUseId", "/name"],
        ),
        Api::Mcp | Api::Xml => return (Vec::new(), Vec::new()),
    };
    (
        Vec::from_iter(calls.into_iter().map(|it| entry(it, [id, name, arguments]))),
        Vec::from_iter(
            results
                .into_iter()
                .map(|it| entry(it, [result_id, result_name, "/none"])),
        ),
    )
}

fn having<'a>(values: &[&'a Value], key: &str, wanted: &str) -> Vec<&'a Value> {
    values
        .iter()
        .copied()
        .filter(|it| it[key] == wanted)
        .collect()
}

fn under<'a>(values: &[&'a Value], key: &str) -> Vec<&'a Value> {
    values.iter().filter_map(|it| it.get(key)).collect()
}

fn entry<'a>(value: &'a Value, pointers: [&str; 3]) -> Entry<'a> {
    let [id, name, arguments] = pointers.map(|at| value.pointer(at).unwrap_or(&Value::Null));
    Entry {
        id,
        name,
        arguments,
    }
}

/// Whether `value` is 1 to `max` letters, digits and `others`.
fn is_spelt(value: &Value, others: &str, max: usize) -> bool {
    let text = value.as_str().unwrap_or_default();
    (1..=max).contains(&text.len())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

fn call_fault(api: Api, call: &Entry<'_>) -> Option<&'static str> {
    let id_length = call.id.as_str().map_or(0, str::len);
    let takes_id = match api {
        Api::Chat => id_length > 0,
        Api::Responses => (1..=64).contains(&id_length),
        Api::Anthropic => is_spelt(call.id, "_-", usize::MAX),
        Api::Bedrock => is_spelt(call.id, "_.:-", 64),
        _ => call.id.is_null() || call.id.is_string(),
    };
    let name = call.name.as_str().unwrap_or_default();
    let takes_name = match api {
        Api::Anthropic => is_spelt(call.name, "_-", 128),
        Api::Gemini => {
            is_spelt(call.name, "_.:-", 128) && !name.starts_with(|c| "0123456789.:-".contains(c))
        }
        Api::Ollama => !name.is_empty(),
        _ => is_spelt(call.name, "_-", 64),
    };
    let takes_arguments = match api {
        Api::Chat | Api::Responses => {
            let text = call.arguments.as_str().unwrap_or_default();
            text.parse().is_ok_and(|value: Value| value.is_object())
        }
        Api::Gemini | Api::Ollama => call.arguments.is_object() || call.arguments.is_null(),
        _ => call.arguments.is_object(),
    };
    let checks = [
        (takes_id, "id"),
        (takes_name, "name"),
        (takes_arguments, "arguments"),
    ];
    checks
        .iter()
        .find(|(is_taken, _)| !is_taken)
        .map(|(_, fault)| *fault)
}

/// Every value inside `value`, and itself.
pub(crate) fn descendants(value: &Value) -> Vec<&Value> {
    let fields = value.as_object().into_iter().flat_map(|it| it.values());
    let below = list(value).chain(fields).flat_map(descendants);
    [value].into_iter().chain(below).collect()
}

/// The Base64 of each image in a history, oldest first.
pub(crate) fn images(messages: &[Value]) -> Vec<&str> {
    let mut found = Vec::new();
    for value in messages.iter().flat_map(descendants) {
        let places = [
            "/image_url",
            "/image_url/url",
            "/source/data",
            "/source/bytes",
            "/inlineData/data",
        ];
        let held = places.iter().filter_map(|at| value.pointer(at));
        let held = held.chain(list(&value["images"])).filter_map(Value::as_str);
        found.extend(held.map(|text| text.split_once(',').map_or(text, |(_, data)| data)));
    }
    found
}

fn message_fault(api: Api, message: &Value) -> Option<&'static str> {
    let is_blank = |block: &Value| {
        block["text"]
            .as_str()
            .is_some_and(|it| it.trim().is_empty())
    };
    let is_empty = |key: &str| message[key].as_array().is_some_and(Vec::is_empty);
    let has_ref = |part: &Value| {
        let response = descendants(&part["functionResponse"]["response"]);
        response.iter().any(|it| it.get("$ref").is_some())
    };
    match api {
        Api::Chat if is_empty("tool_calls") => Some("empty list of calls"),
        Api::Chat if list(&message["tool_calls"]).any(|it| it["type"] != "function") => {
            Some("type")
        }
        Api::Anthropic | Api::Bedrock
            if is_empty("content") || list(&message["content"]).any(is_blank) =>
        {
            Some("blank text")
        }
        Api::Gemini if is_empty("parts") || list(&message["parts"]).any(|it| it["text"] == "") => {
            Some("blank text")
        }
        Api::Gemini if list(&message["parts"]).any(has_ref) => Some("$ref"),
        _ => None,
    }
}

/// The first thing for which the API would refuse this history.
pub(crate) fn fault(provider: Provider, messages: &[Value]) -> Option<&'static str> {
    let api = api(provider);
    let (calls, results) = entries(provider, messages);
    let found = calls.iter().find_map(|call| call_fault(api, call));
    let found = found.or_else(|| messages.iter().find_map(|it| message_fault(api, it)));
    if found.is_some() {
        return found;
    }
    let mut seen = HashSet::new();
    let mut ids = calls.iter().filter_map(|call| call.id.as_str());
    if !ids.all(|id| id.is_empty() || seen.insert(id)) {
        return Some("repeated id");
    }
    let is_paired = |(call, result): (&Entry<'_>, &Entry<'_>)| {
        call.id.as_str().unwrap_or_default() == result.id.as_str().unwrap_or_default()
            && (call.name == result.name || !matches!(api, Api::Gemini | Api::Ollama))
    };
    if calls.len() != results.len() || !calls.iter().zip(&results).all(is_paired) {
        return Some("unpaired result");
    }
    let max_images = match api {
        Api::Anthropic | Api::Bedrock => 20,
        Api::Gemini => 3000,
        _ => 50,
    };
    (images(messages).len() > max_images).then_some("too many images")
}
