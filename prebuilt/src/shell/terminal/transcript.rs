//! A terminal's output as plain text, of which only the end is kept.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

const MAX_LINES: usize = 10_000;
/// Even with every byte escaped in JSON, this fits a registry's default limit on a result.
const MAX_BYTES: usize = 1_000_000;
/// How far back a carriage return can reach.
const MAX_OPEN_CHARS: usize = 4096;

#[derive(Default)]
pub(super) struct Transcript {
    parser: Parser,
    text: Text,
}

#[derive(Default)]
struct Text {
    settled: VecDeque<u8>,
    settled_lines: usize,
    dropped_bytes: u64,
    /// The last line, which a progress bar may write over.
    line: Vec<char>,
    cursor: usize,
}

impl Transcript {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.text, bytes);
    }

    /// Keeps an escape sequence that was never finished from swallowing what comes next.
    pub(super) fn end_sequence(&mut self) {
        self.parser = Parser::default();
    }

    pub(super) fn take(&mut self) -> String {
        let mut text = std::mem::take(&mut self.text);
        if !text.line.is_empty() {
            text.end_line();
        }
        let kept = String::from_utf8_lossy(text.settled.make_contiguous());
        let kept = kept.trim_end_matches('\n');
        match text.dropped_bytes {
            0 => kept.to_owned(),
            bytes => format!("[truncated: the first {bytes} bytes are left out]\n{kept}"),
        }
    }
}

impl Text {
    fn end_line(&mut self) {
        self.line.push('\n');
        self.settled_lines += 1;
        self.settle();
    }

    fn settle(&mut self) {
        self.settled
            .extend(String::from_iter(self.line.drain(..)).as_bytes());
        self.cursor = 0;
        let is_continuation = |byte: &u8| byte & 0xc0 == 0x80;
        while self.settled_lines > MAX_LINES
            || self.settled.len() > MAX_BYTES
            || self.settled.front().is_some_and(is_continuation)
        {
            self.settled_lines -= usize::from(self.settled.pop_front() == Some(b'\n'));
            self.dropped_bytes += 1;
        }
    }
}

impl Perform for Text {
    fn print(&mut self, character: char) {
        if character.is_control() && character != '\t' {
            return;
        }
        if self.cursor >= MAX_OPEN_CHARS {
            self.settle();
        }
        if self.line.len() <= self.cursor {
            self.line.resize(self.cursor + 1, ' ');
        }
        self.line[self.cursor] = character;
        self.cursor += 1;
    }

    fn execute(&mut self, control: u8) {
        match control {
            b'\n' => self.end_line(),
            b'\r' => self.cursor = 0,
            b'\t' => self.print('\t'),
            0x08 => self.cursor = self.cursor.saturating_sub(1),
            // The parser takes a stray byte of another encoding for a control.
            0x80.. => self.print(char::REPLACEMENT_CHARACTER),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, parameters: &Params, _: &[u8], _: bool, action: char) {
        let first = parameters
            .iter()
            .flatten()
            .next()
            .map_or(0, |&n| usize::from(n));
        match action {
            'K' if first == 0 => self.line.truncate(self.cursor),
            'K' if first == 2 => self.line.clear(),
            'C' => self.cursor += first.max(1),
            'D' => self.cursor = self.cursor.saturating_sub(first.max(1)),
            'G' => self.cursor = first.saturating_sub(1),
            // A move to another row.
            'A' | 'B' | 'E' | 'F' | 'H' | 'd' | 'f' if !self.line.is_empty() => self.end_line(),
            _ => {}
        }
        self.cursor = self.cursor.min(MAX_OPEN_CHARS);
    }
}
