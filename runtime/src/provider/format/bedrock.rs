//! Amazon Bedrock Converse.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answer::COMMON_IMAGES;
use super::json::{Object, accumulate, fields, index, non_empty, parse_streamed_input, present};
use super::{Answer, Assembler, Export, Format, Turn};
use crate::provider::{ReplyError, ReplyErrorKind};

pub(in crate::provider) struct Bedrock;

impl Format for Bedrock {
    fn definition(&self, Export { tool, schema, .. }: Export<'_>) -> Value {
        let description = Some(tool.description()).filter(|text| !text.is_empty());
        json!({"toolSpec": present([
            ("name", Some(tool.name().into())),
            ("description", description.map(Value::from)),
            ("inputSchema", Some(json!({"json": schema}))),
        ])})
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        present([
            ("system", system.map(|text| json!([{"text": text}]))),
            ("messages", Some(messages.into())),
            (
                "toolConfig",
                non_empty(tools).map(|tools| json!({"tools": tools})),
            ),
        ])
    }

    /// Roles must alternate, so text that follows a user message joins it.
    fn push_user(&self, messages: &mut Vec<Value>, text: &str) {
        let last = messages
            .last_mut()
            .filter(|message| message["role"] == "user");
        match last.and_then(|message| message["content"].as_array_mut()) {
            Some(content) => content.push(json!({"text": text})),
            None => messages.push(json!({"role": "user", "content": [{"text": text}]})),
        }
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let Some(mut content) = body["output"]["message"]["content"].as_array().cloned() else {
            // An error's body has no envelope.
            return Err(
                match body["message"].is_string() || body["Message"].is_string() {
                    true => ReplyError::provider(body),
                    false => ReplyError::missing("output.message.content", body),
                },
            );
        };
        let mut turn = Turn::default();
        for block in &mut content {
            turn.say(&block["text"]);
            if let Some(call) = block.get_mut("toolUse") {
                if call["type"] != "server_tool_use" {
                    turn.call_with_id(&call["toolUseId"], &call["name"], &call["input"])?;
                }
                parse_streamed_input(call);
            }
        }
        // Models can send a blank text block or an empty turn, but the API refuses both back.
        content.retain(|block| {
            block["text"]
                .as_str()
                .is_none_or(|text| !text.trim().is_empty())
        });
        if !content.is_empty() {
            let mut message = body["output"]["message"].clone();
            message["role"] = "assistant".into();
            message["content"] = content.into();
            turn.messages.push(message);
        }
        turn.stopped_by(
            &body["stopReason"],
            &[
                (
                    ReplyErrorKind::CutOff,
                    &["max_tokens", "model_context_window_exceeded"],
                ),
                (
                    ReplyErrorKind::Malformed,
                    &["malformed_tool_use", "malformed_model_output"],
                ),
                (
                    ReplyErrorKind::Blocked,
                    &["guardrail_intervened", "content_filtered"],
                ),
            ],
        )
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let block = |answer: &Answer<'_>| {
            let content = answer.content(COMMON_IMAGES);
            let words = match answer.json(&content).filter(Value::is_object) {
                Some(object) => json!({"json": object}),
                None => json!({"text": content.text}),
            };
            let images = content.images.iter().map(|image| {
                let format = image.media_type().trim_start_matches("image/");
                json!({"image": {"format": format, "source": {"bytes": image.to_base64()}}})
            });
            json!({"toolResult": present([
                ("toolUseId", Some(answer.call.id().into())),
                ("content", Some([words].into_iter().chain(images).collect())),
                // Not every model takes a status, so success goes without saying.
                ("status", answer.result.is_error().then(|| "error".into())),
            ])})
        };
        vec![json!({"role": "user", "content": Value::from_iter(answers.iter().map(block))})]
    }
}

/// Each event is an object with one key, its type: `{"contentBlockDelta": {..}}`.
#[derive(Default)]
struct Events {
    blocks: BTreeMap<u64, Object>,
    stop_reason: Option<Value>,
}

impl Events {
    fn add(&mut self, event: &Value, piece: &Value) -> Result<(), ReplyError> {
        let block = self
            .blocks
            .entry(index(event, "contentBlockIndex")?)
            .or_default();
        accumulate(block, fields(piece));
        Ok(())
    }
}

impl Assembler for Events {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        for (name, event) in event.as_object().into_iter().flatten() {
            let delta = &event["delta"];
            let reasoning = &delta["reasoningContent"];
            match name.as_str() {
                "contentBlockStart" => {
                    self.add(event, &event["start"])?;
                    if event["start"]["toolUse"].is_object() {
                        self.add(event, &json!({"toolUse": {"input": ""}}))?;
                    }
                }
                "contentBlockDelta"
                    if reasoning["text"].is_string() || reasoning["signature"].is_string() =>
                {
                    self.add(
                        event,
                        &json!({"reasoningContent": {"reasoningText": {"text": ""}}}),
                    )?;
                    self.add(
                        event,
                        &json!({"reasoningContent": {"reasoningText": reasoning}}),
                    )?;
                }
                // A block holds one kind of content, and a citation would make it two.
                "contentBlockDelta" if delta["citation"].is_null() => {
                    text.extend(delta["text"].as_str());
                    self.add(event, delta)?;
                }
                "messageStop" => self.stop_reason = Some(event["stopReason"].clone()),
                _ if name.ends_with("Exception") => {
                    return Err(ReplyError::provider(
                        &json!({"message": event["message"], "type": name}),
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        let blocks = std::mem::take(&mut self.blocks).into_values();
        let content: Value = blocks.filter(|block| !block.is_empty()).collect();
        Some(
            json!({"output": {"message": {"content": content}}, "stopReason": self.stop_reason.take()?}),
        )
    }
}
