//! OpenAI Chat Completions, and the many servers that imitate it.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::answer::data_url;
use super::calls::{ArgumentsForm, CallRules, MissingId, is_word};
use super::images::ImageRules;
use super::json::{
    Object, accumulate, fields, filled, first_alternative, items, items_mut, non_empty, present,
    text_part,
};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn};
use crate::Image;
use crate::provider::conversation::{MAX_CALLS, too_many_calls};
use crate::provider::{ReplyError, ReplyErrorKind};
use crate::tool::MAX_NAME_LEN;

pub(super) const CALLS: CallRules = CallRules {
    find: |message| items_mut(message, "tool_calls").collect(),
    id_key: "id",
    missing_id: MissingId::Invent,
    // OpenAI takes 40 characters, but other servers make longer ids, and some keep state in them.
    takes_id: |_| true,
    takes_name: |name| is_word(name, MAX_NAME_LEN, ""),
    function_keys: &["function", "custom"],
    arguments_key: "arguments",
    arguments: ArgumentsForm::Text,
};

pub(super) const IMAGES: ImageRules = ImageRules {
    media_types: &["image/png", "image/jpeg", "image/webp", "image/gif"],
    max_side_pixels: u32::MAX,
    max_bytes: 20_000_000,
    // Azure's limit, which is lower than OpenAI's own.
    max_count: 50,
    max_total_bytes: 40_000_000,
    replace: |message, budget| {
        budget.replace_parts(message, |part| part["type"] == "image_url", text_part)
    },
};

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
            "description": super::description(tool),
            "parameters": schema,
            "strict": strict,
        }})
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "messages",
            stream: StreamForm::Events,
            calls: Some(CALLS),
            images: Some(IMAGES),
        }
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
        let mut message = assistant_message(message)?;
        for call in items_mut(&mut message, "tool_calls") {
            if filled(&call["type"]).is_none() {
                call["type"] = "function".into();
            }
        }
        let mut turn = Turn::default();
        turn.reply.text.extend(visible_text(&message));
        if !turn.reply.text.is_empty() || message["tool_calls"].is_array() {
            turn.messages.push(message);
        }
        // Compatible servers invent harmless reasons, so an unknown one is a normal end.
        turn.stopped_by(&choice["finish_reason"], |reason| match reason {
            "length" | "model_length" | "abort" | "aborted" => Some(ReplyErrorKind::CutOff),
            "content_filter" => Some(ReplyErrorKind::Blocked),
            "error" | "insufficient_system_resource" => Some(ReplyErrorKind::Provider),
            _ => None,
        })
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let mut messages = Vec::new();
        let mut attachments = Vec::new();
        for answer in answers {
            let id = answer.call.id();
            let name = answer.call.name();
            let mut text = answer.text();
            if answer.images().next().is_some() {
                text += "\n[The images of this result are in the next user message.]";
                attachments.push(text_part(&format!("Images from call {id} of {name}:")));
                attachments.extend(answer.images().map(image_part));
            }
            messages.push(json!({"role": "tool", "tool_call_id": id, "content": text}));
        }
        // A tool message holds only text, and nothing may come between a turn's tool messages.
        messages
            .extend(non_empty(attachments).map(|parts| json!({"role": "user", "content": parts})));
        messages
    }
}

pub(super) fn image_part(image: &Image) -> Value {
    json!({"type": "image_url", "image_url": {"url": data_url(image)}})
}

/// The words of a message or a delta, without its reasoning.
fn visible_text(message: &Value) -> impl Iterator<Item = &str> {
    let parts = items(&message["content"]).iter().map(|part| &part["text"]);
    let all = parts.chain([&message["content"], &message["refusal"]]);
    all.filter_map(Value::as_str)
}

/// A Chat-style message, which is an object, in the shape that a history must have.
pub(super) fn assistant_message(sent: &Value) -> Result<Value, ReplyError> {
    let mut message = fields(sent);
    message.insert("role".into(), "assistant".into());
    match &sent["tool_calls"] {
        Value::Null => {}
        // OpenAI refuses an empty list, which other servers send.
        Value::Array(calls) if calls.is_empty() => drop(message.shift_remove("tool_calls")),
        Value::Array(calls) if calls.iter().all(Value::is_object) => {}
        other => {
            let detail = format!("`tool_calls` is not a list of objects: {other}");
            return Err(ReplyError::malformed(detail));
        }
    }
    let mut message = Value::from(message);
    for call in items_mut(&mut message, "tool_calls") {
        // Some servers leave out the `function` around the name and the arguments.
        if !CALLS.function_keys.iter().any(|key| call[key].is_object()) {
            *call = json!({"id": call["id"], "function": {
                "name": call["name"],
                "arguments": call.get("arguments").unwrap_or(&call["input"]),
            }});
        }
    }
    Ok(message)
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
        let id = filled(&delta["id"]);
        let name = filled(&delta["function"]["name"]);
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
            self.calls.push((index, Object::new()));
            self.open.insert(index, at);
        }
        let mut delta = fields(delta);
        delta.shift_remove("index");
        accumulate(&mut self.calls[at].1, delta);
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
        text.extend(visible_text(&choice["delta"]));
        accumulate(&mut self.message, delta);
        if filled(&choice["finish_reason"]).is_some() {
            self.finish_reason = Some(choice["finish_reason"].clone());
        }
        Ok(())
    }

    /// Some servers give no reason before it.
    fn done(&mut self) {
        if !self.message.is_empty() || !self.calls.is_empty() {
            self.finish_reason.get_or_insert_default();
        }
    }

    fn finish(&mut self) -> Option<Value> {
        let Self {
            mut message,
            mut calls,
            finish_reason,
            ..
        } = std::mem::take(self);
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
