//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answer::COMMON_IMAGES;
use super::json::{Object, accumulate, fields, index, non_empty, parse_streamed_input, present};
use super::{Answer, Assembler, Export, Format, Turn};
use crate::provider::{ReplyError, ReplyErrorKind};

pub(in crate::provider) struct Anthropic;

impl Format for Anthropic {
    fn definition(
        &self,
        Export {
            tool,
            schema,
            strict,
        }: Export<'_>,
    ) -> Value {
        present([
            ("name", Some(tool.name().into())),
            ("description", Some(tool.description().into())),
            ("input_schema", Some(schema)),
            ("strict", strict.then_some(true.into())),
        ])
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        present([
            ("system", system.map(Value::from)),
            ("messages", Some(messages.into())),
            ("tools", non_empty(tools)),
        ])
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let mut content = (body["content"].as_array().cloned())
            .ok_or_else(|| ReplyError::missing("content", body))?;
        let mut turn = Turn::default();
        for block in &mut content {
            if block["type"] == "tool_use" {
                turn.call_with_id(&block["id"], &block["name"], &block["input"])?;
            } else if block["type"] == "text" {
                turn.say(&block["text"]);
            }
            parse_streamed_input(block);
        }
        // The API can send an empty text block or an empty turn, but refuses both in a history.
        content.retain(|block| block["type"] != "text" || block["text"] != "");
        turn.messages.extend(
            non_empty(content).map(|blocks| json!({"role": "assistant", "content": blocks})),
        );
        turn.reply.paused = body["stop_reason"] == "pause_turn";
        turn.stopped_by(
            &body["stop_reason"],
            &[
                (
                    ReplyErrorKind::CutOff,
                    &["max_tokens", "model_context_window_exceeded"],
                ),
                (ReplyErrorKind::Blocked, &["refusal"]),
            ],
        )
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let block = |answer: &Answer<'_>| {
            let content = answer.content(COMMON_IMAGES);
            let content: Value = if content.images.is_empty() {
                content.text.into()
            } else {
                let images = content.images.iter().map(|image| {
                    let source = json!({"type": "base64", "media_type": image.media_type(), "data": image.to_base64()});
                    json!({"type": "image", "source": source})
                });
                [json!({"type": "text", "text": content.text})]
                    .into_iter()
                    .chain(images)
                    .collect()
            };
            present([
                ("type", Some("tool_result".into())),
                ("tool_use_id", Some(answer.call.id().into())),
                ("content", Some(content)),
                ("is_error", answer.result.is_error().then_some(true.into())),
            ])
        };
        vec![json!({"role": "user", "content": Value::from_iter(answers.iter().map(block))})]
    }
}

#[derive(Default)]
struct Events {
    blocks: BTreeMap<u64, Object>,
    stop_reason: Option<Value>,
}

impl Assembler for Events {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        match event["type"].as_str().unwrap_or_default() {
            "content_block_start" => {
                text.extend(event["content_block"]["text"].as_str());
                self.blocks
                    .insert(index(&event, "index")?, fields(&event["content_block"]));
            }
            "content_block_delta" => {
                let at = index(&event, "index")?;
                let block = (self.blocks.get_mut(&at)).ok_or_else(|| {
                    ReplyError::malformed(format!("block {at} has a delta but no start"))
                })?;
                let delta = &event["delta"];
                text.extend(delta["text"].as_str());
                let mut delta = fields(&match delta["type"].as_str() {
                    // If the fragments add up to nothing, the start event's `input` stands.
                    Some("input_json_delta") if delta["partial_json"] == "" => json!({}),
                    Some("input_json_delta") => json!({"input": delta["partial_json"]}),
                    Some("citations_delta") => json!({"citations": [delta["citation"]]}),
                    _ => delta.clone(),
                });
                delta.shift_remove("type");
                accumulate(block, delta);
            }
            "message_delta" if event["delta"]["stop_reason"].is_string() => {
                self.stop_reason = Some(event["delta"]["stop_reason"].clone());
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        let content: Value = std::mem::take(&mut self.blocks).into_values().collect();
        Some(json!({"content": content, "stop_reason": self.stop_reason.take()?}))
    }
}
