//! From the bytes of a response's body to its events.

use serde_json::Value;

use super::aws;
use crate::provider::ReplyError;
use crate::provider::reply::{is_padding, parse_json};

/// How each line of a server-sent event begins. The last is a comment.
const FIELDS: [&[u8]; 5] = [b"data:", b"event:", b"id:", b"retry:", b":"];

pub(super) enum Frame {
    Event(Value),
    /// OpenAI's closing `[DONE]`.
    Done,
}

/// How a body is divided, which its first byte tells.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    ServerSentEvents,
    JsonLines,
    AwsEventStream,
    /// Not a stream after all, and read at the end.
    Document,
}

#[derive(Default)]
pub(super) struct Framing {
    expects_json_lines: bool,
    kind: Option<Kind>,
    buffer: Vec<u8>,
    /// Where the unread bytes start, and how many of them are known to hold no line end.
    start: usize,
    searched: usize,
    /// The last line ended with CR, so an LF that comes next belongs to it.
    after_cr: bool,
    /// The `data` lines of the server-sent event being read.
    data: Vec<u8>,
    /// That event is named `error`.
    is_error: bool,
    /// The lines that belong to no event, which are a server's or a proxy's error in plain text.
    stray_text: Vec<u8>,
}

impl Framing {
    pub(super) fn new(expects_json_lines: bool) -> Self {
        Self {
            expects_json_lines,
            ..Self::default()
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.start));
        self.buffer.extend_from_slice(bytes);
    }

    /// Marks the end of the body. Returns all of it if it was a single document.
    pub(super) fn end(&mut self) -> Option<&[u8]> {
        match self.kind? {
            Kind::Document => return Some(&self.buffer[self.start..]),
            // Servers often leave out the line ends after the last event.
            Kind::ServerSentEvents | Kind::JsonLines => self.push(b"\n\n\n"),
            Kind::AwsEventStream => {}
        }
        None
    }

    pub(super) fn stray_text(&self) -> &[u8] {
        &self.stray_text
    }

    /// The next event, if all of it has arrived.
    pub(super) fn next(&mut self) -> Result<Option<Frame>, ReplyError> {
        self.kind = self.kind.or_else(|| self.detect());
        match self.kind {
            None | Some(Kind::Document) => Ok(None),
            Some(Kind::AwsEventStream) => {
                let frame = aws::read_frame(&self.buffer[self.start..])?;
                self.start += frame.as_ref().map_or(0, |(_, length)| *length);
                Ok(frame.map(|(event, _)| Frame::Event(event)))
            }
            Some(kind) => self.next_in_lines(kind),
        }
    }

    fn detect(&mut self) -> Option<Kind> {
        let unread = &self.buffer[self.start..];
        self.start += unread.iter().take_while(|byte| is_padding(**byte)).count();
        let unread = &self.buffer[self.start..];
        Some(match unread.first()? {
            // The high byte of a frame's length.
            0 | 1 => Kind::AwsEventStream,
            // A line end straight after the brace begins one document, laid out over lines.
            b'{' if self.expects_json_lines && !b"\r\n".contains(unread.get(1)?) => Kind::JsonLines,
            // A comment, or one of the fields `data`, `event`, `id` and `retry`.
            b':' | b'd' | b'e' | b'i' | b'r' => Kind::ServerSentEvents,
            _ => Kind::Document,
        })
    }

    fn next_in_lines(&mut self, kind: Kind) -> Result<Option<Frame>, ReplyError> {
        while let Some(line) = self.line() {
            let line = &self.buffer[line];
            let mut event = None;
            if kind == Kind::JsonLines {
                event = parse_data(line)?;
            } else if line.is_empty() {
                let data = std::mem::take(&mut self.data);
                if std::mem::take(&mut self.is_error) && !data.is_empty() {
                    return Err(named_error(&data));
                }
                event = parse_data(&data)?;
            } else if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            } else if let Some(name) = line.strip_prefix(b"event:") {
                self.is_error = name.trim_ascii() == b"error";
            } else if !is_field(line) {
                self.stray_text.extend_from_slice(line);
                self.stray_text.push(b' ');
            }
            if event.is_some() {
                return Ok(event);
            }
        }
        Ok(None)
    }

    fn line(&mut self) -> Option<std::ops::Range<usize>> {
        if self.after_cr {
            self.start += usize::from(*self.buffer.get(self.start)? == b'\n');
            self.after_cr = false;
        }
        let from = self.start + self.searched;
        let found = self.buffer[from..]
            .iter()
            .position(|byte| matches!(byte, b'\n' | b'\r'));
        let Some(end) = found.map(|offset| from + offset) else {
            self.searched = self.buffer.len() - self.start;
            return None;
        };
        let line = self.start..end;
        (self.start, self.searched, self.after_cr) = (end + 1, 0, self.buffer[end] == b'\r');
        Some(line)
    }
}

/// The error in an event that is named `error`, whatever its data looks like.
fn named_error(data: &[u8]) -> ReplyError {
    match parse_json(data) {
        Ok(event) => ReplyError::provider(event.get("error").unwrap_or(&event)),
        Err(_) => ReplyError::plain_text(data),
    }
}

/// Whether a line is part of a server-sent event, perhaps cut short or blank.
fn is_field(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    FIELDS
        .iter()
        .any(|field| line.starts_with(field) || field.starts_with(line))
}

/// What an event's data holds. A keep-alive holds nothing, and nor does a `[DONE]` that was cut.
pub(super) fn parse_data(data: &[u8]) -> Result<Option<Frame>, ReplyError> {
    match data.trim_ascii() {
        b"[DONE]" => Ok(Some(Frame::Done)),
        data if b"[DONE]".starts_with(data) => Ok(None),
        data => Ok(Some(Frame::Event(parse_json(data)?))),
    }
}
