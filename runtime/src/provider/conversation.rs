//! The message history, kept in one provider's own format.

use serde::Serialize;
use serde_json::Value;

use super::format::Answer;
use super::reply::{refuse_error, to_json};
use super::{
    DefinitionError, Provider, Reply, ReplyError, ReplyErrorKind, ReplyStream, ToolCall, raw,
};
use crate::{Registry, ToolResult};

/// Most calls in one reply. Each gets a result, and the results are all held in memory.
pub(super) const MAX_CALLS: usize = 1024;

/// The messages of a conversation, in the format that its provider takes.
///
/// Assistant turns are kept as they came, with their signatures and reasoning items, since
/// providers refuse a history in which those were changed.
#[derive(Clone, Debug)]
pub struct Conversation {
    provider: Provider,
    system: Option<String>,
    messages: Vec<Value>,
}

impl Conversation {
    /// An empty conversation.
    pub fn new(provider: Provider) -> Self {
        Self {
            provider,
            system: None,
            messages: Vec::new(),
        }
    }

    /// Sets the system prompt, which [`request`](Self::request) puts where the provider wants it.
    #[must_use]
    pub fn with_system(mut self, prompt: impl Into<String>) -> Self {
        self.system = Some(prompt.into());
        self
    }

    /// The dialect of the messages.
    pub fn provider(&self) -> Provider {
        self.provider
    }

    /// The history, without the system prompt.
    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    /// The history, to restore a saved one, trim it, or add a message in the provider's format.
    pub fn messages_mut(&mut self) -> &mut Vec<Value> {
        &mut self.messages
    }

    /// Appends a user's text.
    pub fn push_user(&mut self, text: impl AsRef<str>) {
        self.provider
            .format()
            .push_user(&mut self.messages, text.as_ref());
    }

    /// The body of the next request: the system prompt, the history and the registry's tools.
    /// Add the model's name and any settings to it.
    ///
    /// # Errors
    /// As [`Registry::definitions`].
    pub fn request(&self, registry: &Registry) -> Result<Value, DefinitionError> {
        let tools = registry.definitions(self.provider)?;
        Ok(self
            .provider
            .format()
            .request(self.system.as_deref(), &self.messages, tools))
    }

    /// Reads a whole reply and appends its assistant turn.
    ///
    /// `reply` is the response's body: a [`Value`], its JSON text, or an SDK's type that
    /// serializes to it. For [`Provider::Xml`] it may also be just the model's text.
    /// Prefer the text: a parsed body has lost `3.10`, long numbers and repeated keys already.
    ///
    /// # Errors
    /// If the reply was cut off or blocked, is malformed, or is the provider's error. Nothing is
    /// appended then.
    pub fn push_reply(&mut self, reply: &(impl Serialize + ?Sized)) -> Result<Reply, ReplyError> {
        let body = match to_json(reply)? {
            Value::String(text) => self.provider.format().body_from_text(&text)?,
            body => body,
        };
        self.push_body(&body)
    }

    /// Starts reading a streamed reply, which is appended when the stream is finished.
    pub fn stream_reply(&mut self) -> ReplyStream<'_> {
        ReplyStream::new(self)
    }

    /// Appends the results of a turn's calls, for hosts that run calls themselves. Providers
    /// want all of them at once, in call order.
    pub fn push_results<'a>(
        &mut self,
        results: impl IntoIterator<Item = (&'a ToolCall, &'a ToolResult)>,
    ) {
        let answers: Vec<_> = (results.into_iter())
            .map(|(call, result)| Answer { call, result })
            .collect();
        if !answers.is_empty() {
            self.messages
                .extend(self.provider.format().results(&answers));
        }
    }

    pub(super) fn push_body(&mut self, body: &Value) -> Result<Reply, ReplyError> {
        refuse_error(body)?;
        let format = self.provider.format();
        let mut turn = format.read(body)?;
        if turn.reply.calls.len() > MAX_CALLS {
            return Err(too_many_calls());
        }
        for (index, call) in turn.reply.calls.iter_mut().enumerate() {
            if call.id().is_empty() {
                call.set_id(format!("call_{}_{index}", self.messages.len()));
            }
        }
        format.record_ids(&mut turn);
        turn.messages.iter_mut().for_each(raw::unmark);
        self.messages.append(&mut turn.messages);
        Ok(turn.reply)
    }
}

pub(super) fn too_many_calls() -> ReplyError {
    ReplyError::new(
        ReplyErrorKind::TooLarge,
        format!("it has more than {MAX_CALLS} calls"),
    )
}
