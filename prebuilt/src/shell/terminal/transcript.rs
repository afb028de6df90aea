//! A terminal's output as plain text.

use vte::{Params, Parser, Perform};

use crate::shell::excerpt::Excerpt;

/// How far back a carriage return can reach.
const MAX_OPEN_CHARS: usize = 4096;

pub(super) struct Transcript {
    parser: Parser,
    text: Text,
}

struct Text {
    settled: Excerpt,
    /// The last line, which a progress bar may write over.
    line: Vec<char>,
    cursor: usize,
}

impl Transcript {
    pub(super) fn new(max_chars: usize) -> Self {
        let text = Text {
            settled: Excerpt::new(max_chars),
            line: Vec::new(),
            cursor: 0,
        };
        let parser = Parser::default();
        Self { parser, text }
    }

    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.parser.advance(&mut self.text, bytes);
    }

    /// Keeps an escape sequence that was never finished from swallowing what comes next.
    pub(super) fn end_sequence(&mut self) {
        self.parser = Parser::default();
    }

    pub(super) fn take(&mut self) -> String {
        self.text.flush_line();
        self.text.settled.take().trim_end_matches('\n').to_owned()
    }
}

impl Text {
    fn end_line(&mut self) {
        self.line.push('\n');
        self.flush_line();
    }

    fn flush_line(&mut self) {
        let line = String::from_iter(self.line.drain(..));
        self.settled.push(line.as_bytes());
        self.cursor = 0;
    }
}

impl Perform for Text {
    fn print(&mut self, character: char) {
        if character.is_control() && character != '\t' {
            return;
        }
        if self.cursor >= MAX_OPEN_CHARS {
            self.flush_line();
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
