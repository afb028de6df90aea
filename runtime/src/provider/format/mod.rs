//! The message formats, one module for each API.

mod answer;
pub(super) mod anthropic;
pub(super) mod bedrock;
mod calls;
pub(super) mod chat;
pub(super) mod gemini;
mod images;
mod json;
pub(crate) mod mcp;
pub(super) mod ollama;
pub(super) mod responses;
pub(super) mod xml;

pub(super) use answer::Answer;
pub(super) use calls::Ids;

use serde_json::{Value, json};

use self::calls::CallRules;
use self::images::ImageRules;
use super::deferred::Deferral;
use super::reply::parse_body;
use super::{Reply, ReplyError, ReplyErrorKind};
use crate::Tool;

/// One API's shapes for definitions, requests, replies and results.
pub(super) trait Format: Sync {
    fn definition(&self, export: Export<'_>) -> Value;

    /// The default is for plain JSON messages that no model is sent again.
    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "messages",
            stream: StreamForm::JsonLines,
            calls: None,
            images: None,
        }
    }

    fn deferral(&self) -> Option<&'static Deferral> {
        None
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value;

    fn push_user(&self, messages: &mut Vec<Value>, text: &str) {
        messages.push(json!({"role": "user", "content": text}));
    }

    /// The body that a reply given as a string stands for.
    fn body_from_text(&self, text: &str) -> Result<Value, ReplyError> {
        parse_body(text.as_bytes())
    }

    /// The turn in a body. Its calls are left in its messages if [`Rules::calls`] can find them.
    fn read(&self, body: &Value) -> Result<Turn, ReplyError>;

    fn assembler(&self) -> Box<dyn Assembler>;

    /// The messages that answer a turn's calls, of which there is at least one.
    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value>;
}

/// The facts about an API that the code shared by all formats works from.
pub(super) struct Rules {
    /// The field of a request that holds the messages.
    pub history_key: &'static str,
    pub stream: StreamForm,
    pub calls: Option<CallRules>,
    pub images: Option<ImageRules>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum StreamForm {
    /// Server-sent events or AWS frames, so a body that begins with `{` is not a stream.
    Events,
    /// The same, but an event that is given as a string is a piece of the model's text.
    EventsOrText,
    JsonLines,
}

/// Gathers a stream's events into the body that the reply would have had unstreamed.
pub(super) trait Assembler: Send + Sync {
    /// Takes one event, and appends any words for the user to `text`.
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError>;

    /// Takes OpenAI's closing `[DONE]`.
    fn done(&mut self) {}

    /// The body, or `None` if the event that ends a reply has not come.
    fn finish(&mut self) -> Option<Value>;
}

/// A tool, with its input schema rewritten for the dialect.
pub(super) struct Export<'a> {
    pub tool: &'a Tool,
    pub schema: Value,
    pub strict: bool,
}

/// A tool's description, with its examples, for an API that has no place of their own for them.
pub(crate) fn description(tool: &Tool) -> String {
    let mut description = tool.description().to_owned();
    for (index, example) in tool.fitting_examples().enumerate() {
        let gap = if index == 0 { "\n\n" } else { "\n" };
        description += &format!("{gap}Example arguments: {example}");
    }
    description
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

    /// The turn, or an error if `failure` treats the model's stop reason as one.
    fn stopped_by(
        self,
        reason: &Value,
        failure: impl Fn(&str) -> Option<ReplyErrorKind>,
    ) -> Result<Self, ReplyError> {
        match json::filled(reason).and_then(failure) {
            Some(kind) => Err(ReplyError::new(kind, format!("it ended with {reason}"))
                .with_partial_text(self.reply.text)),
            None => Ok(self),
        }
    }
}
