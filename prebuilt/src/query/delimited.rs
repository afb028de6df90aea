//! Streams a CSV or TSV file through `csv_parse`'s reader.

use toolwright::ToolError;

use super::source::{Cell, Input, MAX_ROW_BYTES, OnRow, Outline, Place, Source, check_names};
use crate::data::csv::EXTRA_KEY;
use crate::data::csv::layout::{Layout, Role};
use crate::data::csv::records::{Malformed, Record, Records};

pub(super) fn read(
    input: &mut Input<'_>,
    source: &Source,
    on_row: OnRow<'_>,
) -> Result<Outline, ToolError> {
    let (layout, delimiter) = Layout::detect(&input.text, source.delimiter, source.header_line);
    let mut reader = Reader {
        layout,
        ..Reader::default()
    };
    let mut line = 1;
    loop {
        let mut records = Records::new(&input.text, delimiter.character(), line);
        let mut unread = input.text.len();
        loop {
            records.skips_spaces = reader.is_spaced;
            match records.next() {
                // A record that reaches the end of the window may go on beyond it.
                Some(Ok(record)) if input.is_complete || !records.rest.is_empty() => {
                    reader.add(record, on_row)?
                }
                Some(Err(Malformed::UnterminatedQuote { .. })) if !input.is_complete => break,
                Some(Err(malformed)) => return Err(malformed.into()),
                Some(Ok(_)) | None => break,
            }
            unread = records.rest.len();
            line = records.line;
        }
        if input.is_complete {
            return Ok(Outline {
                delimiter: Some(delimiter),
                ..reader.finish()
            });
        }
        if unread > MAX_ROW_BYTES {
            let cause = format!("a row is larger than {MAX_ROW_BYTES} bytes");
            return Err(ToolError::new(cause)
                .with_hint("Look for a quote that does not close.")
                .with("line", line));
        }
        input.text.drain(..input.text.len() - unread);
        // Doubling keeps the time linear when one row spans many pieces.
        input.fill((unread * 2).min(MAX_ROW_BYTES))?;
    }
}

#[derive(Default)]
struct Reader {
    layout: Layout,
    names: Vec<String>,
    has_header: bool,
    is_spaced: bool,
    has_surplus: bool,
    notes: Vec<String>,
}

impl Reader {
    fn add(&mut self, record: Record<'_>, on_row: OnRow<'_>) -> Result<(), ToolError> {
        match self.layout.role(&record) {
            Role::LeftOut => Ok(()),
            Role::Header => self.add_header(&record),
            Role::Data => self.add_row(record, on_row),
        }
    }

    fn add_header(&mut self, header: &Record<'_>) -> Result<(), ToolError> {
        self.has_header = true;
        self.is_spaced = header.is_spaced();
        let name = |field: &str| {
            let name = field.trim();
            // After a space, the reader has taken the quotes for text.
            let unquoted = name
                .strip_prefix('"')
                .and_then(|name| name.strip_suffix('"'));
            unquoted.unwrap_or(name).to_owned()
        };
        self.names = header.fields.iter().map(|field| name(field)).collect();
        if self.is_spaced {
            self.notes
                .push("Left out the spaces after each delimiter.".to_owned());
        }
        let last_name = self
            .names
            .iter()
            .rposition(|name| !name.is_empty())
            .unwrap_or(0);
        let is_odd = |name: &String| !name.contains(char::is_alphabetic);
        if self.names[..=last_name].iter().any(is_odd) || self.names.len() - last_name > 2 {
            self.notes.push(format!(
                "Line {} is the header, though it has blanks or figures. Set header_line if the names \
                 are on another line, or to 0 if there are none.",
                header.line
            ));
        }
        check_names(&self.names)
    }

    fn add_row(&mut self, mut record: Record<'_>, on_row: OnRow<'_>) -> Result<(), ToolError> {
        if !self.has_header && record.fields.len() > self.names.len() {
            self.names.resize(record.fields.len(), String::new());
            check_names(&self.names)?;
        }
        let surplus = record
            .fields
            .split_off(self.names.len().min(record.fields.len()));
        let mut cells: Vec<_> = record
            .fields
            .into_iter()
            .map(|field| {
                if field.is_empty() {
                    Cell::Null
                } else {
                    Cell::Field(field)
                }
            })
            .collect();
        if surplus.iter().any(|field| !field.trim().is_empty()) {
            self.has_surplus = true;
            cells.push(Cell::Text(serde_json::json!(surplus).to_string().into()));
        }
        on_row(Place::Line(record.line), &cells)
    }

    fn finish(mut self) -> Outline {
        let mut notes = self.layout.into_notes();
        notes.append(&mut self.notes);
        if self.has_surplus {
            self.names.push(EXTRA_KEY.to_owned());
            notes.push(
                "The last column holds the fields beyond the header. Where it is not NULL, an \
                 unquoted delimiter, as in 1,234.50, may have moved values into the wrong columns."
                    .to_owned(),
            );
        }
        Outline {
            names: self.names,
            delimiter: None,
            notes,
        }
    }
}
