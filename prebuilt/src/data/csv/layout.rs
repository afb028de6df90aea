//! Works out how a table was saved: its delimiter, and where its header is.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Deserialize;

use super::records::{Record, Records};
use crate::support::wording::{Examples, shorten};

/// How many rows are sampled to detect the layout.
const SAMPLE_ROWS: usize = 100;
const MAX_TITLE_ROWS: usize = 20;
const CODE_FENCE: &str = "```";
/// What spreadsheets call a row of totals.
#[rustfmt::skip]
const TOTAL_LABELS: [&str; 14] = [
    "total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "totaal",
    "suma", "Итого", "合计", "合計", "합계",
];

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
// The derive leaves aliases out, and the validator would then refuse them.
#[schemars(extend("enum" = [",", ";", "\t", "|", "comma", "semicolon", "tab", "pipe"]))]
pub(crate) enum Delimiter {
    #[serde(rename = ",", alias = "comma")]
    Comma,
    #[serde(rename = ";", alias = "semicolon")]
    Semicolon,
    #[serde(rename = "\t", alias = "tab")]
    Tab,
    #[serde(rename = "|", alias = "pipe")]
    Pipe,
}

impl Delimiter {
    /// A tie goes to the later one, which is less likely to be part of a value such as `1,5`.
    const CANDIDATES: [Self; 4] = [Self::Pipe, Self::Comma, Self::Semicolon, Self::Tab];

    pub(crate) fn character(self) -> char {
        match self {
            Self::Comma => ',',
            Self::Semicolon => ';',
            Self::Tab => '\t',
            Self::Pipe => '|',
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Comma => "comma",
            Self::Semicolon => "semicolon",
            Self::Tab => "tab",
            Self::Pipe => "pipe",
        }
    }

    /// The delimiter that Excel's `sep=;` line names.
    fn declared(line: &str) -> Option<Self> {
        let line = line.trim_matches('"').to_ascii_lowercase();
        let value = line
            .strip_prefix("sep=")
            .filter(|value| !value.is_empty())?;
        Self::CANDIDATES
            .into_iter()
            .find(|delimiter| value.chars().all(|c| c == delimiter.character()))
    }
}

/// The role of a record in its table.
pub(crate) enum Role {
    LeftOut,
    Header,
    Data,
}

/// Classifies each record of a table in turn as header, data or neither.
#[derive(Default)]
pub(crate) struct Layout {
    has_header: bool,
    is_fenced: bool,
    /// Lines at the top that are no part of the table.
    skipped_lines: usize,
    /// Title rows that are still to come.
    titles: usize,
    /// Fields in the header, or in the first row without one.
    width: usize,
    has_data: bool,
    /// The line and the fields of a first data row without figures, until the next row is seen.
    possible_units: Option<(usize, Vec<String>)>,
    notes: Vec<String>,
    title_texts: Examples,
    blank_lines: Examples,
    short_lines: Examples,
    long_lines: Examples,
    total_lines: Examples,
    joined_lines: Examples,
}

impl Layout {
    /// Detects the layout from the start of a text. `header_line` is 0 for no header, or `None` to
    /// find it.
    pub(crate) fn detect(
        text: &str,
        given: Option<Delimiter>,
        header_line: Option<usize>,
    ) -> (Self, Delimiter) {
        let mut lines = text.lines().flat_map(|line| line.split('\r'));
        let first_line = lines.next().unwrap_or_default();
        let is_fenced = first_line.starts_with(CODE_FENCE)
            && first_line[3..].trim().chars().all(char::is_alphanumeric);
        let mut layout = Self {
            has_header: header_line != Some(0),
            is_fenced,
            ..Self::default()
        };
        let declared = if is_fenced {
            layout
                .notes
                .push("Left out the code fence around the text.".to_owned());
            lines.next().and_then(Delimiter::declared)
        } else {
            Delimiter::declared(first_line)
        };
        if let Some(name) = declared.map(Delimiter::name) {
            layout.notes.push(format!(
                "Left out the sep= line, which declares the {name}."
            ));
        }
        let preamble = usize::from(declared.is_some()) + usize::from(is_fenced);
        layout.skipped_lines = header_line.unwrap_or(0).saturating_sub(1).max(preamble);
        let delimiter = given
            .or(declared)
            .unwrap_or_else(|| layout.best_delimiter(text));
        if header_line.is_none() {
            layout.titles = title_count(&layout.sample(text, delimiter));
        }
        (layout, delimiter)
    }

    pub(crate) fn role(&mut self, record: &Record<'_>) -> Role {
        let width = record.fields.len();
        if width == 0 || self.is_outside(record) {
            return Role::LeftOut;
        }
        // In a single column, `""` or a space is a value.
        if record.is_blank() && (width > 1 || self.width != 1) {
            self.blank_lines.add(record.line);
            return Role::LeftOut;
        }
        if self.titles > 0 {
            self.titles -= 1;
            let title = record.filled_fields().collect::<Vec<_>>().join(" ");
            self.title_texts
                .add(format_args!("\"{}\"", shorten(&title, 200)));
            return Role::LeftOut;
        }
        if self.width == 0 {
            self.width = width;
            if self.has_header {
                return Role::Header;
            }
        }
        self.note_units(record);
        self.note_irregular_row(record);
        Role::Data
    }

    /// Adds a note if the first data row has only words and the next has numbers, as a row of units
    /// does. The row is kept, since it could also be data with missing values.
    fn note_units(&mut self, record: &Record<'_>) {
        let is_figure = |field: &str| {
            let is_exponent = || field.trim().parse::<f64>().is_ok();
            field.contains(char::is_numeric)
                && (!field.contains(char::is_alphabetic) || is_exponent())
        };
        if let Some((line, above)) = self.possible_units.take() {
            let mut columns = above.iter().zip(&record.fields);
            if columns.any(|(above, field)| !above.trim().is_empty() && is_figure(field)) {
                self.notes.push(format!(
                    "Line {line} is kept and counted as data, but may be units or more of the header."
                ));
            }
        }
        if self.has_header && !self.has_data && !record.filled_fields().any(is_figure) {
            let fields = record.fields.iter().map(ToString::to_string).collect();
            self.possible_units = Some((record.line, fields));
        }
        self.has_data = true;
    }

    /// Remembers a data row that would distort a count or a sum.
    fn note_irregular_row(&mut self, record: &Record<'_>) {
        let width = record.fields.len();
        if self.has_header && width < self.width {
            self.short_lines.add(record.line);
        } else if self.has_header && width > self.width {
            self.long_lines.add(record.line);
        }
        let label = record.filled_fields().next().unwrap_or_default();
        let label = label.trim_end_matches(':');
        if TOTAL_LABELS
            .iter()
            .any(|total| label.eq_ignore_ascii_case(total))
        {
            self.total_lines
                .add(format_args!("{} (\"{label}\")", record.line));
        }
        let spans_lines = |field: &Cow<'_, str>| field.contains(['\r', '\n']);
        if record.has_stray_quotes && record.fields.iter().any(spans_lines) {
            self.joined_lines.add(record.line);
        }
    }

    /// What was detected, left out or irregular.
    pub(crate) fn into_notes(self) -> Vec<String> {
        let irregular = [
            self.title_texts.note("Left out above the header"),
            self.blank_lines
                .note("Left out rows without values, at lines"),
            self.short_lines
                .note("Padded rows that are shorter than the header, at lines"),
            self.long_lines
                .note("Found more fields than the header has, at lines"),
            self.total_lines
                .note("Rows that look like totals are kept and counted as data, at lines"),
            self.joined_lines
                .note("A stray quote may have joined several rows into one, at lines"),
        ];
        self.notes
            .into_iter()
            .chain(irregular.into_iter().flatten())
            .collect()
    }

    fn is_outside(&self, record: &Record<'_>) -> bool {
        let is_fence = matches!(&record.fields[..], [only] if only.trim() == CODE_FENCE);
        record.line <= self.skipped_lines || (self.is_fenced && is_fence)
    }

    /// The first rows that are not blank.
    fn sample<'a>(&self, text: &'a str, delimiter: Delimiter) -> Vec<Row<'a>> {
        let records = Records::new(text, delimiter.character(), 1).map_while(Result::ok);
        let mut rows = Vec::new();
        let mut follows_gap = false;
        for record in records.filter(|record| !self.is_outside(record)) {
            let is_blank = record.is_blank();
            if !is_blank {
                rows.push(Row {
                    record,
                    follows_gap,
                });
            }
            if rows.len() == SAMPLE_ROWS {
                break;
            }
            follows_gap = is_blank;
        }
        rows
    }

    /// The delimiter that makes the most regular table.
    fn best_delimiter(&mut self, text: &str) -> Delimiter {
        let mut fits = Delimiter::CANDIDATES
            .map(|delimiter| (self.regularity(&self.sample(text, delimiter)), delimiter));
        fits.sort_by_key(|(fit, _)| *fit);
        let [.., (rival_fit, runner_up), (Some(fit), best)] = fits else {
            return Delimiter::Comma;
        };
        let name = best.name();
        if rival_fit == Some(fit) {
            let runner_up = runner_up.name();
            self.notes.push(format!(
                "Split at the {name}, but the {runner_up} fits too. Set delimiter to choose."
            ));
        } else if best != Delimiter::Comma {
            self.notes
                .push(format!("Detected the {name} as the delimiter."));
        }
        best
    }

    /// Scores a delimiter by how many rows in a thousand are cleanly quoted and as wide as the
    /// table. `None` if it gives only one column.
    fn regularity(&self, sample: &[Row<'_>]) -> Option<usize> {
        let titles = if self.has_header {
            title_count(sample)
        } else {
            0
        };
        let width = if self.has_header {
            sample.get(titles)?.record.fields.len()
        } else {
            usual_width(sample)?
        };
        let is_regular =
            |row: &&Row<'_>| row.record.fields.len() == width && !row.record.has_stray_quotes;
        let regular = sample[titles..].iter().filter(is_regular).count();
        // A title row counts half. Otherwise one stray value could pass for the header of a short
        // table.
        (width > 1).then(|| (regular * 1000 + titles * 500) / sample.len())
    }
}

struct Row<'a> {
    record: Record<'a>,
    follows_gap: bool,
}

fn usual_width(rows: &[Row<'_>]) -> Option<usize> {
    let widths = || rows.iter().map(|row| row.record.fields.len());
    widths().max_by_key(|&width| (widths().filter(|&other| other == width).count(), width))
}

/// How many rows stand above the header.
fn title_count(sample: &[Row<'_>]) -> usize {
    let is_name = |field: &str| field.contains(char::is_alphabetic);
    let is_all_names = |row: &Row<'_>| row.record.filled_fields().all(is_name);
    // In a double-spaced file every row is followed by an empty one, so that does not mark a title.
    let is_double_spaced = sample.iter().skip(1).all(|row| row.follows_gap);
    let is_header = |&index: &usize| {
        let header = &sample[index].record;
        let width = header.fields.len();
        let names = header.filled_fields().count();
        let is_set_apart = sample[index].follows_gap && !is_double_spaced;
        // A spreadsheet pads a title to the table's width, so that it looks like the header `id,,`.
        // It counts as a title only if a row of names follows, with numbers in the row below that.
        let names_figures = is_all_names(&sample[index]) && !is_all_names(&sample[index + 1]);
        // One column of values like `Doe, Jo`, saved without quotes.
        let is_one_value = width == 2 && header.fields[1].starts_with(' ');
        let is_title = |Row { record, .. }: &Row<'_>| {
            let first = record.fields[0].trim();
            let values = record.filled_fields().count();
            let is_narrow = record.fields.len() < width;
            let is_remark = (values == 1 && !first.is_empty())
                || first.starts_with('#')
                || first.ends_with(':');
            let stands_apart = is_set_apart && (is_narrow || is_remark || values * 2 <= width);
            values < names
                && (stands_apart || (is_remark && !is_one_value && (is_narrow || names_figures)))
        };
        sample[..index].iter().all(is_title)
            && header.filled_fields().any(is_name)
            && usual_width(&sample[index + 1..]).is_some_and(|usual| (2..=width).contains(&usual))
    };
    (1..sample.len().saturating_sub(1))
        .take(MAX_TITLE_ROWS)
        .find(is_header)
        .unwrap_or(0)
}
