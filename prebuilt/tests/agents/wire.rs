//! The formats as a server sees them, written apart from the code that is tested.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use toolwright::Provider;

pub(crate) const FORMATS: [Provider; 8] = [
    Provider::OpenAi,
    Provider::OpenAiResponses,
    Provider::Anthropic,
    Provider::Gemini,
    Provider::Xml,
    Provider::Ollama,
    Provider::OpenAiResponsesStrict,
    Provider::LlamaCpp,
];

fn new_id() -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    format!("call_{}", NEXT.fetch_add(1, Ordering::SeqCst))
}

/// A reply with text, or with calls.
pub(crate) fn reply(provider: Provider, text: &str, calls: &[(&str, Value)]) -> Value {
    let parts = |said: Value, call: fn(&str, &Value) -> Value| match calls {
        [] => vec![said],
        _ => Vec::from_iter(calls.iter().map(|(name, args)| call(name, args))),
    };
    let chat = |message, reason| json!({"choices": [{"index": 0, "message": message, "finish_reason": reason}]});
    match provider {
        Provider::OpenAi | Provider::LlamaCpp if !calls.is_empty() => {
            let calls = parts(Value::Null, |name, args| {
                let function = json!({"name": name, "arguments": args.to_string()});
                json!({"id": new_id(), "type": "function", "function": function})
            });
            chat(
                json!({"role": "assistant", "content": null, "tool_calls": calls}),
                "tool_calls",
            )
        }
        Provider::OpenAiResponses | Provider::OpenAiResponsesStrict => {
            let content = json!([{"type": "output_text", "text": text}]);
            let said = json!({"type": "message", "role": "assistant", "content": content});
            let output = parts(
                said,
                |name, args| json!({"type": "function_call", "call_id": new_id(), "name": name, "arguments": args.to_string()}),
            );
            json!({"status": "completed", "error": null, "output": output})
        }
        Provider::Ollama => {
            let mut message = json!({"role": "assistant", "content": text});
            if !calls.is_empty() {
                let call = |name: &str, args: &Value| json!({"function": {"name": name, "arguments": args}});
                message["tool_calls"] = parts(Value::Null, call).into();
            }
            json!({"model": "m", "message": message, "done": true, "done_reason": "stop"})
        }
        Provider::Anthropic => {
            let content = parts(
                json!({"type": "text", "text": text}),
                |name, args| json!({"type": "tool_use", "id": new_id(), "name": name, "input": args}),
            );
            let reason = if calls.is_empty() {
                "end_turn"
            } else {
                "tool_use"
            };
            json!({"type": "message", "role": "assistant", "content": content, "stop_reason": reason})
        }
        Provider::Gemini => {
            let parts = parts(
                json!({"text": text}),
                |name, args| json!({"functionCall": {"name": name, "args": args}, "thoughtSignature": "c2ln"}),
            );
            json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})
        }
        _ => {
            let content = text.to_owned() + &String::from_iter(calls.iter().map(xml_call));
            chat(json!({"role": "assistant", "content": content}), "stop")
        }
    }
}

fn xml_call((name, arguments): &(&str, Value)) -> String {
    let parameters = arguments.as_object().unwrap().iter().map(|(key, value)| {
        let text = value.as_str().map_or(value.to_string(), str::to_owned);
        format!("<parameter={key}>{text}</parameter>\n")
    });
    format!(
        "<function={name}>\n{}</function>\n",
        String::from_iter(parameters)
    )
}

/// What a model makes of a request.
pub(crate) struct Prompt {
    pub(crate) system: String,
    /// All that the user and the tools have said.
    pub(crate) heard: String,
    /// How often the model has replied.
    pub(crate) turn: usize,
}

pub(crate) fn read(provider: Provider, request: &Value) -> Prompt {
    let (history, system) = match provider {
        Provider::OpenAiResponses | Provider::OpenAiResponsesStrict => {
            ("input", &request["instructions"])
        }
        Provider::Anthropic => ("messages", &request["system"]),
        Provider::Gemini => ("contents", &request["systemInstruction"]),
        _ => ("messages", &Value::Null),
    };
    let mut prompt = Prompt {
        system: words(system),
        heard: String::new(),
        turn: 0,
    };
    let mut was_model = false;
    for message in request[history].as_array().unwrap() {
        let role = message["role"].as_str().or(message["type"].as_str());
        let is_model = matches!(role.unwrap(), "assistant" | "model" | "function_call");
        match role {
            Some("system") => prompt.system += &words(message),
            _ if is_model => prompt.turn += usize::from(!was_model),
            _ => prompt.heard += &words(message),
        }
        was_model = is_model;
    }
    prompt
}

fn words(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(words).collect(),
        Value::Object(entries) => entries.values().map(words).collect(),
        _ => String::new(),
    }
}
