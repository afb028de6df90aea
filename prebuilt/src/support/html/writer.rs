//! Lays out words, lines and blocks in one pass.
//!
//! Spaces, breaks, list markers and emphasis are all written only when a word follows. So empty
//! elements leave no trace, and emphasis never starts or ends with a space.

use std::rc::Rc;

use super::Format;
use super::links::starts_entity;

/// What separates the next word from the last.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Gap {
    None,
    Space,
    /// A line break within a paragraph.
    Break,
    Line,
    Paragraph,
}

/// A style or a link.
struct Mark {
    opening: &'static str,
    /// Shared, since every heading and cell inside a link needs it, and it may be very long.
    closing: Rc<str>,
    is_written: bool,
}

/// A quote or a list item.
struct Indent {
    /// Stands in for `rest` on the first line.
    marker: Option<String>,
    rest: String,
}

pub(super) struct Writer {
    format: Format,
    /// For a table cell or a heading, which cannot span lines: what stands for a line break.
    break_substitute: Option<&'static str>,
    out: String,
    gap: Gap,
    marks: Vec<Mark>,
    indents: Vec<Indent>,
    /// How many of `indents` both the last line and the next are inside.
    shared_indents: usize,
    /// The emphasis that `out` ends by closing.
    just_closed: Option<&'static str>,
}

impl Writer {
    pub(super) fn new(format: Format, break_substitute: Option<&'static str>) -> Self {
        Self {
            format,
            break_substitute,
            out: String::new(),
            gap: Gap::None,
            marks: Vec::new(),
            indents: Vec::new(),
            shared_indents: 0,
            just_closed: None,
        }
    }

    /// A writer for one line, inside the same emphasis and link as this one.
    pub(super) fn single_line(&self, break_substitute: &'static str) -> Self {
        let mut line = Self::new(self.format, Some(break_substitute));
        for mark in &self.marks {
            line.open_mark(mark.opening, mark.closing.clone());
        }
        line
    }

    pub(super) fn is_single_line(&self) -> bool {
        self.break_substitute.is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.out.len()
    }

    pub(super) fn finish(mut self) -> String {
        self.close_written_marks();
        self.out
    }

    pub(super) fn gap(&mut self, gap: Gap) {
        match (self.gap, gap) {
            (Gap::Break, Gap::Break) => self.gap = Gap::Paragraph,
            // The blocks at the start of a list item must not push it away from the one before.
            (Gap::Line, _)
                if self
                    .indents
                    .last()
                    .is_some_and(|indent| indent.marker.is_some()) => {}
            _ if gap > self.gap => self.gap = gap,
            _ => {}
        }
    }

    /// Makes the next word start on the very next line, even after the end of a paragraph.
    pub(super) fn force_single_newline(&mut self) {
        self.gap = Gap::Line;
    }

    pub(super) fn text(&mut self, text: &str) {
        let is_space = |c: char| c.is_ascii_whitespace() || c == '\u{A0}';
        for (index, word) in text.split(is_space).enumerate() {
            if index > 0 {
                self.gap(Gap::Space);
            }
            if !word.is_empty() {
                let starts_line = self.begin_word();
                match self.format {
                    Format::Markdown => escape(word, starts_line, &mut self.out),
                    Format::Text => self.out.push_str(word),
                }
            }
        }
    }

    /// Writes a word without escaping it.
    pub(super) fn markup(&mut self, markup: &str) {
        // The backticks of two code spans must not run together.
        if markup.starts_with('`') && self.out.ends_with('`') {
            self.gap(Gap::Space);
        }
        self.begin_word();
        self.out.push_str(markup);
    }

    /// Writes a whole line as it is, outside any emphasis.
    pub(super) fn line(&mut self, line: &str) {
        self.gap(Gap::Line);
        self.write_gap();
        self.out.push_str(line);
        self.just_closed = None;
        self.gap = Gap::Line;
    }

    /// Returns whether it did. Emphasis and links cannot be opened inside themselves.
    pub(super) fn open_mark(&mut self, opening: &'static str, closing: Rc<str>) -> bool {
        let can_nest = !opening.starts_with(['*', '~', '[']);
        let opens = can_nest || self.marks.iter().all(|mark| mark.opening != opening);
        if opens {
            self.marks.push(Mark {
                opening,
                closing,
                is_written: false,
            });
        }
        opens
    }

    pub(super) fn close_mark(&mut self) {
        if let Some(mark) = self.marks.pop().filter(|mark| mark.is_written) {
            self.out.push_str(&mark.closing);
            self.just_closed = (mark.opening == &*mark.closing).then_some(mark.opening);
        }
    }

    pub(super) fn indent(&mut self, marker: String, rest: String) {
        self.indents.push(Indent {
            marker: Some(marker),
            rest,
        });
    }

    pub(super) fn outdent(&mut self) {
        self.indents.pop();
        self.shared_indents = self.shared_indents.min(self.indents.len());
    }

    /// Writes any pending gap and marks before a word, and says whether the word starts its line.
    fn begin_word(&mut self) -> bool {
        let mut just_closed = self.just_closed.take();
        if self.gap != Gap::None {
            just_closed = None;
        }
        let mut starts_line = self.write_gap();
        for mark in self.marks.iter_mut().filter(|mark| !mark.is_written) {
            if just_closed.take() == Some(mark.opening) {
                // `**a****b**` would not be read as two bold words.
                self.out.truncate(self.out.len() - mark.opening.len());
            } else {
                if mark.opening == "[" && self.out.ends_with('!') {
                    self.out.insert(self.out.len() - 1, '\\');
                }
                self.out.push_str(mark.opening);
            }
            mark.is_written = true;
            starts_line = false;
        }
        starts_line && !self.is_single_line()
    }

    fn write_gap(&mut self) -> bool {
        let gap = std::mem::replace(&mut self.gap, Gap::None);
        match (gap, self.break_substitute) {
            _ if self.out.is_empty() => {}
            (Gap::None, _) => return false,
            (Gap::Space, _) => {
                self.out.push(' ');
                return false;
            }
            (_, Some(substitute)) => self.out.push_str(substitute),
            (Gap::Break, None) if self.format == Format::Markdown => self.out.push_str("  \n"),
            (Gap::Break | Gap::Line | Gap::Paragraph, None) => {
                self.close_written_marks();
                self.out.push('\n');
                if gap == Gap::Paragraph {
                    let shared = self.indents[..self.shared_indents]
                        .iter()
                        .map(|indent| &*indent.rest);
                    self.out.push_str(shared.collect::<String>().trim_end());
                    self.out.push('\n');
                }
            }
        }
        for indent in &mut self.indents {
            self.out
                .push_str(indent.marker.take().as_deref().unwrap_or(&indent.rest));
        }
        self.shared_indents = self.indents.len();
        true
    }

    /// Markdown's emphasis and links end with their block, so they are opened again in the next.
    fn close_written_marks(&mut self) {
        for mark in self.marks.iter_mut().rev().filter(|mark| mark.is_written) {
            self.out.push_str(&mark.closing);
            mark.is_written = false;
        }
    }
}

/// Appends a word so that Markdown reads it as text, with no more backslashes than that takes.
pub(super) fn escape(word: &str, starts_line: bool, out: &mut String) {
    let is_only = |symbols: &str| word.chars().all(|c| symbols.contains(c));
    if starts_line && (is_only("#") || is_only("-:|") || is_only("=") || word == "+") {
        out.push('\\');
        out.push_str(word);
        return;
    }
    let number = word
        .strip_suffix(['.', ')'])
        .filter(|digits| starts_line && digits.parse::<u32>().is_ok());
    for (at, c) in word.char_indices() {
        let before = &word[..at];
        let after = &word[at + c.len_utf8()..];
        let is_special = match c {
            '\\' | '`' | '*' | '[' | ']' | '~' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            // The next word may follow without a space, so only a `<` that is a word of its own is safe.
            '<' => {
                word != "<" && !after.starts_with(|next: char| next.is_ascii_digit() || next == '=')
            }
            '>' => starts_line && at == 0,
            '&' => starts_entity(&word[at..]),
            _ => number == Some(before),
        };
        // Two text nodes can together spell a tag.
        if at == 0
            && (c.is_ascii_alphabetic() || "/!?".contains(c))
            && out.ends_with('<')
            && !out.ends_with("\\<")
        {
            out.insert(out.len() - 1, '\\');
        }
        if is_special {
            out.push('\\');
        }
        out.push(c);
    }
}
