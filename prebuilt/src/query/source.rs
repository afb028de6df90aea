//! A file of rows, and how to read it.

use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::ToolError;

use super::deadline::Deadline;
use super::number::DecimalSeparator;
use crate::data::csv::layout::Delimiter;
use crate::support::charset::TextStream;
use crate::support::fs::workspace::{Location, Workspace};
use crate::support::fs::{errors, text};

pub(super) const MAX_ROW_BYTES: usize = 16 << 20;
/// SQLite's own limit.
pub(super) const MAX_COLUMNS: usize = 2000;
/// Every result lists the names.
const MAX_NAMES_BYTES: usize = 200_000;
/// How much text the format and the layout are judged by.
const SAMPLE_BYTES: usize = 256 << 10;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Source {
    /// The file, relative to the workspace root.
    pub(super) path: String,
    /// Such as utf-8, utf-16le or windows-1252. Leave out to detect it.
    encoding: Option<String>,
    /// CSV only. Leave out to detect it.
    pub(super) delimiter: Option<Delimiter>,
    /// CSV only: the line with the column names, or 0 if there is none. Leave out to detect it.
    pub(super) header_line: Option<usize>,
    /// CSV only: settles whether 1,234 is a fraction. Leave out to detect it.
    pub(super) decimal_separator: Option<DecimalSeparator>,
    /// Columns to keep as text though they look like numbers, such as version numbers.
    #[schemars(length(max = 2000))]
    pub(super) text_columns: Option<Vec<String>>,
}

#[derive(Clone)]
pub(super) enum Cell<'a> {
    Null,
    /// From CSV, where only the whole column can tell whether it is a number.
    Field(Cow<'a, str>),
    Text(Cow<'a, str>),
    Number(&'a str),
    Bool(bool),
}

/// Where a row is in its file.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Line(usize),
    Record(usize),
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Record(number) => write!(f, "record {number}"),
        }
    }
}

/// Takes each row's cells, in column order. A row may end before the last column.
pub(super) type OnRow<'f> = &'f mut dyn FnMut(Place, &[Cell<'_>]) -> Result<(), ToolError>;

/// What a reader knows once it has read a whole file.
#[derive(Default)]
pub(super) struct Outline {
    pub(super) names: Vec<String>,
    pub(super) delimiter: Option<Delimiter>,
    pub(super) notes: Vec<String>,
}

/// A file's text, of which a window is held.
pub(super) struct Input<'a> {
    stream: TextStream<File>,
    path: &'a str,
    deadline: &'a Deadline,
    pub(super) text: String,
    /// Whether `text` reaches the end of the file.
    pub(super) is_complete: bool,
}

impl<'a> Input<'a> {
    pub(super) fn open(
        source: &Source,
        location: &'a Location,
        workspace: &Workspace,
        deadline: &'a Deadline,
    ) -> Result<Self, ToolError> {
        let named = text::named_charset(source.encoding.as_deref())?;
        let stream = text::stream(workspace.open_file(location)?, &location.shown, named)?;
        let mut input = Self {
            stream,
            path: &location.shown,
            deadline,
            text: String::new(),
            is_complete: false,
        };
        input.fill(SAMPLE_BYTES)?;
        Ok(input)
    }

    /// Reads on until `text` has more than `bytes`, or the file ends.
    pub(super) fn fill(&mut self, bytes: usize) -> Result<(), ToolError> {
        while self.text.len() <= bytes && !self.is_complete {
            self.deadline.check()?;
            match self.stream.next_piece() {
                Ok(Some(piece)) => self.text.push_str(piece),
                Ok(None) => self.is_complete = true,
                Err(error) => return Err(errors::system("read the file", self.path, error)),
            }
        }
        Ok(())
    }

    /// By its name, or by starting with an object or an array of them.
    pub(super) fn is_json(&self) -> bool {
        let extension = Path::new(self.path).extension().unwrap_or_default();
        let start: String = self
            .text
            .chars()
            .filter(|c| !c.is_whitespace())
            .take(3)
            .collect();
        ["json", "jsonl", "ndjson"]
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
            || start.trim_start_matches('[').starts_with("{\"")
    }

    pub(super) fn guessed_encoding(&self) -> Option<&'static str> {
        self.stream.charset().guessed_name()
    }

    pub(super) fn encoding_notes(&self) -> Vec<String> {
        let charset = self.stream.charset();
        let mut notes = Vec::from_iter(text::guess_note(charset));
        if self.stream.had_malformed_bytes() {
            let name = charset.name();
            notes.push(format!("Bytes that are not valid {name} were read as \u{FFFD}. Set encoding if it is another."));
        }
        notes
    }
}

pub(super) fn check_names(names: &[String]) -> Result<(), ToolError> {
    let hint = "Each row must be one record, with the same few keys or columns as the others.";
    if names.len() > MAX_COLUMNS {
        return Err(
            ToolError::new(format!("the file has more than {MAX_COLUMNS} columns")).with_hint(hint),
        );
    }
    if names.iter().map(String::len).sum::<usize>() > MAX_NAMES_BYTES {
        return Err(ToolError::new(format!(
            "the column names take more than {MAX_NAMES_BYTES} bytes"
        ))
        .with_hint(hint));
    }
    Ok(())
}
