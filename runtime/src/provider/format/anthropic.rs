//! Anthropic Messages.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answer::text_or_parts;
use super::calls::{ArgumentsForm, CallRules, MissingId, is_word, parse_streamed_input};
use super::images::ImageRules;
use super::json::{
    Object, accumulate, fields, index, is_blank, items_mut, non_empty, present, text_part,
};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn, chat};
use crate::provider::deferred::{self, Deferral};
use crate::provider::{ReplyError, ReplyErrorKind};

pub(super) const CALLS: CallRules = CallRules {
    find: |message| {
        let blocks = items_mut(message, "content");
        blocks.filter(|block| block["type"] == "tool_use").collect()
    },
    id_key: "id",
    missing_id: MissingId::Refuse,
    takes_id: |id| is_word(id, usize::MAX, ""),
    takes_name: |name| is_word(name, 128, ""),
    function_keys: &[],
    arguments_key: "input",
    arguments: ArgumentsForm::Object,
};

pub(super) const IMAGES: ImageRules = ImageRules {
    max_side_pixels: 8000,
    max_bytes: 5_000_000,
    // The API takes more, but then refuses any with a side over 2,000 pixels.
    max_count: 20,
    max_total_bytes: 24_000_000,
    replace: |message, budget| {
        budget.replace_parts(message, |part| part["type"] == "image", text_part)
    },
    ..chat::IMAGES
};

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
            (
                "input_examples",
                non_empty(tool.fitting_examples().cloned().collect()),
            ),
            ("strict", strict.then_some(true.into())),
        ])
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "messages",
            stream: StreamForm::Events,
            calls: Some(CALLS),
            images: Some(IMAGES),
        }
    }

    fn deferral(&self) -> Option<&'static Deferral> {
        Some(&deferred::ANTHROPIC)
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        present([
            ("system", system.map(Value::from)),
            ("messages", Some(messages.into())),
            ("tools", non_empty(tools)),
        ])
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let mut content = body["content"]
            .as_array()
            .cloned()
            .ok_or_else(|| ReplyError::missing("content", body))?;
        let mut turn = Turn::default();
        let mut has_calls = false;
        for block in &mut content {
            match block["type"].as_str() {
                Some("tool_use") => has_calls = true,
                Some("text") => turn.say(&block["text"]),
                _ => parse_streamed_input(block),
            }
        }
        // The API can send a blank text block, or a turn that is empty or only thinks, but refuses
        // them in a history.
        content.retain(|block| block["type"] != "text" || !is_blank(&block["text"]));
        let thinks =
            |block: &Value| block["type"] == "thinking" || block["type"] == "redacted_thinking";
        if !content.iter().all(thinks) {
            turn.messages
                .push(json!({"role": "assistant", "content": content}));
        }
        turn.reply.paused =
            body["stop_reason"] == "pause_turn" || body["stop_reason"] == "compaction";
        turn.stopped_by(&body["stop_reason"], |reason| match reason {
            "end_turn" | "tool_use" | "stop_sequence" | "pause_turn" | "compaction" => None,
            "max_tokens" | "model_context_window_exceeded" | "server_timeout" => {
                Some(ReplyErrorKind::CutOff)
            }
            "schema_enforcement_failed" => Some(ReplyErrorKind::Malformed),
            "refusal" => Some(ReplyErrorKind::Blocked),
            // Anthropic's own tool loop runs no calls after an unknown stop reason, so do the same.
            _ => has_calls.then_some(ReplyErrorKind::Provider),
        })
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let block = |answer: &Answer<'_>| {
            let images = answer.images().map(|image| {
                let source = json!({"type": "base64", "media_type": image.media_type(), "data": image.to_base64()});
                json!({"type": "image", "source": source})
            });
            let content = text_or_parts(&answer.text(), text_part, images);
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
                let block = self.blocks.get_mut(&at).ok_or_else(|| {
                    ReplyError::malformed(format!("block {at} has a delta but no start"))
                })?;
                let delta = &event["delta"];
                text.extend(delta["text"].as_str());
                let mut delta = fields(&match delta["type"].as_str() {
                    // If the fragments add up to nothing, the start event's `input` stands.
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
