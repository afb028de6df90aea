//! The providers' side of the wire, written from their documentation.

use serde_json::{Value, json};
use toolwright::{Provider, Registry, Tool};

use crate::awkward::registry_of;

/// The APIs. Some have more than one dialect, which differ only in their definitions.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Api {
    Chat,
    Responses,
    Anthropic,
    Gemini,
    Bedrock,
    Ollama,
    Mcp,
    Xml,
}

pub(crate) fn api(provider: Provider) -> Api {
    match provider {
        Provider::OpenAi | Provider::OpenAiStrict | Provider::LlamaCpp => Api::Chat,
        Provider::OpenAiResponses | Provider::OpenAiResponsesStrict => Api::Responses,
        Provider::Anthropic | Provider::AnthropicStrict => Api::Anthropic,
        Provider::Gemini | Provider::GeminiOpenApi => Api::Gemini,
        Provider::Bedrock => Api::Bedrock,
        Provider::Ollama => Api::Ollama,
        Provider::Mcp => Api::Mcp,
        Provider::Xml => Api::Xml,
        other => panic!("{other} has no tests"),
    }
}

/// What a definition says, whatever its dialect.
pub(crate) struct Definition {
    pub name: String,
    pub schema: Value,
    pub strict: bool,
}

pub(crate) fn read_definition(provider: Provider, definition: &Value) -> Definition {
    let (fields, schema) = match api(provider) {
        Api::Chat | Api::Ollama => (&definition["function"], "/parameters"),
        Api::Anthropic => (definition, "/input_schema"),
        Api::Gemini if provider == Provider::Gemini => (definition, "/parametersJsonSchema"),
        Api::Responses | Api::Gemini => (definition, "/parameters"),
        Api::Bedrock => (&definition["toolSpec"], "/inputSchema/json"),
        Api::Mcp => (definition, "/inputSchema"),
        Api::Xml => {
            let text = definition.as_str().unwrap();
            let schema =
                serde_json::from_str(between(text, "<parameters>", "</parameters>")).unwrap();
            return Definition {
                name: between(text, "name=\"", "\"").into(),
                schema,
                strict: false,
            };
        }
    };
    Definition {
        name: fields["name"].as_str().unwrap().into(),
        schema: fields.pointer(schema).unwrap().clone(),
        strict: fields["strict"] == true,
    }
}

pub(crate) fn definitions(registry: &Registry, provider: Provider) -> Vec<Definition> {
    let all = registry.definitions(provider).unwrap();
    all.iter()
        .map(|definition| read_definition(provider, definition))
        .collect()
}

/// A tool's definition in a request of its own.
pub(crate) fn definition_alone(tool: &Tool, provider: Provider) -> Definition {
    definitions(&registry_of([tool.clone()]), provider).remove(0)
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    text.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// A call: the tool's name and its arguments.
pub(crate) type Call<'a> = (&'a str, Value);

fn xml_call((name, arguments): &Call<'_>) -> String {
    let parameter = |(key, value): (&String, &Value)| {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        let text = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('\r', "&#13;");
        let text = if value.is_null() { "<null/>" } else { &text };
        format!("<parameter={key}>\n{text}\n</parameter>\n")
    };
    let parameters: String = arguments
        .as_object()
        .unwrap()
        .iter()
        .map(parameter)
        .collect();
    format!("\n<function={name}>\n{parameters}</function>")
}

/// A whole reply that thinks, says `text` and makes `calls`, with the ids `id0`, `id1` and so on.
pub(crate) fn reply(provider: Provider, text: &str, calls: &[Call<'_>]) -> Value {
    let each = |write: fn(String, &str, &Value) -> Value| -> Vec<Value> {
        let numbered = calls.iter().enumerate();
        numbered
            .map(|(n, (name, arguments))| write(format!("id{n}"), name, arguments))
            .collect()
    };
    let after = |first: Value, rest: Vec<Value>| [first.as_array().unwrap().clone(), rest].concat();
    let completion = |message, reason| json!({"id": "c", "choices": [{"index": 0, "message": message, "finish_reason": reason}]});
    match api(provider) {
        Api::Chat => {
            let calls = each(|id, name, arguments| {
                json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}})
            });
            completion(json!({"role": "assistant", "content": text, "tool_calls": calls}), "tool_calls")
        }
        Api::Responses => {
            let first = json!([
                {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2lnbmVk"},
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "phase": "commentary",
                 "content": [{"type": "output_text", "text": text, "annotations": []}]},
            ]);
            let calls = each(|id, name, arguments| {
                json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": name,
                       "arguments": arguments.to_string(), "status": "completed"})
            });
            json!({"status": "completed", "error": null, "output": after(first, calls)})
        }
        Api::Anthropic => {
            let first = json!([
                {"type": "thinking", "thinking": "Hmm…", "signature": "c2lnbmVk"},
                {"type": "redacted_thinking", "data": "aGlkZGVu"},
                {"type": "text", "text": text},
            ]);
            let calls = each(|id, name, input| json!({"type": "tool_use", "id": id, "name": name, "input": input}));
            json!({"type": "message", "role": "assistant", "content": after(first, calls), "stop_reason": "tool_use"})
        }
        Api::Gemini => {
            let mut calls = each(|id, name, args| json!({"functionCall": {"id": id, "name": name, "args": args}}));
            if let Some(first) = calls.first_mut() {
                first["thoughtSignature"] = "c2lnbmVk".into();
            }
            let parts = after(json!([{"text": "Hmm…", "thought": true}, {"text": text}]), calls);
            json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}]})
        }
        Api::Bedrock => {
            let first = json!([
                {"reasoningContent": {"reasoningText": {"text": "Hmm…", "signature": "c2lnbmVk"}}},
                {"text": text},
            ]);
            let calls = each(|id, name, input| json!({"toolUse": {"toolUseId": id, "name": name, "input": input}}));
            json!({"output": {"message": {"role": "assistant", "content": after(first, calls)}}, "stopReason": "tool_use"})
        }
        Api::Ollama => {
            let calls = each(|id, name, arguments| json!({"id": id, "function": {"name": name, "arguments": arguments}}));
            let message = json!({"role": "assistant", "thinking": "Hmm…", "content": text, "tool_calls": calls});
            json!({"message": message, "done": true, "done_reason": "stop"})
        }
        Api::Mcp => each(|id, name, arguments| {
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name, "arguments": arguments}})
        })
        .into(),
        Api::Xml => {
            let calls: String = calls.iter().map(xml_call).collect();
            completion(json!({"role": "assistant", "content": format!("{text}{calls}")}), "stop")
        }
    }
}

/// The messages that replay a reply exactly.
pub(crate) fn turn(provider: Provider, reply: &Value) -> Vec<Value> {
    match api(provider) {
        Api::Chat | Api::Xml => vec![reply["choices"][0]["message"].clone()],
        Api::Responses => reply["output"].as_array().unwrap().clone(),
        Api::Anthropic => vec![json!({"role": "assistant", "content": reply["content"]})],
        Api::Gemini => vec![reply["candidates"][0]["content"].clone()],
        Api::Bedrock => vec![reply["output"]["message"].clone()],
        Api::Ollama => vec![reply["message"].clone()],
        Api::Mcp => reply.as_array().unwrap().clone(),
    }
}
