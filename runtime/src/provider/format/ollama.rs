//! Ollama's native chat API.

use serde_json::{Value, json};

use super::calls::{ArgumentsForm, CallRules, MissingId};
use super::chat::{self, Chat, assistant_message};
use super::images::{ImageRules, NOTICE};
use super::json::{Object, accumulate, fields, non_empty, present};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn};
use crate::provider::{ReplyError, ReplyErrorKind};

const CALLS: CallRules = CallRules {
    missing_id: MissingId::Omit,
    takes_name: |_| true,
    arguments: ArgumentsForm::OptionalObject,
    ..chat::CALLS
};

const IMAGES: ImageRules = ImageRules {
    media_types: &["image/png", "image/jpeg", "image/webp"],
    replace: |message, budget| {
        if budget.trim_list(message, "images") {
            let text = message["content"].as_str().unwrap_or_default();
            message["content"] = format!("{text}\n{NOTICE}").into();
        }
    },
    ..chat::IMAGES
};

pub(in crate::provider) struct Ollama;

impl Format for Ollama {
    fn definition(
        &self,
        Export {
            tool, mut schema, ..
        }: Export<'_>,
    ) -> Value {
        // Ollama drops a description on the root, which may hold rules that span parameters.
        let rules = schema
            .as_object_mut()
            .and_then(|root| root.shift_remove("description"));
        let description = match rules.as_ref().and_then(Value::as_str) {
            Some(rules) => format!("{}\n{rules}", super::description(tool)),
            None => super::description(tool),
        };
        let function =
            json!({"name": tool.name(), "description": description, "parameters": schema});
        json!({"type": "function", "function": function})
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "messages",
            stream: StreamForm::JsonLines,
            calls: Some(CALLS),
            images: Some(IMAGES),
        }
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        let mut request = Chat.request(system, messages, tools);
        // Alone among the APIs, Ollama streams unless it is told not to.
        request["stream"] = false.into();
        request
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let message = &body["message"];
        if !message.is_object() {
            return Err(ReplyError::missing("message", body));
        }
        let mut turn = Turn::default();
        turn.say(&message["content"]);
        if body["done"] == false {
            return Err(ReplyError::cut_off("`done` is false").with_partial_text(turn.reply.text));
        }
        turn.messages.push(assistant_message(message)?);
        turn.stopped_by(&body["done_reason"], |reason| {
            (reason == "length").then_some(ReplyErrorKind::CutOff)
        })
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let message = |answer: &Answer<'_>| {
            let images = answer.images().map(|image| image.to_base64().into());
            present([
                ("role", Some("tool".into())),
                ("tool_name", Some(CALLS.replayed_name(answer.call).into())),
                ("tool_call_id", answer.call.wire_id.clone()),
                ("content", Some(answer.text().into())),
                ("images", non_empty(images.collect())),
            ])
        };
        answers.iter().map(message).collect()
    }
}

#[derive(Default)]
struct Chunks {
    message: Object,
    done_reason: Option<Value>,
}

impl Assembler for Chunks {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        text.extend(event["message"]["content"].as_str());
        accumulate(&mut self.message, fields(&event["message"]));
        if event["done"] == true {
            self.done_reason = Some(event["done_reason"].clone());
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        Some(
            json!({"message": self.message, "done": true, "done_reason": self.done_reason.take()?}),
        )
    }
}
