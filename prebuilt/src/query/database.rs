//! The scratch database of one call, and the one statement that a model may run on it.

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Error, ErrorCode};
use schemars::JsonSchema;
use serde::Serialize;
use toolwright::ToolError;

use super::deadline::Deadline;
use super::options::QueryFileOptions;
use crate::support::wording::shorten;

/// Keeps a result under the registry's default cap, which would cut it in the middle of a row.
const MAX_RESULT_BYTES: usize = 1_000_000;
/// Room for the largest row that the readers take.
const MAX_VALUE_BYTES: i32 = 32 << 20;
const MAX_LIKE_PATTERN_BYTES: i32 = 1000;
/// How many steps SQLite takes between checks of the deadline.
const PROGRESS_STEPS: i32 = 1000;

#[derive(Serialize, JsonSchema)]
pub(super) struct Rows {
    columns: Vec<String>,
    /// Each in the order of `columns`.
    rows: Vec<Vec<Option<Value>>>,
    /// Whether the query has more rows.
    truncated: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
enum Value {
    Integer(i64),
    Real(f64),
    Text(String),
}

pub(super) struct Database {
    connection: Connection,
    deadline: Deadline,
}

impl Database {
    pub(super) fn new(options: &QueryFileOptions, deadline: &Deadline) -> Result<Self, ToolError> {
        let connection = connect(options, deadline.clone())
            .map_err(|error| ToolError::new(format!("cannot start SQLite: {error}")))?;
        Ok(Self {
            connection,
            deadline: deadline.clone(),
        })
    }

    pub(super) fn connection(&self) -> &Connection {
        &self.connection
    }

    /// Runs a model's query. Returns its first rows, and a note if there are more.
    pub(super) fn select(
        mut self,
        sql: &str,
        limit: usize,
    ) -> Result<(Rows, Option<String>), ToolError> {
        self.forbid_changes().map_err(|error| self.explain(error))?;
        let failed = |error| self.explain(error);
        let mut statement = self.connection.prepare(sql).map_err(failed)?;
        // The authorizer is not asked about VACUUM or EXPLAIN.
        if !statement.readonly() || statement.column_count() == 0 || statement.is_explain() != 0 {
            return Err(not_a_select());
        }
        let columns: Vec<_> = statement.column_names().map(str::to_owned).collect();
        let mut rows = Vec::new();
        let mut bytes = 0;
        let mut cursor = statement.query([]).map_err(failed)?;
        let cut = loop {
            let Some(row) = cursor.next().map_err(failed)? else {
                break None;
            };
            if rows.len() == limit {
                break Some(format!("Only the first {limit} rows are returned."));
            }
            let mut values = Vec::new();
            for index in 0..columns.len() {
                if bytes <= MAX_RESULT_BYTES {
                    let value = to_value(row.get_ref(index).map_err(failed)?);
                    bytes += serde_json::to_string(&value).map_or(0, |json| json.len() + 1);
                    values.push(value);
                }
            }
            if bytes > MAX_RESULT_BYTES {
                break Some(format!(
                    "Only the rows that fit in {MAX_RESULT_BYTES} bytes are returned; substr() shortens a value."
                ));
            }
            rows.push(values);
        };
        // With any other LIMIT, the next piece would not say that it is cut too.
        let advice = "For more, end the query with LIMIT -1 OFFSET and the number of rows seen.";
        let note = cut.map(|cut| format!("{cut} {advice}"));
        Ok((
            Rows {
                columns,
                rows,
                truncated: note.is_some(),
            },
            note,
        ))
    }

    fn forbid_changes(&mut self) -> rusqlite::Result<()> {
        self.connection
            .execute_batch("COMMIT; PRAGMA query_only = ON")?;
        self.connection.authorizer(Some(authorize))
    }

    pub(super) fn explain(&self, error: Error) -> ToolError {
        if let Err(stopped) = self.deadline.check() {
            return stopped;
        }
        let code = match &error {
            Error::MultipleStatement | Error::Empty => return not_a_select(),
            Error::SqlInputError { error, .. } => Some(error.code),
            other => other.sqlite_error_code(),
        };
        let message = match error {
            Error::SqlInputError { msg, .. } => msg,
            other => other.to_string(),
        };
        match code {
            Some(ErrorCode::AuthorizationForStatementDenied | ErrorCode::ReadOnly) => {
                not_a_select()
            }
            Some(ErrorCode::OutOfMemory) => ToolError::new("the query exceeded the memory limit")
                .with_hint("Build fewer or shorter strings."),
            Some(ErrorCode::TooBig) => {
                ToolError::new(format!("a value is larger than {MAX_VALUE_BYTES} bytes"))
                    .with_hint("Build shorter strings.")
            }
            Some(ErrorCode::DiskFull | ErrorCode::CannotOpen | ErrorCode::SystemIoFailure) => {
                ToolError::new(format!("cannot use the temporary directory: {message}"))
                    .with_hint("It needs free space of about twice the size of the files.")
            }
            _ => ToolError::new(format!("SQL error: {}", shorten(&message, 500))).with_hint(
                "The dialect is SQLite's. Names go in double quotes, and text in single quotes.",
            ),
        }
    }
}

fn connect(options: &QueryFileOptions, deadline: Deadline) -> rusqlite::Result<Connection> {
    // With no name, what outgrows the page cache goes to a private file that is deleted on closing.
    let mut connection = Connection::open("")?;
    if options.max_memory_bytes > 0 {
        let bytes = i64::try_from(options.max_memory_bytes).unwrap_or(i64::MAX);
        connection.pragma_update(None, "hard_heap_limit", bytes)?;
    }
    connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; BEGIN")?;
    // Otherwise a misspelt "name" is a string, and its sum is 0.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    connection.set_limit(
        Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH,
        MAX_LIKE_PATTERN_BYTES,
    )?;
    connection.progress_handler(PROGRESS_STEPS, Some(move || deadline.check().is_err()))?;
    Ok(connection)
}

fn authorize(request: AuthContext<'_>) -> Authorization {
    match request.action {
        // One runs native code, and the other reads and sets a pointer to it.
        AuthAction::Function {
            function_name: "load_extension" | "fts3_tokenizer",
        } => Authorization::Deny,
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        _ => Authorization::Deny,
    }
}

fn not_a_select() -> ToolError {
    ToolError::new("only one read-only SELECT is allowed")
        .with_hint("It may start with WITH. To read another file, list it in other_files.")
}

/// JSON has no infinity and no bytes, so those are written as SQLite writes them.
fn to_value(value: ValueRef<'_>) -> Option<Value> {
    Some(match value {
        ValueRef::Null => return None,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(f64::INFINITY) => Value::Text("Inf".to_owned()),
        ValueRef::Real(f64::NEG_INFINITY) => Value::Text("-Inf".to_owned()),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => {
            // More than this does not fit in a result anyway.
            let hex: String = bytes
                .iter()
                .take(MAX_RESULT_BYTES)
                .map(|byte| format!("{byte:02X}"))
                .collect();
            Value::Text(format!("X'{hex}'"))
        }
    })
}
