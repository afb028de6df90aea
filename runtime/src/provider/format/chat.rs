//! OpenAI Chat Completions, and the many servers that imitate it.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::answer::{COMMON_IMAGES, data_url};
use super::json::{Object, accumulate, fields, first_alternative, items, non_empty, present};
use super::{Answer, Assembler, Export, Format, Turn};
use crate::Image;
use crate::provider::conversation::{MAX_CALLS, too_many_calls};
use crate::provider::{ReplyError, ReplyErrorKind, ToolCall};

pub(in crate::provider) struct Chat;

impl Format for Chat {
    fn definition(
        &self,
        Export {
            tool,
            schema,
            strict,
        }: Export<'_>,
    ) -> Value {
        json!({"type": "function", "function": {
            "name": tool.name(),
            "description": tool.description(),
            "parameters": schema,
            "strict": strict,
        }})
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        let system = system.map(|text| json!({"role": "system", "content": text}));
        let messages = system.into_iter().chain(messages.iter().cloned()).collect();
        present([("messages", Some(messages)), ("tools", non_empty(tools))])
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let choice = first_alternative(&body["choices"]);
        let is_bare_message = body["role"] == "assistant" && body["type"] != "message";
        let message = if is_bare_message {
            body
        } else {
            &choice["message"]
        };
        if !message.is_object() {
            return Err(ReplyError::missing("choices[0].message", body));
        }
        let mut turn = Turn::default();
        turn.say(&message["content"]);
        items(&message["content"])
            .iter()
            .for_each(|part| turn.say(&part["text"]));
        turn.say(&message["refusal"]);
        turn.reply.calls = read_calls(message)?;
        if !turn.reply.text.is_empty() || !turn.reply.calls.is_empty() {
            turn.messages.push(message.clone());
        }
        turn.stopped_by(
            &choice["finish_reason"],
            &[
                (ReplyErrorKind::CutOff, &["length", "model_length", "abort"]),
                (ReplyErrorKind::Blocked, &["content_filter"]),
                (ReplyErrorKind::Provider, &["error"]),
            ],
        )
    }

    fn record_ids(&self, turn: &mut Turn) {
        let sent = turn
            .messages
            .first_mut()
            .and_then(|message| message.get_mut("tool_calls"));
        let sent = sent.and_then(Value::as_array_mut).into_iter().flatten();
        for (sent, call) in sent.zip(&turn.reply.calls) {
            if sent.get("name").is_some() && sent.get("function").is_none() {
                let function = json!({"name": call.name(), "arguments": call.arguments()});
                *sent = json!({"type": "function", "function": function});
            }
            sent["id"] = call.id().into();
        }
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let (mut messages, mut attachments) = (Vec::new(), Vec::new());
        for answer in answers {
            let (id, name) = (answer.call.id(), answer.call.name());
            let mut content = answer.content(COMMON_IMAGES);
            if !content.images.is_empty() {
                content
                    .text
                    .to_mut()
                    .push_str("\n[The images of this result are in the next user message.]");
                attachments.push(text_part(&format!("Images from call {id} of {name}:")));
                attachments.extend(content.images.into_iter().map(image_part));
            }
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": content.text}));
        }
        // A tool message holds only text, and nothing may come between a turn's tool messages.
        messages
            .extend(non_empty(attachments).map(|parts| json!({"role": "user", "content": parts})));
        messages
    }
}

pub(super) fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub(super) fn image_part(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": data_url(image)}})
}

/// The calls of a Chat-style message. An id that an earlier call has used counts as missing.
pub(super) fn read_calls(message: &Value) -> Result<Vec<ToolCall>, ReplyError> {
    let sent = &message["tool_calls"];
    if !(sent.is_null()
        || sent
            .as_array()
            .is_some_and(|calls| calls.iter().all(Value::is_object)))
    {
        return Err(ReplyError::malformed(format!(
            "`tool_calls` is not a list of objects: {sent}"
        )));
    }
    let mut ids = HashSet::new();
    let calls = items(sent).iter().map(|call| {
        let id = if ids.insert(&call["id"]) {
            &call["id"]
        } else {
            &Value::Null
        };
        let function = ["function", "custom"]
            .iter()
            .find_map(|key| call.get(key))
            .unwrap_or(call);
        let arguments = function.get("arguments").unwrap_or(&function["input"]);
        ToolCall::from_wire(id, &function["name"], arguments)
    });
    Ok(calls.collect())
}

/// Servers write a field that they have nothing for as null, as `""`, or not at all.
fn filled(field: &Value) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

#[derive(Default)]
pub(super) struct Chunks {
    message: Object,
    /// Each call with the `index` that its deltas carry.
    calls: Vec<(u64, Object)>,
    /// Where in `calls` the deltas with each `index` go now.
    open: HashMap<u64, usize>,
    finish_reason: Option<Value>,
}

impl Chunks {
    fn push_call(&mut self, delta: &Value) -> Result<(), ReplyError> {
        let index = delta["index"].as_u64().unwrap_or(0);
        let (id, name) = (filled(&delta["id"]), filled(&delta["function"]["name"]));
        // Some servers number no call, or every call 0. A name then starts another call if it
        // has a new id, or is a new name that follows arguments.
        let continues = |at: &usize| {
            let call = &self.calls[*at].1;
            let function = call.get("function").unwrap_or(&Value::Null);
            let differs = |known: Option<&str>, new: Option<&str>| {
                known.zip(new).is_some_and(|(known, new)| known != new)
            };
            let new_id = differs(call.get("id").and_then(filled), id);
            let new_name = differs(filled(&function["name"]), name)
                && filled(&function["arguments"]).is_some();
            name.is_none() || !(new_id || new_name)
        };
        let at = self
            .open
            .get(&index)
            .copied()
            .filter(continues)
            .unwrap_or(self.calls.len());
        if at == MAX_CALLS {
            return Err(too_many_calls());
        }
        if at == self.calls.len() {
            self.calls
                .push((index, fields(&json!({"id": null, "type": "function"}))));
            self.open.insert(index, at);
        }
        let call = &mut self.calls[at].1;
        let mut delta = fields(delta);
        delta.shift_remove("index");
        // Others repeat the name in every delta.
        if call
            .get("function")
            .is_some_and(|function| function["name"].as_str() == name)
            && let Some(Value::Object(function)) = delta.get_mut("function")
        {
            function.shift_remove("name");
        }
        accumulate(call, delta);
        Ok(())
    }
}

impl Assembler for Chunks {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        let choice = first_alternative(&event["choices"]);
        let mut delta = fields(&choice["delta"]);
        for call in items(&delta.shift_remove("tool_calls").unwrap_or_default()) {
            self.push_call(call)?;
        }
        text.extend(
            ["content", "refusal"]
                .iter()
                .filter_map(|key| delta.get(*key)?.as_str()),
        );
        accumulate(&mut self.message, delta);
        if filled(&choice["finish_reason"]).is_some() {
            self.finish_reason = Some(choice["finish_reason"].clone());
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        let Self {
            mut message,
            mut calls,
            finish_reason,
            ..
        } = std::mem::take(self);
        message.insert("role".into(), "assistant".into());
        calls.sort_by_key(|(index, _)| *index);
        if !calls.is_empty() {
            message.insert(
                "tool_calls".into(),
                calls.into_iter().map(|(_, call)| call).collect(),
            );
        }
        Some(json!({"choices": [{"message": message, "finish_reason": finish_reason?}]}))
    }
}
