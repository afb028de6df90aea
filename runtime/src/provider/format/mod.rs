//! The message formats, one module for each API.

mod answer;
pub(super) mod anthropic;
pub(super) mod bedrock;
pub(super) mod chat;
pub(super) mod gemini;
mod json;
pub(crate) mod mcp;
pub(super) mod ollama;
pub(super) mod responses;
pub(super) mod xml;

pub(super) use answer::Answer;

use serde_json::{Value, json};

use super::reply::parse_json;
use super::{Reply, ReplyError, ReplyErrorKind, ToolCall};
use crate::Tool;

/// One API's shapes for definitions, requests, replies and results.
pub(super) trait Format: Sync {
    fn definition(&self, export: Export<'_>) -> Value;

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value;

    fn push_user(&self, messages: &mut Vec<Value>, text: &str) {
        messages.push(json!({"role": "user", "content": text}));
    }

    /// The body that a reply given as a string stands for.
    fn body_from_text(&self, text: &str) -> Result<Value, ReplyError> {
        parse_json(text.as_bytes())
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError>;

    /// Writes invented ids into the turn, for an API that pairs calls and results by id alone.
    fn record_ids(&self, _turn: &mut Turn) {}

    fn assembler(&self) -> Box<dyn Assembler>;

    /// The messages that answer a turn's calls, of which there is at least one.
    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value>;
}

/// Gathers a stream's events into the body that the reply would have had unstreamed.
pub(super) trait Assembler: Send + Sync {
    /// Takes one event, and appends any words for the user to `text`.
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError>;

    /// The body, or `None` if the event that ends a reply has not come.
    fn finish(&mut self) -> Option<Value>;
}

/// A tool, with its input schema rewritten for the dialect.
pub(super) struct Export<'a> {
    pub tool: &'a Tool,
    pub schema: Value,
    pub strict: bool,
}

/// A reply, and the messages that replay it.
#[derive(Default)]
pub(super) struct Turn {
    pub reply: Reply,
    pub messages: Vec<Value>,
}

impl Turn {
    fn say(&mut self, text: &Value) {
        self.reply.text.push_str(text.as_str().unwrap_or_default());
    }

    /// Adds a call in an API whose results cannot do without the call's id.
    fn call_with_id(
        &mut self,
        id: &Value,
        name: &Value,
        arguments: &Value,
    ) -> Result<(), ReplyError> {
        if id.as_str().is_none_or(str::is_empty) {
            return Err(ReplyError::malformed(format!(
                "the call of {name} has no id"
            )));
        }
        self.reply
            .calls
            .push(ToolCall::from_wire(id, name, arguments));
        Ok(())
    }

    /// The turn, unless the model stopped for one of the listed reasons. An unknown reason is
    /// taken as a normal end, since the APIs keep adding them.
    fn stopped_by(
        self,
        reason: &Value,
        failures: &[(ReplyErrorKind, &[&str])],
    ) -> Result<Self, ReplyError> {
        let name = reason.as_str().unwrap_or_default();
        match failures.iter().find(|(_, names)| names.contains(&name)) {
            Some((kind, _)) => Err(ReplyError::new(*kind, format!("it ended with {reason}"))
                .with_partial_text(self.reply.text)),
            None => Ok(self),
        }
    }
}
