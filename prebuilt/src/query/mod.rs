//! `query_file`: one read-only SQL query over CSV, TSV, JSON or JSON Lines files under the root.
//!
//! Needs the `query` feature.
//!
//! The root is that of the file tools: the context's `file_tool_root` setting, else
//! `workspace_root`, else the current directory.
//!
//! ```
//! use toolwright::ToolContext;
//! use toolwright_prebuilt::query::{self, QueryFileOptions};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let root = tempfile::tempdir()?;
//! std::fs::write(root.path().join("sales.csv"), "item,price\nTea,3\nCake,4\n")?;
//! let ctx = ToolContext::new().with_config("file_tool_root", root.path().to_str().unwrap());
//!
//! let tool = query::query_file(QueryFileOptions::default())?;
//! let result = tool.call(r#"{"path": "sales.csv", "sql": "SELECT sum(price) FROM data"}"#, &ctx).await;
//! assert!(result.text().contains(r#""rows":[[7]]"#));
//! # Ok(()) }
//! ```

mod columns;
mod database;
mod deadline;
mod delimited;
mod json;
mod number;
mod options;
mod source;
mod table;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{State, Tool, ToolContext, ToolError};

use self::database::{Database, Rows};
use self::deadline::Deadline;
pub use self::options::QueryFileOptions;
use self::source::Source;
use self::table::Table;
use crate::OptionsError;
use crate::support::fs::workspace::Workspace;

/// `query_file`: answers a SQL `SELECT` about files of rows.
///
/// A file is JSON if its name ends in `.json`, `.jsonl` or `.ndjson`, or if it starts with an
/// object or an array of objects. Any other file is CSV. Without `sql`, a call returns the first 5
/// rows.
///
/// A misspelt column name in double quotes is an error, and is not read as a string.
///
/// # CSV
/// | In a column | Read as | In `notes` |
/// |---|---|---|
/// | `12`, `-0.5`, `1.5E+3` | Numbers | |
/// | `1,5`, `1,234.50`, `1.234,50`, `1 234`, `1'234` | Numbers, if one decimal separator fits the whole column | Yes, with an example |
/// | Only values such as `1,234` or `1.234` | With the separator that the other columns show. Without one they are `TEXT`, except that `1.234` is a fraction in a file without semicolons. | Yes, unless other columns show that `1.234` is a fraction |
/// | `NA`, `N/A`, `#N/A`, `NaN`, `null`, `None`, `-` or `\N` among numbers | `NULL` | Yes |
/// | `007`, `+4915112345678`, or an integer that the column's type would round | `TEXT` | Yes, with the line |
/// | `$5`, `5%`, `(15)`, `3 kg` or `#DIV/0!` among numbers | `TEXT` | Yes, with the line |
/// | `2026-01-31` | `TEXT`, which SQLite's date functions read | |
/// | `31/01/2026` | `TEXT` | Yes |
///
/// The layout is detected as by [`csv_parse`](crate::data::csv_parse). In addition, names are
/// trimmed and made unique ignoring case, and a space after each delimiter and an empty last column
/// are dropped. With `header_line` 0, the columns are `column1`, `column2` and so on. `notes` also
/// point out serial dates, and spaces or accents that would spoil a comparison.
///
/// # JSON
/// Strings stay `TEXT`, and booleans are 1 and 0. An element that is not an object goes in the
/// column `value`. A file of one object is one row, and an array inside an object is part of that
/// row.
///
/// # Limits
/// A file may have 2,000 columns and 200 kB of column names. In a query, a value may have 32 MiB
/// and a `LIKE` pattern 1,000 bytes. `REAL` is a 64-bit float.
///
/// A time-out or cancellation stops SQLite between steps. So one function on strings of many
/// megabytes, such as `instr`, runs to its end after the call has returned.
///
/// # Errors
/// If `max_rows` or `timeout_ms` is zero, or `max_memory_bytes` is too low for SQLite.
pub fn query_file(options: QueryFileOptions) -> Result<Tool, OptionsError> {
    OptionsError::check_positive("max_rows", options.max_rows)?;
    OptionsError::check_positive("timeout_ms", options.timeout_ms)?;
    if (1..32 << 20).contains(&options.max_memory_bytes) {
        return Err(OptionsError::new(
            "max_memory_bytes",
            "must be at least 32 MiB, or 0 for no limit",
        ));
    }
    // The tool's own deadline comes first, so that the model is told what took too long.
    let timeout = Duration::from_millis(options.timeout_ms) + Duration::from_secs(5);
    Ok(answer_tool().with_timeout(timeout).with_state(options))
}

#[derive(Deserialize, JsonSchema)]
struct OtherFile {
    /// Its name in the query.
    #[schemars(regex(pattern = "^[A-Za-z_][A-Za-z0-9_]{0,63}$"))]
    table: String,
    #[serde(flatten)]
    source: Source,
}

#[derive(Serialize, JsonSchema)]
struct Answer {
    #[serde(flatten)]
    rows: Rows,
    /// What the query ran on.
    tables: Vec<Table>,
    /// What was guessed, converted or left out. It may change what the answer means.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Run one read-only SQLite SELECT on a CSV, TSV, JSON or JSON Lines file, which is the table
/// "data". Use it to count, sum, filter, group or join rows without reading them. Leave out sql
/// first, to see the columns, their types and a few rows. Empty cells are NULL, nested JSON is text
/// for ->> and json_each, and dividing integers drops the fraction. Read the "notes" of the result.
#[toolwright::tool(
    name = "query_file",
    tags = ["file", "filesystem", "read", "data"],
    capabilities = ["read_files"],
    read_only,
    idempotent,
    sandbox_execution = true,
    timeout_ms = 65_000,
    overridable
)]
fn answer(
    #[arg(flatten)] source: Source,
    /// Such as: SELECT city, sum("unit price") FROM data GROUP BY city
    #[arg(max_len = 100_000)]
    sql: Option<&str>,
    /// More files to join, each as a table of its own.
    #[arg(max_len = 8)]
    other_files: Option<Vec<OtherFile>>,
    /// Most rows to return.
    #[arg(default = 100, min = 1, max = 10_000)]
    limit: usize,
    options: Option<State<QueryFileOptions>>,
    ctx: &ToolContext,
) -> Result<Answer, ToolError> {
    let options = options.as_deref().cloned().unwrap_or_default();
    let workspace = Workspace::open(ctx)?;
    let deadline = Deadline::new(ctx, options.timeout_ms);
    let database = Database::new(&options, &deadline)?;

    let first = OtherFile {
        table: "data".to_owned(),
        source,
    };
    let mut tables = Vec::new();
    let mut notes = Vec::new();
    for file in [first].into_iter().chain(other_files.into_iter().flatten()) {
        let (table, table_notes) =
            Table::load(file.table, &file.source, &workspace, &database, &deadline)?;
        notes.extend(
            table_notes
                .iter()
                .map(|note| format!("{}: {note}", table.path)),
        );
        tables.push(table);
    }

    let sql = sql
        .filter(|sql| !sql.trim().is_empty())
        .unwrap_or("SELECT * FROM data LIMIT 5");
    let (rows, cut_note) = database
        .select(sql, limit.min(options.max_rows))
        .map_err(|error| error.with("tables", &tables).with("notes", &notes))?;
    notes.extend(cut_note);
    Ok(Answer {
        rows,
        tables,
        notes,
    })
}
