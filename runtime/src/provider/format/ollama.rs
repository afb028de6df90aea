//! Ollama's native chat API.

use serde_json::{Value, json};

use super::chat::{Chat, read_calls};
use super::json::{Object, accumulate, fields, non_empty, present};
use super::{Answer, Assembler, Export, Format, Turn};
use crate::provider::{ReplyError, ReplyErrorKind};

const IMAGES: &[&str] = &["image/png", "image/jpeg", "image/webp"];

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
            Some(rules) => format!("{}\n{rules}", tool.description()),
            None => tool.description().into(),
        };
        let function =
            json!({"name": tool.name(), "description": description, "parameters": schema});
        json!({"type": "function", "function": function})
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
        turn.reply.calls = read_calls(message)?;
        turn.messages.push(message.clone());
        turn.stopped_by(
            &body["done_reason"],
            &[(ReplyErrorKind::CutOff, &["length"])],
        )
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let message = |answer: &Answer<'_>| {
            let content = answer.content(IMAGES);
            let images = content.images.iter().map(|image| image.to_base64().into());
            present([
                ("role", Some("tool".into())),
                ("tool_name", Some(answer.call.name().into())),
                ("tool_call_id", answer.call.wire_id.clone()),
                ("content", Some(content.text.into())),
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
