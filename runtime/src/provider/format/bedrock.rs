//! Amazon Bedrock Converse.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::calls::{CallRules, is_word, parse_streamed_input};
use super::images::ImageRules;
use super::json::{
    Object, accumulate, fields, index, is_blank, items, items_mut, non_empty, present,
};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn, anthropic, chat};
use crate::provider::{ReplyError, ReplyErrorKind};

const RULES: Rules = Rules {
    history_key: "messages",
    stream: StreamForm::Events,
    calls: Some(CallRules {
        find: |message| {
            let calls = items_mut(message, "content").filter_map(|block| block.get_mut("toolUse"));
            calls
                .filter(|call| call["type"] != "server_tool_use")
                .collect()
        },
        id_key: "toolUseId",
        takes_id: |id| is_word(id, 64, ".:"),
        takes_name: chat::CALLS.takes_name,
        ..anthropic::CALLS
    }),
    images: Some(ImageRules {
        max_total_bytes: 16_000_000,
        replace: |message, budget| {
            budget.replace_parts(
                message,
                |part| part["image"].is_object(),
                |text| json!({"text": text}),
            );
        },
        ..anthropic::IMAGES
    }),
};

pub(in crate::provider) struct Bedrock;

impl Format for Bedrock {
    fn definition(&self, Export { tool, schema, .. }: Export<'_>) -> Value {
        let description = Some(super::description(tool)).filter(|text| !text.is_empty());
        json!({"toolSpec": present([
            ("name", Some(tool.name().into())),
            ("description", description.map(Value::from)),
            ("inputSchema", Some(json!({"json": schema}))),
        ])})
    }

    fn rules(&self) -> &'static Rules {
        &RULES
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
        let mut message = body["output"]["message"].clone();
        let Some(Value::Array(content)) = message.get_mut("content") else {
            return Err(ReplyError::missing("output.message.content", body));
        };
        let mut turn = Turn::default();
        for block in content.iter_mut() {
            turn.say(&block["text"]);
            for cited in items(&block["citationsContent"]["content"]) {
                turn.say(&cited["text"]);
            }
            if block["toolUse"]["type"] == "server_tool_use" {
                parse_streamed_input(&mut block["toolUse"]);
            }
        }
        // Models can send a blank text block, or a turn that is empty or only thinks, but the API
        // rejects them in a history.
        content.retain(|block| !is_blank(&block["text"]));
        if content
            .iter()
            .any(|block| block["reasoningContent"].is_null())
        {
            message["role"] = "assistant".into();
            turn.messages.push(message);
        }
        turn.stopped_by(&body["stopReason"], |reason| match reason {
            "max_tokens" | "model_context_window_exceeded" => Some(ReplyErrorKind::CutOff),
            "malformed_tool_use" | "malformed_model_output" => Some(ReplyErrorKind::Malformed),
            "guardrail_intervened" | "content_filtered" => Some(ReplyErrorKind::Blocked),
            _ => None,
        })
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let block = |answer: &Answer<'_>| {
            let words = match answer.json().filter(Value::is_object) {
                Some(object) => json!({"json": object}),
                None => json!({"text": answer.text()}),
            };
            let images = answer.images().map(|image| {
                let format = image.media_type().trim_start_matches("image/");
                json!({"image": {"format": format, "source": {"bytes": image.to_base64()}}})
            });
            json!({"toolResult": present([
                ("toolUseId", Some(answer.call.id().into())),
                ("content", Some([words].into_iter().chain(images).collect())),
                // Not every model takes a status, so it is left out on success.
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
                        self.add(event, &json!({"toolUse": {"input": {}}}))?;
                    }
                }
                "contentBlockDelta"
                    if reasoning["text"].is_string() || reasoning["signature"].is_string() =>
                {
                    // A block needs its text even if only a signature came.
                    for piece in [&json!({"text": ""}), reasoning] {
                        self.add(
                            event,
                            &json!({"reasoningContent": {"reasoningText": piece}}),
                        )?;
                    }
                }
                "contentBlockDelta" if delta["citation"].is_object() => {
                    self.add(event, &json!({"citations": [delta["citation"]]}))?;
                }
                "contentBlockDelta" => {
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
        // A block holds one kind of content, so text with citations is a kind of its own.
        let whole = |block: Object| match block.get("citations") {
            Some(citations) => {
                let text = block
                    .get("text")
                    .and_then(Value::as_str)
                    .unwrap_or_default();
                json!({"citationsContent": {"content": [{"text": text}], "citations": citations}})
            }
            None => block.into(),
        };
        let content: Value = blocks
            .filter(|block| !block.is_empty())
            .map(whole)
            .collect();
        Some(
            json!({"output": {"message": {"content": content}}, "stopReason": self.stop_reason.take()?}),
        )
    }
}
