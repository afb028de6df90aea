//! `csv_parse`.

pub(crate) mod layout;
pub(crate) mod records;

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use toolwright::{State, ToolError, tool};

use self::layout::{Delimiter, Layout, Role};
use self::records::{Record, Records};
use super::options::{CsvParseOptions, check_input_size, or_default};
use crate::support::wording::Examples;

/// Keeps a result under the registry's default cap, which would cut it in the middle of a row.
const MAX_ROW_BYTES: usize = 1_500_000;
pub(crate) const EXTRA_KEY: &str = "_extra";
const FILE_EXTENSIONS: [&str; 9] = [
    "csv", "tsv", "tab", "psv", "txt", "dat", "gz", "xls", "xlsx",
];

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
    serializer.collect_map(cells.iter().map(|(column, cell)| (column, cell)))
}

/// Parse CSV or TSV text into rows of strings. Copes with quoted fields, title rows and empty rows,
/// and says in "notes" what it left out.
#[tool(tags = ["data"], read_only, idempotent, timeout_ms = 5000, overridable)]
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
    check_is_table(csv)?;
    // The second is a byte order mark that was read as Windows-1252.
    let text = csv
        .trim_start_matches('\u{FEFF}')
        .trim_start_matches("\u{EF}\u{BB}\u{BF}");
    let header_line = if has_header { None } else { Some(0) };
    let (mut layout, delimiter) = Layout::detect(text, delimiter, header_line);

    let mut notes = Vec::new();
    let mut columns = None;
    let mut rows = Vec::new();
    let mut row_bytes = 0;
    let mut total_rows = 0;
    for record in Records::new(text, delimiter.character(), 1) {
        let record = record?;
        match layout.role(&record) {
            Role::LeftOut => {}
            Role::Header => {
                notes = header_notes(&record);
                columns = Some(column_names(&record));
            }
            Role::Data => {
                total_rows += 1;
                if rows.len() < limit.min(options.max_rows) && row_bytes <= MAX_ROW_BYTES {
                    let row = to_row(record, columns.as_ref());
                    row_bytes += serde_json::to_string(&row).map_or(0, |json| json.len());
                    if row_bytes <= MAX_ROW_BYTES || rows.is_empty() {
                        rows.push(row);
                    }
                }
            }
        }
    }

    let truncated = rows.len() < total_rows;
    if truncated && row_bytes > MAX_ROW_BYTES {
        notes.push(format!(
            "Only the rows that fit in {MAX_ROW_BYTES} bytes are returned."
        ));
    } else if truncated && limit > options.max_rows {
        notes.push(format!(
            "At most {} rows are returned a call.",
            options.max_rows
        ));
    }
    if csv.contains(char::REPLACEMENT_CHARACTER) {
        notes.push(
            "The text contains \u{FFFD}, so it was probably read in the wrong encoding.".to_owned(),
        );
    }
    Ok(Table {
        headers: has_header.then(|| columns.map(|(names, _)| names).unwrap_or_default()),
        rows,
        total_rows,
        truncated,
        notes: [layout.into_notes(), notes].concat(),
    })
}

/// Refuses input that is not a table's text, such as a file name or a URL.
fn check_is_table(csv: &str) -> Result<(), ToolError> {
    if csv.contains('\0') {
        let hint = "It is a spreadsheet file, or UTF-16 read as another encoding. Send it as decoded CSV text.";
        return Err(ToolError::new("CSV input contains NUL characters").with_hint(hint));
    }
    let text = csv.trim().trim_matches(['"', '\'']).to_ascii_lowercase();
    let extension = text.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_location = FILE_EXTENSIONS.contains(&extension) || text.contains("://");
    if is_location && !text.contains(['\r', '\n', ',', ';', '\t', '|']) {
        let hint = "Read or fetch the file first, and pass its content.";
        return Err(
            ToolError::new("csv is a file name or URL, not the file's content").with_hint(hint),
        );
    }
    Ok(())
}

/// `columns` are the header's names and the key for surplus fields.
fn to_row(record: Record<'_>, columns: Option<&(Vec<String>, String)>) -> Row {
    let mut fields = record.fields.into_iter().map(String::from);
    let Some((names, extra_key)) = columns else {
        return Row::Plain(fields.collect());
    };
    let cell = |name: &String| (name.clone(), Cell::Field(fields.next().unwrap_or_default()));
    let mut cells: Vec<_> = names.iter().map(cell).collect();
    if fields.len() > 0 {
        cells.push((extra_key.clone(), Cell::Surplus(fields.collect())));
    }
    Row::Named(cells)
}

/// Adds notes on column names that are probably not what the author intended.
fn header_notes(header: &Record<'_>) -> Vec<String> {
    let mut unnamed = Examples::default();
    for (column, name) in (1..).zip(&header.fields) {
        if name.trim().is_empty() {
            unnamed.add(column);
        }
    }
    let spaced = header.is_spaced().then(|| {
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
