//! Keeps a bounded part of a stream of text.

use crate::support::wording::first_chars;

/// The first `CHARS` characters of a stream, and the last.
#[derive(Default)]
pub(super) struct Capture<const CHARS: usize> {
    head: Vec<u8>,
    tail: Vec<u8>,
    chars: usize,
}

impl<const CHARS: usize> Capture<CHARS> {
    /// Enough for one character more than is wanted, however wide they are.
    const BYTES: usize = 4 * (CHARS + 1);

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.chars += bytes.iter().filter(|&byte| byte & 0xc0 != 0x80).count();
        let room = Self::BYTES - self.head.len();
        self.head.extend_from_slice(&bytes[..bytes.len().min(room)]);
        self.tail.extend_from_slice(bytes);
        self.tail
            .drain(..self.tail.len().saturating_sub(Self::BYTES));
    }

    pub(super) fn start(&self) -> String {
        cut(&String::from_utf8_lossy(&self.head), CHARS, self.chars)
    }

    pub(super) fn end(&self) -> String {
        let text = String::from_utf8_lossy(&self.tail);
        let length = text.chars().count();
        if length <= CHARS {
            return text.into_owned();
        }
        let kept = &text[first_chars(&text, length - CHARS).len()..];
        let all = self.chars.max(length);
        format!("[truncated: the last {CHARS} of {all} characters]\n{kept}")
    }
}

/// At most `limit` characters of `text`, which is the start of one that has `all`.
pub(super) fn cut(text: &str, limit: usize, all: usize) -> String {
    let kept = first_chars(text, limit);
    if kept.len() == text.len() {
        return kept.to_owned();
    }
    let all = all.max(text.chars().count());
    format!("{kept}\n[truncated: the first {limit} of {all} characters]")
}
