//! The message history, kept in one provider's own format.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;

use super::format::{Answer, Ids};
use super::reply::{refuse_error, to_json};
use super::{
    DefinitionError, Provider, Reply, ReplyError, ReplyErrorKind, ReplyStream, ToolCall, raw,
};
use crate::{Image, Registry, ToolResult};

/// Most calls in one reply. Each gets a result, and the results are all held in memory.
pub(super) const MAX_CALLS: usize = 1024;

/// The messages of a conversation, in the format that its provider takes.
///
/// Assistant turns are kept as they came, with their signatures and reasoning items, since
/// providers refuse a history in which those were changed. Only what the provider would reject in a
/// later request is rewritten, and old images are replaced by a notice once a request has no room
/// for them.
///
/// # Changes to a replayed turn
///
/// | What the model sent | What is replayed |
/// |---|---|
/// | Arguments that are empty, fenced, repeated or encoded twice | The object that repair reads in them, whether or not repair is on |
/// | Other arguments that are not a JSON object | `{"INVALID_JSON": "<the text>"}` |
/// | A name that is empty or breaks the API's rule | `INVALID_TOOL_NAME` |
/// | An id that the history has already, or that breaks the API's rule; no id, in Chat Completions | A new id, which `ToolCall::id` returns. No new id is used twice, even after the history is trimmed. |
/// | A Chat Completions call with no `type` or `function`, or with an object as its arguments | The standard form |
/// | An empty turn, text part or `tool_calls`; a Responses reasoning item that nothing follows; for Anthropic and Bedrock, blank text or a turn that only thinks | Nothing |
///
/// The [`ToolCall`](crate::provider::ToolCall) keeps the original name and arguments, so a damaged
/// call still gets its usual error. The APIs' rules for names and ids are:
///
/// | API | A name has letters, digits, `_` and `-` | An id has |
/// |---|---|---|
/// | Chat Completions | Up to 64 | Any form |
/// | Responses | Up to 64 | Up to 64 bytes |
/// | Anthropic | Up to 128 | A name's characters |
/// | Gemini | Up to 128, also `.` and `:`; a letter or `_` first | Any form |
/// | Bedrock | Up to 64 | Up to 64 of a name's characters, `.` and `:` |
/// | Ollama | No rule | Any form |
#[derive(Clone, Debug)]
pub struct Conversation {
    provider: Provider,
    system: Option<String>,
    messages: Vec<Value>,
    shows_images: bool,
    defers_loading: bool,
    /// The least turn number for invented ids. The history's length alone repeats after a trim.
    next_turn: usize,
}

impl Conversation {
    /// An empty conversation.
    pub fn new(provider: Provider) -> Self {
        Self {
            provider,
            system: None,
            messages: Vec::new(),
            shows_images: true,
            defers_loading: true,
            next_turn: 0,
        }
    }

    /// Sets the system prompt, which [`request`](Self::request) puts where the provider wants it.
    #[must_use]
    pub fn with_system(mut self, prompt: impl Into<String>) -> Self {
        self.system = Some(prompt.into());
        self
    }

    /// Whether the model is shown images, as it is by default. Turn this off for a text-only model:
    /// each image, in the history already or in a later result, is replaced by a notice.
    ///
    /// # Limits on images
    ///
    /// Except in MCP, an image that is empty, too large or of an unsupported type is replaced by a
    /// notice that says why. The history keeps the newest images that fit a request, and older ones
    /// become `[An image was left out here.]`. Some compatible servers take fewer images than this
    /// table allows.
    ///
    /// | API | Largest file | Longest side of a PNG or JPEG | Images in a history | Their size in Base64 |
    /// |---|---|---|---|---|
    /// | Chat Completions, Responses, Ollama, XML | 15 MB | | 50 | 40 MB |
    /// | Anthropic | 3.75 MB | 8,000 pixels | 20 | 24 MB |
    /// | Bedrock | 3.75 MB | 8,000 pixels | 20 | 16 MB |
    /// | Gemini | 12 MB | | 3,000 | 16 MB |
    ///
    /// Old images, including your own, are replaced in `messages()` whenever results are appended.
    /// Images that you have added since are limited only in the body that `request()` returns.
    ///
    /// Replacing an image changes the start of the request. That causes a prompt cache miss, and a
    /// model that binds its signed reasoning to the earlier messages may reject it.
    #[must_use]
    pub fn with_images(mut self, shown: bool) -> Self {
        self.shows_images = shown;
        self.limit_images();
        self
    }

    /// Whether a registry's tool search uses the API's own deferred loading, where it has that, as it does
    /// by default. Turn this off for a model or a compatible server that lacks it: the model then gets `call_tool`.
    #[must_use]
    pub fn with_deferred_loading(mut self, defers: bool) -> Self {
        self.defers_loading = defers;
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
    /// For Ollama, it also sets `"stream": false`.
    ///
    /// # Errors
    /// As [`Registry::definitions`].
    pub fn request(&self, registry: &Registry) -> Result<Value, DefinitionError> {
        let format = self.provider.format();
        let deferred = match format.deferral() {
            Some(deferral) if self.defers_loading && registry.has_tool_search() => {
                (deferral.tools)(registry, self.provider)?
            }
            _ => None,
        };
        let defers = deferred.is_some();
        let tools = deferred.map_or_else(|| registry.definitions(self.provider), Ok)?;
        let mut request = format.request(self.system.as_deref(), &self.messages, tools);
        let rules = format.rules();
        if let Some(Value::Array(history)) = request.get_mut(rules.history_key) {
            // The host may have added images since the last results.
            if let Some(images) = &rules.images {
                images.limit(history, self.shows_images);
            }
            if let Some(deferral) = format.deferral() {
                (deferral.replay)(history, registry, self.provider, defers)?;
            }
        }
        Ok(request)
    }

    /// Reads a whole reply and appends its assistant turn.
    ///
    /// `reply` is the response's body: a [`Value`], its JSON text, or an SDK's type that
    /// serializes to it. For [`Provider::Xml`] it may also be just the model's text.
    /// Prefer the text: a parsed body has lost `3.10`, long numbers and repeated keys already.
    ///
    /// Unknown fields, blocks and events are not errors. An unknown stop reason counts as a normal
    /// end, except from Gemini, or from Anthropic when the reply has calls. Those are errors of the
    /// kind `Provider`. An error quotes at most 500 characters from the server.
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
    ///
    /// | API | An error is marked by | Images go |
    /// |---|---|---|
    /// | Chat Completions | its text only | in a user message after the tool messages |
    /// | Responses | its text only | in the output |
    /// | Anthropic | `is_error` | in the result |
    /// | Gemini | `response.error` | in the response's `parts` (Gemini 3 and later) |
    /// | Bedrock | `status: "error"` (Writer's models refuse a status) | in the result |
    /// | Ollama | its text only | in the message's `images` |
    /// | MCP | `isError`; JSON-RPC error -32602 for an unknown tool | in the content |
    /// | XML | its text only | beside the text, as `image_url` parts |
    ///
    /// Except in MCP, a result with no text becomes `Tool <name> executed successfully`. Gemini
    /// gets JSON that has a `$ref` key as text, since it would take the key for the name of a media
    /// part. An empty batch appends nothing.
    pub fn push_results<'a>(
        &mut self,
        results: impl IntoIterator<Item = (&'a ToolCall, &'a ToolResult)>,
    ) {
        let format = self.provider.format();
        let refusal = |image: &Image| {
            if !self.shows_images {
                return Some("this model is not shown images".to_owned());
            }
            format.rules().images.as_ref()?.refusal(image)
        };
        let results: Vec<_> = results
            .into_iter()
            .map(|(call, result)| {
                (
                    call,
                    result,
                    Answer { call, result }.without_images(refusal),
                )
            })
            .collect();
        let answers: Vec<_> = results
            .iter()
            .map(|(call, result, changed)| Answer {
                call,
                result: changed.as_ref().unwrap_or(result),
            })
            .collect();
        if !answers.is_empty() {
            self.messages.extend(format.results(&answers));
            self.limit_images();
        }
    }

    fn limit_images(&mut self) {
        if let Some(images) = &self.provider.format().rules().images {
            images.limit(&mut self.messages, self.shows_images);
        }
    }

    pub(super) fn push_body(&mut self, body: &Value) -> Result<Reply, ReplyError> {
        refuse_error(body)?;
        let format = self.provider.format();
        let mut turn = format.read(body)?;
        let calls = &mut turn.reply.calls;
        let mut ids = Ids {
            taken: HashSet::new(),
            turn: self.next_turn.max(self.messages.len()),
        };
        if let Some(rules) = &format.rules().calls {
            let earlier = self.messages.iter_mut().flat_map(rules.find);
            ids.taken.extend(
                earlier.filter_map(|call| Some(call.get(rules.id_key)?.as_str()?.to_owned())),
            );
            for sent in turn
                .messages
                .iter_mut()
                .flat_map(rules.find)
                .take(MAX_CALLS + 1)
            {
                calls.push(rules.read(sent, calls.len(), &mut ids)?);
            }
        }
        if calls.len() > MAX_CALLS {
            return Err(too_many_calls());
        }
        for (index, call) in calls.iter_mut().enumerate() {
            if call.id().is_empty() {
                call.set_id(ids.invent(index));
            }
        }
        if !calls.is_empty() {
            self.next_turn = ids.turn + 1;
        }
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
