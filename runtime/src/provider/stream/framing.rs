//! From the bytes of a response's body to its events.

use serde_json::Value;

use super::aws;
use crate::provider::ReplyError;
use crate::provider::reply::parse_json;

const BOM: &[u8] = "\u{feff}".as_bytes();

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

    /// The next event, if all of it has arrived.
    pub(super) fn next(&mut self) -> Result<Option<Value>, ReplyError> {
        self.kind = self.kind.or_else(|| self.detect());
        match self.kind {
            None | Some(Kind::Document) => Ok(None),
            Some(Kind::AwsEventStream) => {
                let frame = aws::read_frame(&self.buffer[self.start..])?;
                self.start += frame.as_ref().map_or(0, |(_, length)| *length);
                Ok(frame.map(|(event, _)| event))
            }
            Some(kind) => self.next_in_lines(kind),
        }
    }

    fn detect(&mut self) -> Option<Kind> {
        let unread = &self.buffer[self.start..];
        if BOM.starts_with(unread) {
            return None;
        }
        let unread = unread
            .strip_prefix(BOM)
            .unwrap_or(unread)
            .trim_ascii_start();
        self.start = self.buffer.len() - unread.len();
        Some(match unread.first()? {
            // The high byte of a frame's length.
            0 | 1 => Kind::AwsEventStream,
            b'{' if self.expects_json_lines => Kind::JsonLines,
            // A comment, or one of the fields `data`, `event`, `id` and `retry`.
            b':' | b'd' | b'e' | b'i' | b'r' => Kind::ServerSentEvents,
            _ => Kind::Document,
        })
    }

    fn next_in_lines(&mut self, kind: Kind) -> Result<Option<Value>, ReplyError> {
        while let Some(line) = self.line() {
            let line = &self.buffer[line];
            let mut event = None;
            if kind == Kind::JsonLines {
                event = parse_data(line)?;
            } else if line.is_empty() {
                event = parse_data(&std::mem::take(&mut self.data))?;
            } else if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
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

/// An event's JSON. Keep-alives and OpenAI's closing `[DONE]`, whole or cut, are not events.
pub(super) fn parse_data(data: &[u8]) -> Result<Option<Value>, ReplyError> {
    match data.trim_ascii() {
        data if b"[DONE]".starts_with(data) => Ok(None),
        data => parse_json(data).map(Some),
    }
}
