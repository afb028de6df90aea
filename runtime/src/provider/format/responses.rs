//! OpenAI Responses.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answer::{data_url, text_or_parts};
use super::calls::{CallRules, MissingId};
use super::images::ImageRules;
use super::json::{Object, accumulate, fields, index, items, non_empty, present};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn, chat};
use crate::provider::deferred::{self, Deferral};
use crate::provider::{ReplyError, ReplyErrorKind};

const RULES: Rules = Rules {
    history_key: "input",
    stream: StreamForm::Events,
    calls: Some(CallRules {
        find: |item| Vec::from_iter(is_call(item).then_some(item)),
        id_key: "call_id",
        missing_id: MissingId::Refuse,
        takes_id: |id| id.len() <= 64,
        function_keys: &[],
        ..chat::CALLS
    }),
    images: Some(ImageRules {
        replace: |item, budget| {
            budget.replace_parts(item, |part| part["type"] == "input_image", text_part)
        },
        ..chat::IMAGES
    }),
};

pub(in crate::provider) struct Responses;

impl Format for Responses {
    fn definition(
        &self,
        Export {
            tool,
            schema,
            strict,
        }: Export<'_>,
    ) -> Value {
        json!({
            "type": "function",
            "name": tool.name(),
            "description": super::description(tool),
            "parameters": schema,
            "strict": strict,
        })
    }

    fn rules(&self) -> &'static Rules {
        &RULES
    }

    fn deferral(&self) -> Option<&'static Deferral> {
        Some(&deferred::RESPONSES)
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        present([
            ("instructions", system.map(Value::from)),
            ("input", Some(messages.into())),
            ("tools", non_empty(tools)),
        ])
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let output = body["output"]
            .as_array()
            .ok_or_else(|| ReplyError::missing("output", body))?;
        let mut turn = Turn::default();
        let mut status = &body["status"];
        for item in output {
            if is_call(item) && item["status"] == "incomplete" {
                status = &item["status"];
            } else if item["type"] == "message" {
                for part in items(&item["content"]) {
                    turn.say(&part["text"]);
                    turn.say(&part["refusal"]);
                }
            }
        }
        // The API refuses a reasoning item that nothing follows.
        let last = output.iter().rposition(|item| item["type"] != "reasoning");
        turn.messages
            .extend_from_slice(&output[..last.map_or(0, |last| last + 1)]);
        let failure = |reason: &str| match reason {
            "max_output_tokens" | "incomplete" | "in_progress" | "queued" | "cancelled" => {
                Some(ReplyErrorKind::CutOff)
            }
            "content_filter" => Some(ReplyErrorKind::Blocked),
            "failed" => Some(ReplyErrorKind::Provider),
            _ => None,
        };
        turn.stopped_by(&body["incomplete_details"]["reason"], failure)?
            .stopped_by(status, failure)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Events>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let item = |answer: &Answer<'_>| {
            let images = answer
                .images()
                .map(|image| json!({"type": "input_image", "image_url": data_url(image)}));
            let output = text_or_parts(&answer.text(), text_part, images);
            json!({"type": "function_call_output", "call_id": answer.call.id(), "output": output})
        };
        answers.iter().map(item).collect()
    }
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call" || deferred::is_search_call(item)
}

fn text_part(text: &str) -> Value {
    json!({"type": "input_text", "text": text})
}

#[derive(Default)]
struct Events {
    items: BTreeMap<u64, Object>,
    response: Option<Object>,
}

impl Events {
    fn item(&mut self, event: &Value) -> Result<&mut Object, ReplyError> {
        Ok(self.items.entry(index(event, "output_index")?).or_default())
    }
}

impl Assembler for Events {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_item.added" | "response.output_item.done" => {
                *self.item(&event)? = fields(&event["item"]);
            }
            "response.function_call_arguments.delta" => {
                accumulate(
                    self.item(&event)?,
                    fields(&json!({"arguments": event["delta"]})),
                );
            }
            "response.function_call_arguments.done" => {
                self.item(&event)?
                    .insert("arguments".into(), event["arguments"].clone());
            }
            "response.output_text.delta" | "response.refusal.delta" => {
                text.extend(event["delta"].as_str());
            }
            "response.completed" | "response.incomplete" | "response.failed" => {
                let mut response = fields(&event["response"]);
                let status = event["type"]
                    .as_str()
                    .and_then(|name| name.strip_prefix("response."));
                response.insert("status".into(), status.into());
                self.response = Some(response);
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        let mut response = self.response.take()?;
        // The last event repeats the items, but some servers leave them out of it.
        if response
            .get("output")
            .is_none_or(|output| items(output).is_empty())
        {
            response.insert(
                "output".into(),
                std::mem::take(&mut self.items).into_values().collect(),
            );
        }
        Some(response.into())
    }
}
