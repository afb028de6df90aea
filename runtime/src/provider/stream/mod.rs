//! Reading a reply as it is streamed.

mod aws;
mod framing;

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use self::framing::{Frame, Framing};
use super::format::{Assembler, StreamForm};
use super::reply::{parse_body, refuse_error, to_json};
use super::{Conversation, Reply, ReplyError, ReplyErrorKind};

/// Most bytes in one stream. At some 300 bytes a token, the longest replies are a sixth of it.
const MAX_BYTES: usize = 256 << 20;

/// A reply that is arriving in pieces, from [`Conversation::stream_reply`].
///
/// Feed it the bytes of the HTTP body, or the events that an SDK has decoded, and then
/// [`finish`](Self::finish) it. No call is handed out before the whole reply has proved sound.
/// After an error, every method returns that error.
///
/// A stream gives the same turn as the whole reply would. The pieces of one `reasoning_details`
/// entry or `content` part are joined. A label that every delta repeats, such as `channel`, is kept
/// once. An unknown string field counts as a label for as long as its value stays the same.
#[must_use = "the reply is appended only when the stream is finished"]
pub struct ReplyStream<'a> {
    conversation: &'a mut Conversation,
    framing: Framing,
    assembler: Box<dyn Assembler>,
    text: String,
    bytes: usize,
    failure: Option<ReplyError>,
}

impl<'a> ReplyStream<'a> {
    pub(super) fn new(conversation: &'a mut Conversation) -> Self {
        let format = conversation.provider().format();
        Self {
            conversation,
            framing: Framing::new(format.rules().stream == StreamForm::JsonLines),
            assembler: format.assembler(),
            text: String::new(),
            bytes: 0,
            failure: None,
        }
    }

    /// Takes the next bytes of the response's body, split anywhere, and returns the text that they
    /// add. Server-sent events, lines of JSON and AWS event streams are all recognised.
    ///
    /// # Errors
    /// If an event is malformed or is the provider's error, or the stream is over 256 MiB.
    pub fn push_bytes(&mut self, bytes: impl AsRef<[u8]>) -> Result<&str, ReplyError> {
        let bytes = bytes.as_ref();
        self.advance(bytes.len(), |stream| {
            stream.framing.push(bytes);
            stream.take_framed()
        })
    }

    /// Takes one event, and returns the text that it adds.
    ///
    /// `event` is a [`Value`], its JSON text, or an SDK's type that serializes to it. For
    /// [`Provider::Xml`](super::Provider::Xml), a string is a piece of the model's text.
    ///
    /// A Bedrock event is an object with its type as the only key, such as `{"contentBlockDelta":
    /// {..}}`.
    ///
    /// # Errors
    /// As [`push_bytes`](Self::push_bytes).
    pub fn push_event(&mut self, event: &(impl Serialize + ?Sized)) -> Result<&str, ReplyError> {
        let event = to_json(event);
        let size = event.as_ref().map_or(0, |event| event.to_string().len());
        let form = self.conversation.provider().format().rules().stream;
        self.advance(size, |stream| match event? {
            Value::String(data) if form != StreamForm::EventsOrText => {
                let frame = framing::parse_data(data.as_bytes())?;
                frame.map_or(Ok(()), |frame| stream.take_frame(frame))
            }
            event => stream.take(event),
        })
    }

    /// Ends the stream and appends the assistant turn to the conversation.
    ///
    /// # Errors
    /// If the stream stopped before the reply's end, and as [`Conversation::push_reply`].
    pub fn finish(mut self) -> Result<Reply, ReplyError> {
        if let Some(failure) = self.failure {
            return Err(failure);
        }
        self.body()
            .and_then(|body| self.conversation.push_body(&body))
            .map_err(|error| error.with_partial_text(self.text))
    }

    fn body(&mut self) -> Result<Value, ReplyError> {
        match self.framing.end().map(parse_body).transpose()? {
            // Gemini streams one long array unless it is asked for server-sent events.
            Some(Value::Array(events)) => {
                events.into_iter().try_for_each(|event| self.take(event))?
            }
            // An HTTP error, or a server that does not stream.
            Some(body) => return Ok(body),
            None => self.take_framed()?,
        }
        self.assembler
            .finish()
            .ok_or_else(|| match self.framing.stray_text() {
                [] => ReplyError::cut_off("the stream ended before the reply did"),
                text => ReplyError::plain_text(text),
            })
    }

    fn advance(
        &mut self,
        size: usize,
        step: impl FnOnce(&mut Self) -> Result<(), ReplyError>,
    ) -> Result<&str, ReplyError> {
        let start = self.text.len();
        if self.failure.is_none() {
            self.bytes += size;
            let outcome = if self.bytes > MAX_BYTES {
                let detail = format!("the stream is over {} MiB", MAX_BYTES >> 20);
                Err(ReplyError::new(ReplyErrorKind::TooLarge, detail))
            } else {
                step(self)
            };
            self.failure = outcome
                .err()
                .map(|error| error.with_partial_text(self.text.clone()));
        }
        self.failure.clone().map_or(Ok(&self.text[start..]), Err)
    }

    fn take_framed(&mut self) -> Result<(), ReplyError> {
        while let Some(frame) = self.framing.next()? {
            self.take_frame(frame)?;
        }
        Ok(())
    }

    fn take_frame(&mut self, frame: Frame) -> Result<(), ReplyError> {
        match frame {
            Frame::Event(event) => return self.take(event),
            // Some servers write an error between events, and then close the stream as usual.
            Frame::Done if self.framing.stray_text().is_empty() => self.assembler.done(),
            Frame::Done => {}
        }
        Ok(())
    }

    fn take(&mut self, event: Value) -> Result<(), ReplyError> {
        refuse_error(&event)?;
        self.assembler.push(event, &mut self.text)
    }
}

impl fmt::Debug for ReplyStream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReplyStream")
            .field("provider", &self.conversation.provider())
            .field("bytes", &self.bytes)
            .finish_non_exhaustive()
    }
}
