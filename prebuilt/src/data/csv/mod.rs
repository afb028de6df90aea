//! `csv_parse`.

mod layout;
mod records;

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use toolwright::{State, ToolError, tool};

use self::layout::Delimiter;
use self::records::{MAX_FIELDS, Malformed, Record, Records};
use super::options::{CsvParseOptions, check_input_size, or_default};
use crate::support::wording::{Examples, failure, shorten};

/// Keeps a result under the registry's default cap, which would cut it in the middle of a row.
const MAX_ROW_BYTES: usize = 1_500_000;
const EXTRA_KEY: &str = "_extra";

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Table {
    /// Null without a header.
    headers: Option<Vec<String>>,
    rows: Vec<Row>,
    /// All data rows, returned or not.
    total_rows: usize,
    truncated: bool,
    /// What was detected, left out or irregular.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Row {
    Named(
        #[serde(serialize_with = "as_object")]
        #[schemars(with = "HashMap<String, Cell>")]
        Vec<(String, Cell)>,
    ),
    Plain(Vec<String>),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Cell {
    Field(String),
    /// The fields beyond the last column.
    Surplus(Vec<String>),
}

fn as_object<S: Serializer>(cells: &[(String, Cell)], serializer: S) -> Result<S::Ok, S::Error> {
    let mut object = serializer.serialize_map(Some(cells.len()))?;
    cells
        .iter()
        .try_for_each(|(column, cell)| object.serialize_entry(column, cell))?;
    object.end()
}

/// Parse CSV or TSV text into rows of strings. Copes with quoted fields, title rows and empty rows,
/// and says in "notes" what it left out.
#[tool(tags = ["data"], read_only, idempotent, sandbox_execution = false, timeout_ms = 5000, overridable)]
pub(super) fn csv_parse(
    /// The text itself, not a file name.
    #[arg(min_len = 1)]
    csv: &str,
    /// Leave out to detect it.
    delimiter: Option<Delimiter>,
    /// Whether a header names the columns. Rows are objects if so, else arrays.
    #[arg(rename = "hasHeader", default = true)]
    has_header: bool,
    /// Most rows to return. totalRows counts all.
    #[arg(default = 100, min = 1, max = 10_000)]
    limit: usize,
    options: Option<State<CsvParseOptions>>,
) -> Result<Table, ToolError> {
    let options = or_default(options);
    check_input_size("CSV", csv, options.max_input_bytes)?;
    let mut notes = Vec::new();
    let records = open(csv, delimiter, has_header, &mut notes)?;
    let titles = if has_header {
        layout::title_rows(records.clone())
    } else {
        0
    };

    let mut builder = TableBuilder {
        has_header,
        titles,
        limit: limit.min(options.max_rows),
        ..Default::default()
    };
    for record in records {
        builder.add(record?);
    }
    if limit > options.max_rows && builder.total_rows > options.max_rows {
        notes.push(format!(
            "At most {} rows are returned a call.",
            options.max_rows
        ));
    }
    Ok(builder.finish(notes))
}

/// Gets past what comes before the first record, and settles the delimiter.
fn open<'a>(
    csv: &'a str,
    given: Option<Delimiter>,
    has_header: bool,
    notes: &mut Vec<String>,
) -> Result<Records<'a>, ToolError> {
    if csv.contains('\0') {
        let hint = "It is a spreadsheet file, or UTF-16 read as another encoding. Send it as decoded CSV text.";
        return Err(failure("CSV input contains NUL characters", hint));
    }
    if csv.contains(char::REPLACEMENT_CHARACTER) {
        notes.push(
            "The text contains \u{FFFD}, so it was probably read in the wrong encoding.".to_owned(),
        );
    }
    // The second is a BOM that was read as Windows-1252.
    let text = csv
        .trim_start_matches('\u{FEFF}')
        .trim_start_matches("\u{EF}\u{BB}\u{BF}");
    let mut first_line = 1;
    let text = layout::inside_code_fence(text).map_or(text, |inside| {
        notes.push("Left out the code fence around the text.".to_owned());
        first_line += 1;
        inside
    });
    if let Some((declared, rest)) = Delimiter::declared(text) {
        notes.push(format!(
            "Left out the sep= line, which declares the {}.",
            declared.name()
        ));
        return Ok(Records::new(
            rest,
            given.unwrap_or(declared).character(),
            first_line + 1,
        ));
    }
    let delimiter = given.unwrap_or_else(|| {
        let (best, rival) = Delimiter::detect(text, has_header);
        let name = best.name();
        notes.extend(match rival {
            Some(rival) => Some(format!(
                "Split at the {name}, but the {} fits too. Set delimiter to choose.",
                rival.name()
            )),
            None => {
                (best != Delimiter::Comma).then(|| format!("Detected the {name} as the delimiter."))
            }
        });
        best
    });
    Ok(Records::new(text, delimiter.character(), first_line))
}

impl From<Malformed> for ToolError {
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::UnterminatedQuote { line } => {
                let hint = "Close the quote that opens on this line. A quote inside a field is written twice.";
                failure("unterminated quoted field", hint).with("line", line)
            }
            Malformed::TooManyFields { line } => failure(
                format!("a row has more than {MAX_FIELDS} fields"),
                "Check the line breaks.",
            )
            .with("line", line),
        }
    }
}

#[derive(Default)]
struct TableBuilder {
    has_header: bool,
    /// Title rows that are still to come.
    titles: usize,
    limit: usize,
    /// The header's names, then the key for surplus fields.
    columns: Option<(Vec<String>, String)>,
    /// Fields in the header, or in the first row without one.
    width: usize,
    rows: Vec<Row>,
    row_bytes: usize,
    total_rows: usize,
    header_notes: Vec<String>,
    title_texts: Examples,
    blank_lines: Examples,
    short_lines: Examples,
    long_lines: Examples,
}

impl TableBuilder {
    fn add(&mut self, record: Record<'_>) {
        if record.fields.is_empty() {
            return;
        }
        // In a single column, `""` or a space is a value.
        if record.is_blank() && (record.fields.len() > 1 || self.width != 1) {
            return self.blank_lines.add(record.line);
        }
        if self.titles > 0 {
            self.titles -= 1;
            let title = record.filled_fields().collect::<Vec<_>>().join(" ");
            return self
                .title_texts
                .add(format_args!("\"{}\"", shorten(&title, 200)));
        }
        if self.width == 0 {
            self.width = record.fields.len();
            if self.has_header {
                self.header_notes = header_notes(&record);
                self.columns = Some(column_names(&record));
                return;
            }
        }
        if self.has_header && record.fields.len() != self.width {
            let lines = if record.fields.len() < self.width {
                &mut self.short_lines
            } else {
                &mut self.long_lines
            };
            lines.add(record.line);
        }
        self.total_rows += 1;
        if self.rows.len() < self.limit && self.row_bytes <= MAX_ROW_BYTES {
            let row = self.row(record);
            self.row_bytes += serde_json::to_string(&row).map_or(0, |json| json.len());
            if self.row_bytes <= MAX_ROW_BYTES || self.rows.is_empty() {
                self.rows.push(row);
            }
        }
    }

    fn row(&self, record: Record<'_>) -> Row {
        let mut fields = record.fields.into_iter().map(String::from);
        let Some((names, extra_key)) = &self.columns else {
            return Row::Plain(fields.collect());
        };
        let cell = |name: &String| (name.clone(), Cell::Field(fields.next().unwrap_or_default()));
        let mut cells: Vec<_> = names.iter().map(cell).collect();
        if fields.len() > 0 {
            cells.push((extra_key.clone(), Cell::Surplus(fields.collect())));
        }
        Row::Named(cells)
    }

    fn finish(self, mut notes: Vec<String>) -> Table {
        let truncated = self.rows.len() < self.total_rows;
        let irregular = [
            self.title_texts.note("Left out above the header"),
            self.blank_lines
                .note("Left out rows without values, at lines"),
            self.short_lines
                .note("Padded rows that are shorter than the header, at lines"),
            self.long_lines
                .note("Found more fields than the header has, at lines"),
            (truncated && self.row_bytes > MAX_ROW_BYTES)
                .then(|| format!("Only the rows that fit in {MAX_ROW_BYTES} bytes are returned.")),
        ];
        notes.extend(irregular.into_iter().flatten().chain(self.header_notes));
        let headers = self
            .has_header
            .then(|| self.columns.map(|(names, _)| names).unwrap_or_default());
        Table {
            headers,
            rows: self.rows,
            total_rows: self.total_rows,
            truncated,
            notes,
        }
    }
}

/// Points out what makes a header's names differ from those that its author had in mind.
fn header_notes(header: &Record<'_>) -> Vec<String> {
    let mut unnamed = Examples::default();
    for (column, name) in (1..).zip(&header.fields) {
        if name.trim().is_empty() {
            unnamed.add(column);
        }
    }
    let is_spaced =
        header.fields.len() > 1 && header.fields[1..].iter().all(|name| name.starts_with(' '));
    let spaced = is_spaced.then(|| {
        "The space after each delimiter is kept, and a quote after it is plain text.".to_owned()
    });
    unnamed
        .note("The header has no name for these columns")
        .into_iter()
        .chain(spaced)
        .collect()
}

/// Numbers each repeated name, passing over the names that other columns have.
fn column_names(header: &Record<'_>) -> (Vec<String>, String) {
    let given: HashSet<&str> = header.fields.iter().map(|name| &**name).collect();
    let mut uses = HashMap::<&str, usize>::new();
    let mut unique = |name| {
        let count = uses.entry(name).or_default();
        loop {
            *count += 1;
            match format!("{name}_{count}") {
                _ if *count == 1 => return str::to_owned(name),
                numbered if !given.contains(&*numbered) => return numbered,
                _ => {}
            }
        }
    };
    let names = header.fields.iter().map(|name| unique(&**name)).collect();
    (names, unique(EXTRA_KEY))
}
