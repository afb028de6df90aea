//! Splits CSV text into records.
//!
//! The `csv` crate is not used, since it silently reads an unclosed quote as one long field.

use std::borrow::Cow;

use toolwright::ToolError;

/// Excel's limit is 16,384.
const MAX_FIELDS: usize = 20_000;

pub(crate) struct Record<'a> {
    /// The line that it starts on.
    pub(crate) line: usize,
    /// Empty for an empty line.
    pub(crate) fields: Vec<Cow<'a, str>>,
    /// Quotes that do not enclose a whole field, which are a sign of the wrong delimiter.
    pub(crate) has_stray_quotes: bool,
}

impl Record<'_> {
    pub(crate) fn filled_fields(&self) -> impl Iterator<Item = &str> {
        self.fields
            .iter()
            .map(|field| field.trim())
            .filter(|field| !field.is_empty())
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.filled_fields().next().is_none()
    }

    /// Whether a space follows each delimiter.
    pub(crate) fn is_spaced(&self) -> bool {
        self.fields.len() > 1 && self.fields[1..].iter().all(|field| field.starts_with(' '))
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Malformed {
    UnterminatedQuote { line: usize },
    TooManyFields { line: usize },
}

impl From<Malformed> for ToolError {
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::UnterminatedQuote { line } => {
                let hint = "Close the quote that opens on this line. A quote inside a field is written twice.";
                ToolError::new("unterminated quoted field")
                    .with_hint(hint)
                    .with("line", line)
            }
            Malformed::TooManyFields { line } => {
                let cause = format!("a row has more than {MAX_FIELDS} fields");
                ToolError::new(cause)
                    .with_hint("Check the line breaks.")
                    .with("line", line)
            }
        }
    }
}

/// Ends after its first error.
pub(crate) struct Records<'a> {
    /// What is still to be read, and the line that it starts on.
    pub(crate) rest: &'a str,
    pub(crate) line: usize,
    /// Whether spaces after a delimiter are passed over.
    pub(crate) skips_spaces: bool,
    delimiter: char,
}

impl<'a> Records<'a> {
    pub(crate) fn new(text: &'a str, delimiter: char, first_line: usize) -> Self {
        Self {
            rest: text,
            delimiter,
            line: first_line,
            skips_spaces: false,
        }
    }

    fn record(&mut self) -> Result<Record<'a>, Malformed> {
        let mut record = Record {
            line: self.line,
            fields: Vec::new(),
            has_stray_quotes: false,
        };
        let mut has_field = !self.rest.starts_with(['\r', '\n']);
        while has_field {
            if record.fields.len() == MAX_FIELDS {
                return Err(Malformed::TooManyFields { line: record.line });
            }
            let quoted = self.quoted()?;
            let bare = self.bare();
            record.has_stray_quotes |= bare.contains('"') || (quoted.is_some() && !bare.is_empty());
            record.fields.push(quoted.unwrap_or_default() + bare);
            has_field = self.skip(self.delimiter);
            if self.skips_spaces {
                self.rest = self.rest.trim_start_matches(' ');
            }
        }
        self.skip('\r');
        self.skip('\n');
        self.line += 1;
        Ok(record)
    }

    fn quoted(&mut self) -> Result<Option<Cow<'a, str>>, Malformed> {
        if !self.skip('"') {
            return Ok(None);
        }
        let mut end = 0;
        loop {
            end += self.rest[end..]
                .find('"')
                .ok_or(Malformed::UnterminatedQuote { line: self.line })?;
            if !self.rest[end + 1..].starts_with('"') {
                break;
            }
            end += 2;
        }
        let inside = &self.rest[..end];
        self.rest = &self.rest[end + 1..];
        self.line += inside.matches(['\r', '\n']).count() - inside.matches("\r\n").count();
        Ok(Some(if inside.contains('"') {
            inside.replace("\"\"", "\"").into()
        } else {
            inside.into()
        }))
    }

    fn bare(&mut self) -> &'a str {
        let is_end = |byte: u8| matches!(byte, b'\r' | b'\n') || byte == self.delimiter as u8;
        let end = self
            .rest
            .bytes()
            .position(is_end)
            .unwrap_or(self.rest.len());
        let (bare, rest) = self.rest.split_at(end);
        self.rest = rest;
        bare
    }

    fn skip(&mut self, expected: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(expected) else {
            return false;
        };
        self.rest = rest;
        true
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.rest.is_empty()).then(|| self.record().inspect_err(|_| self.rest = ""))
    }
}
