//! What a model answered, or why its answer cannot be used.

use std::borrow::Cow;
use std::fmt;

use serde_json::Value;

use super::{ToolCall, raw};
use crate::text::shorten;

/// Most characters of a server's own words that an error repeats.
const MAX_QUOTE: usize = 500;

const BOM: &[u8] = "\u{feff}".as_bytes();

/// One assistant turn, already appended to its [`Conversation`](super::Conversation).
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) text: String,
    pub(super) calls: Vec<ToolCall>,
    pub(super) paused: bool,
}

impl Reply {
    /// What the model said, without its reasoning and its calls.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The calls, in the order in which the model made them.
    pub fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// Whether the model is done: it called no tool, and the provider did not pause the turn.
    pub fn is_final(&self) -> bool {
        self.calls.is_empty() && !self.paused
    }
}

/// A reply that cannot be used. None of its calls run, and the conversation is unchanged.
#[derive(Clone, Debug)]
pub struct ReplyError {
    kind: ReplyErrorKind,
    detail: String,
    partial_text: String,
}

/// What was wrong with a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReplyErrorKind {
    /// The model ran out of tokens, or the body or stream ended early.
    CutOff,
    /// The reply is not in the dialect's form, or the provider could not read the model's call.
    Malformed,
    /// A safety filter or guardrail stopped the prompt or the reply.
    Blocked,
    /// The provider sent an error in place of a reply, or ended the reply for a fault of its own.
    Provider,
    /// The reply is over a size limit.
    TooLarge,
}

impl ReplyError {
    /// What was wrong.
    pub fn kind(&self) -> ReplyErrorKind {
        self.kind
    }

    /// What the model had said before the reply broke off.
    pub fn partial_text(&self) -> &str {
        &self.partial_text
    }

    pub(super) fn new(kind: ReplyErrorKind, detail: impl Into<String>) -> Self {
        let detail = shorten(&detail.into(), MAX_QUOTE).into();
        Self {
            kind,
            detail,
            partial_text: String::new(),
        }
    }

    pub(super) fn cut_off(detail: impl Into<String>) -> Self {
        Self::new(ReplyErrorKind::CutOff, detail)
    }

    pub(super) fn malformed(detail: impl Into<String>) -> Self {
        Self::new(ReplyErrorKind::Malformed, detail)
    }

    /// A reply without the field that holds its content, which often means the wrong dialect.
    pub(super) fn missing(field: &str, reply: &Value) -> Self {
        let mut reply = reply.clone();
        raw::unmark(&mut reply);
        Self::malformed(format!(
            "it has no `{field}` (is the dialect right?): {reply}"
        ))
    }

    /// From an error object or message, in any provider's spelling.
    pub(super) fn provider(error: &Value) -> Self {
        let message = error.as_str().or_else(|| error_message(error));
        let code = ["status", "code", "type"]
            .into_iter()
            .find_map(|key| error[key].as_str().filter(|code| *code != "error"));
        let detail = match (message, code) {
            (Some(message), Some(code)) => format!("{message} ({code})"),
            (Some(message), None) => message.into(),
            (None, _) => error.to_string(),
        };
        Self::new(ReplyErrorKind::Provider, detail)
    }

    /// From words that a server or its proxy sent in place of JSON.
    pub(super) fn plain_text(bytes: &[u8]) -> Self {
        let detail = format!("{} (it is not JSON)", quoted_start(bytes.trim_ascii()));
        Self::new(ReplyErrorKind::Provider, detail)
    }

    pub(super) fn with_partial_text(mut self, text: String) -> Self {
        if self.partial_text.is_empty() {
            self.partial_text = text;
        }
        self
    }
}

impl fmt::Display for ReplyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.kind {
            ReplyErrorKind::CutOff => "the reply was cut off",
            ReplyErrorKind::Malformed => "the reply is malformed",
            ReplyErrorKind::Blocked => "the provider blocked the reply",
            ReplyErrorKind::Provider => "the provider sent an error",
            ReplyErrorKind::TooLarge => "the reply is too large",
        };
        write!(f, "{what}: {}", self.detail)
    }
}

impl std::error::Error for ReplyError {}

/// Parses a body or an event, telling text that stops short from text that is not JSON.
pub(super) fn parse_json(bytes: &[u8]) -> Result<Value, ReplyError> {
    let bytes = bytes.strip_prefix(BOM).unwrap_or(bytes);
    raw::parse(bytes).map_err(|error| {
        if error.is_eof() {
            return ReplyError::cut_off(format!(
                "its JSON ends early, after {} bytes",
                bytes.len()
            ));
        }
        let start = quoted_start(bytes);
        ReplyError::malformed(format!("it is not JSON ({error}): {start}"))
    })
}

/// Parses a whole body. One that does not even begin like a reply is an error in plain text.
pub(super) fn parse_body(bytes: &[u8]) -> Result<Value, ReplyError> {
    match bytes.iter().find(|byte| !is_padding(**byte)) {
        None | Some(b'{' | b'[') => parse_json(bytes),
        Some(_) => Err(ReplyError::plain_text(bytes)),
    }
}

/// White space, or a byte of a byte order mark.
pub(super) fn is_padding(byte: u8) -> bool {
    byte.is_ascii_whitespace() || BOM.contains(&byte)
}

fn quoted_start(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_QUOTE)])
}

/// Goes through text, so that a `RawValue` in an SDK's type stays as it was written.
pub(super) fn to_json(value: &(impl serde::Serialize + ?Sized)) -> Result<Value, ReplyError> {
    let text =
        serde_json::to_vec(value).map_err(|error| ReplyError::malformed(error.to_string()))?;
    parse_json(&text)
}

/// Fails if a body or an event is an error, in any provider's spelling.
pub(super) fn refuse_error(body: &Value) -> Result<(), ReplyError> {
    // Google sends some errors in a list.
    let body = body.get(0).unwrap_or(body);
    if !body["error"].is_null() {
        return Err(ReplyError::provider(&body["error"]));
    }
    if body["object"] == "error" || body["type"] == "error" || is_bare_error(body) {
        return Err(ReplyError::provider(body));
    }
    Ok(())
}

/// An error with no envelope, as from Bedrock or a FastAPI server. A sound reply or event may have
/// a `message` too, but it also has content, or a type of its own.
fn is_bare_error(body: &Value) -> bool {
    let is_content = |(key, value): (&String, &Value)| {
        key != "detail" && (value.is_array() || value.is_object())
    };
    (error_message(body).is_some() || !body["detail"].is_null())
        && body["type"]
            .as_str()
            .is_none_or(|kind| kind.contains("error"))
        && !body.as_object().into_iter().flatten().any(is_content)
}

fn error_message(error: &Value) -> Option<&str> {
    ["message", "Message", "detail"]
        .iter()
        .find_map(|key| error[key].as_str())
}
