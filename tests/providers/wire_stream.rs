//! How each provider streams a reply: its events, and their bytes.

use serde_json::{Value, json};
use toolwright::Provider;

use crate::wire::{Api, api};

fn list(value: &Value) -> impl Iterator<Item = (usize, &Value)> {
    value.as_array().into_iter().flatten().enumerate()
}

/// The events of a whole reply, with each text in pieces of `step` characters.
pub(crate) fn events(provider: Provider, reply: &Value, step: usize) -> Vec<Value> {
    let pieces = |value: &Value| -> Vec<String> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), String::from);
        Vec::from_iter(text.chars())
            .chunks(step)
            .map(String::from_iter)
            .collect()
    };
    match api(provider) {
        Api::Chat | Api::Xml => chat(&reply["choices"][0], &pieces),
        Api::Responses => responses(reply, &pieces),
        Api::Anthropic => anthropic(reply, &pieces),
        Api::Gemini => gemini(&reply["candidates"][0], &pieces),
        Api::Bedrock => bedrock(reply, &pieces),
        Api::Ollama => ollama(reply, &pieces),
        Api::Mcp => reply.as_array().unwrap().clone(),
    }
}

type Pieces<'a> = &'a dyn Fn(&Value) -> Vec<String>;

fn chat(choice: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let message = &choice["message"];
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    // As OpenRouter streams them, with the signature last, and with the label that Groq repeats.
    for (_, entry) in list(&message["reasoning_details"]) {
        let texts = pieces(&entry["text"])
            .into_iter()
            .map(|piece| ("text", json!(piece)));
        for (key, value) in texts.chain([("signature", entry["signature"].clone())]) {
            let piece = json!({"type": entry["type"], "format": entry["format"], "index": entry["index"], key: value});
            deltas.push(json!({"channel": message["channel"], "reasoning_details": [piece]}));
        }
    }
    deltas.extend(
        pieces(&message["content"])
            .iter()
            .map(|piece| json!({"content": piece})),
    );
    // The calls' arguments are interleaved, which `index` is there to allow.
    let mut arguments = Vec::new();
    for (index, call) in list(&message["tool_calls"]) {
        let function = json!({"name": call["function"]["name"], "arguments": ""});
        deltas.push(json!({"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]}));
        let numbered = pieces(&call["function"]["arguments"])
            .into_iter()
            .enumerate();
        arguments.extend(numbered.map(|(n, piece)| (n, index, piece)));
    }
    arguments.sort();
    deltas.extend(arguments.iter().map(|(_, index, piece)| json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})));
    let chunk = |delta, reason: &Value| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
    let mut events: Vec<_> = deltas
        .into_iter()
        .map(|delta| chunk(delta, &Value::Null))
        .collect();
    events.push(chunk(json!({}), &choice["finish_reason"]));
    events.push(json!({"choices": [], "usage": {"total_tokens": 9}}));
    events
}

fn responses(reply: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let mut events = vec![
        json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
    ];
    for (index, item) in list(&reply["output"]) {
        let mut added = item.clone();
        let (name, whole) = match item["type"].as_str().unwrap() {
            "function_call" => (
                "response.function_call_arguments.delta",
                std::mem::replace(&mut added["arguments"], json!("")),
            ),
            "message" => (
                "response.output_text.delta",
                added["content"].take()[0]["text"].take(),
            ),
            _ => (
                "response.reasoning_text.delta",
                added["encrypted_content"].take(),
            ),
        };
        events.push(
            json!({"type": "response.output_item.added", "output_index": index, "item": added}),
        );
        events.extend(
            pieces(&whole)
                .iter()
                .map(|piece| json!({"type": name, "output_index": index, "delta": piece})),
        );
        events.push(
            json!({"type": "response.output_item.done", "output_index": index, "item": item}),
        );
    }
    events.push(json!({"type": format!("response.{}", reply["status"].as_str().unwrap()), "response": reply}));
    events
}

fn anthropic(reply: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": []}}),
        json!({"type": "ping"}),
    ];
    for (index, block) in list(&reply["content"]) {
        let mut start = block.clone();
        let mut deltas = Vec::new();
        for (field, name, key, empty) in [
            ("text", "text_delta", "text", json!("")),
            ("thinking", "thinking_delta", "thinking", json!("")),
            ("signature", "signature_delta", "signature", json!("")),
            ("input", "input_json_delta", "partial_json", json!({})),
        ] {
            if let Some(whole) = block.get(field) {
                start[field] = empty;
                deltas.extend(
                    pieces(whole)
                        .iter()
                        .map(|piece| json!({"type": name, key: piece})),
                );
            }
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn gemini(candidate: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let mut parts = Vec::new();
    for (_, part) in list(&candidate["content"]["parts"]) {
        let Some(text) = part.get("text") else {
            parts.push(part.clone());
            continue;
        };
        for piece in pieces(text) {
            let mut part = part.clone();
            part["text"] = piece.into();
            parts.push(part);
        }
    }
    parts.push(json!({"text": ""}));
    let mut events: Vec<_> = parts
        .iter()
        .map(|part| json!({"candidates": [{"content": {"role": "model", "parts": [part]}}]}))
        .collect();
    events.last_mut().unwrap()["candidates"][0]["finishReason"] = candidate["finishReason"].clone();
    events
}

fn bedrock(reply: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let mut events = vec![json!({"messageStart": {"role": "assistant"}})];
    for (index, block) in list(&reply["output"]["message"]["content"]) {
        let deltas: Vec<_> = if let Some(call) = block.get("toolUse") {
            let start = json!({"toolUse": {"toolUseId": call["toolUseId"], "name": call["name"]}});
            events.push(json!({"contentBlockStart": {"contentBlockIndex": index, "start": start}}));
            pieces(&call["input"])
                .iter()
                .map(|piece| json!({"toolUse": {"input": piece}}))
                .collect()
        } else if let Some(thought) = block.pointer("/reasoningContent/reasoningText") {
            let texts = pieces(&thought["text"])
                .into_iter()
                .map(|piece| json!({"text": piece}));
            let all = texts.chain([json!({"signature": thought["signature"]})]);
            all.map(|delta| json!({"reasoningContent": delta}))
                .collect()
        } else {
            pieces(&block["text"])
                .iter()
                .map(|piece| json!({"text": piece}))
                .collect()
        };
        events.extend(deltas.iter().map(
            |delta| json!({"contentBlockDelta": {"contentBlockIndex": index, "delta": delta}}),
        ));
        events.push(json!({"contentBlockStop": {"contentBlockIndex": index}}));
    }
    events.push(json!({"messageStop": {"stopReason": reply["stopReason"]}}));
    events.push(json!({"metadata": {"usage": {"totalTokens": 9}}}));
    events
}

fn ollama(reply: &Value, pieces: Pieces<'_>) -> Vec<Value> {
    let message = &reply["message"];
    let mut parts = Vec::new();
    for field in ["thinking", "content"] {
        parts.extend(
            pieces(&message[field])
                .iter()
                .map(|piece| json!({"role": "assistant", field: piece})),
        );
    }
    parts.extend(
        list(&message["tool_calls"])
            .map(|(_, call)| json!({"role": "assistant", "content": "", "tool_calls": [call]})),
    );
    let mut events: Vec<_> = parts
        .iter()
        .map(|part| json!({"message": part, "done": false}))
        .collect();
    events.push(json!({"message": {"role": "assistant", "content": ""}, "done": true, "done_reason": reply["done_reason"]}));
    events
}

/// The body of the HTTP response that carries `events`.
pub(crate) fn body(provider: Provider, events: &[Value]) -> Vec<u8> {
    let frame = |event: &Value| match api(provider) {
        Api::Chat | Api::Xml => format!("data: {event}\n\n").into_bytes(),
        Api::Gemini => format!("data: {event}\r\n\r\n").into_bytes(),
        Api::Responses | Api::Anthropic => format!(
            "event: {}\ndata: {event}\n\n",
            event["type"].as_str().unwrap()
        )
        .into_bytes(),
        Api::Ollama | Api::Mcp => format!("{event}\n").into_bytes(),
        Api::Bedrock => {
            let (name, payload) = event.as_object().unwrap().iter().next().unwrap();
            aws_frame(
                &[(":message-type", "event"), (":event-type", name)],
                payload,
            )
        }
    };
    let mut body: Vec<u8> = events.iter().flat_map(frame).collect();
    if matches!(api(provider), Api::Chat | Api::Xml) {
        body.extend(b"data: [DONE]\n\n");
    }
    body
}

pub(crate) fn aws_frame(headers: &[(&str, &str)], payload: impl ToString) -> Vec<u8> {
    let mut head = Vec::new();
    for (name, value) in headers {
        let length = (value.len() as u16).to_be_bytes();
        head.extend(
            [
                &[name.len() as u8],
                name.as_bytes(),
                &[7],
                &length,
                value.as_bytes(),
            ]
            .concat(),
        );
    }
    let payload = payload.to_string();
    let lengths = [16 + head.len() + payload.len(), head.len()];
    let mut frame = lengths.map(|length| (length as u32).to_be_bytes()).concat();
    frame.extend(crc32(&frame).to_be_bytes());
    frame.extend(head.into_iter().chain(payload.bytes()));
    frame.extend(crc32(&frame).to_be_bytes());
    frame
}

/// One of the SDK checks has AWS's own decoder read these frames.
fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = u32::MAX;
    for bit in bytes
        .iter()
        .flat_map(|byte| (0..8).map(move |n| u32::from(byte >> n & 1)))
    {
        crc = if crc & 1 == bit {
            crc >> 1
        } else {
            crc >> 1 ^ 0xEDB8_8320
        };
    }
    !crc
}
