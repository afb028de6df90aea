//! The store in one SQLite file: FTS5 for words, sqlite-vec and sketches for vectors.

mod connection;

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, OptionalExtension, params, params_from_iter};

use self::connection::{APPLICATION_ID, failed};
use super::sketch::{self, Shortlist};
use super::sql::{Cell, damaged};
use super::{
    Access, Nearest, Param, Partition, RecordId, Row, ScopeId, Statement, Store, Transaction,
    format,
};
use crate::memory::error::Result;
use crate::memory::words::IndexTerm;
use crate::support::sync::lock;

const INDEXES: &str = "
    CREATE VIRTUAL TABLE words USING fts5 (
        terms, content = '', contentless_delete = 1, detail = none, tokenize = ascii
    );
    CREATE TABLE vectors (
        record INTEGER PRIMARY KEY,
        scope BIGINT NOT NULL,
        kind TEXT NOT NULL,
        category TEXT NOT NULL,
        block BIGINT NOT NULL,
        embedding BLOB NOT NULL
    );
    CREATE INDEX vectors_by_shelf ON vectors (scope, kind, category);
    CREATE TABLE sketches (
        block INTEGER PRIMARY KEY,
        scope BIGINT NOT NULL,
        kind TEXT NOT NULL,
        category TEXT NOT NULL,
        entries BLOB NOT NULL
    );
    CREATE INDEX sketches_by_shelf ON sketches (scope, kind, category);";

/// How many candidates beyond the limit are compared with their exact vectors.
const SHORTLIST_MARGIN: usize = 200;

pub(in crate::memory) struct Sqlite {
    path: PathBuf,
    lock_timeout: Duration,
    idle: Mutex<Vec<Connection>>,
}

impl Sqlite {
    pub(in crate::memory) fn new(path: &Path, lock_timeout: Duration) -> Result<Self> {
        Ok(Self {
            path: connection::prepare_path(path)?,
            lock_timeout,
            idle: Mutex::default(),
        })
    }
}

impl Store for Sqlite {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>> {
        let idle = lock(&self.idle).pop();
        let connection = match idle {
            Some(connection) => connection,
            None => connection::open(&self.path, self.lock_timeout)?,
        };
        let begin = match access {
            Access::Read => "BEGIN",
            Access::Write | Access::Exclusive => "BEGIN IMMEDIATE",
        };
        connection.execute_batch(begin).map_err(failed)?;
        Ok(Box::new(SqliteTransaction {
            store: self,
            connection,
        }))
    }

    fn writers(&self) -> usize {
        1
    }
}

/// Dropping it closes the connection, which rolls back.
struct SqliteTransaction<'a> {
    store: &'a Sqlite,
    connection: Connection,
}

impl SqliteTransaction<'_> {
    fn each_row(
        &self,
        sql: &str,
        params: &[Param<'_>],
        mut visit: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<()>,
    ) -> rusqlite::Result<()> {
        // SQLite would number `$2` by where it first appears.
        let mut statement = self.connection.prepare_cached(&sql.replace('$', "?"))?;
        let mut rows = statement.query(params_from_iter(params.iter().map(to_value)))?;
        while let Some(row) = rows.next()? {
            visit(row)?;
        }
        Ok(())
    }

    fn run(&self, sql: &str, params: impl rusqlite::Params) -> rusqlite::Result<()> {
        self.connection
            .prepare_cached(sql)?
            .execute(params)
            .map(drop)
    }

    /// Gives the block that the sketch went into.
    fn add_sketch(
        &self,
        record: RecordId,
        partition: &Partition<'_>,
        vector: &[f32],
    ) -> rusqlite::Result<i64> {
        let last = "SELECT block, entries FROM sketches
                    WHERE scope = ? AND kind = ? AND category = ? ORDER BY block DESC LIMIT 1";
        let (block, mut entries): (Option<i64>, Vec<u8>) = self
            .connection
            .prepare_cached(last)?
            .query_row(
                (partition.scope.0, partition.kind, partition.category),
                |row| row.try_into(),
            )
            .optional()?
            .filter(|(_, entries): &(_, Vec<u8>)| !sketch::is_full(entries, vector.len()))
            .unwrap_or_default();
        sketch::append(&mut entries, record, vector);
        self.run(
            "REPLACE INTO sketches (block, scope, kind, category, entries) VALUES (?, ?, ?, ?, ?)",
            params![
                block,
                partition.scope.0,
                partition.kind,
                partition.category,
                entries
            ],
        )?;
        Ok(self.connection.last_insert_rowid())
    }

    fn remove_sketch(&self, record: RecordId) -> rusqlite::Result<()> {
        let home = "SELECT block, entries, length(embedding) / 4
                    FROM vectors JOIN sketches USING (block) WHERE record = ?";
        let home: Option<(i64, Vec<u8>, u32)> = self
            .connection
            .prepare_cached(home)?
            .query_row([record.0], |row| row.try_into())
            .optional()?;
        let Some((block, entries, dimensions)) = home else {
            return Ok(());
        };
        match sketch::without(&entries, record, dimensions as usize) {
            rest if rest.is_empty() => self.run("DELETE FROM sketches WHERE block = ?", [block]),
            rest => self.run(
                "UPDATE sketches SET entries = ? WHERE block = ?",
                (rest, block),
            ),
        }
    }
}

impl Transaction for SqliteTransaction<'_> {
    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.each_row(sql, params, |row| {
            let cells = (0..row.as_ref().column_count()).map(|i| row.get_ref(i).map(to_cell));
            rows.push(cells.collect::<Result<Option<_>, _>>()?.map(Row));
            Ok(())
        })
        .map_err(failed)?;
        rows.into_iter().collect::<Option<_>>().ok_or_else(damaged)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.connection.execute_batch("COMMIT").map_err(failed)?;
        lock(&self.store.idle).push(self.connection);
        Ok(())
    }

    fn is_set_up(&mut self) -> Result<bool> {
        connection::is_memory_store(&self.connection)
    }

    fn set_up(&mut self) -> Result<()> {
        let tables = format::tables("INTEGER PRIMARY KEY AUTOINCREMENT");
        let script = format!("PRAGMA application_id = {APPLICATION_ID}; {tables} {INDEXES}");
        self.connection.execute_batch(&script).map_err(failed)
    }

    /// A writer has the whole file to itself.
    fn lock(&mut self, _: ScopeId) -> Result<()> {
        Ok(())
    }

    fn is_in(&self, list: &str) -> String {
        format!("IN (SELECT value FROM json_each({list}))")
    }

    fn similarity_to(&self, vector: &str) -> String {
        format!("(1 - vec_distance_cosine(embedding, {vector}))")
    }

    fn add_terms(&mut self, record: RecordId, terms: &[IndexTerm]) -> Result<()> {
        let insert = "INSERT INTO words (rowid, terms) VALUES (?, ?)";
        self.run(insert, (record.0, quoted(terms))).map_err(failed)
    }

    fn with_terms(&mut self, terms: &[IndexTerm], limit: usize) -> Result<Vec<RecordId>> {
        <dyn Transaction>::column(
            self,
            "SELECT rowid FROM words WHERE words MATCH $1 ORDER BY rowid DESC LIMIT $2",
            &[(&quoted(terms)).into(), (limit as i64).into()],
        )
    }

    fn add_vector(
        &mut self,
        record: RecordId,
        partition: &Partition<'_>,
        vector: &[f32],
    ) -> Result<()> {
        let block = self.add_sketch(record, partition, vector).map_err(failed)?;
        let embedding = to_value(&vector.into());
        self.run(
            "INSERT INTO vectors (record, scope, kind, category, block, embedding)
             VALUES (?, ?, ?, ?, ?, ?)",
            params![
                record.0,
                partition.scope.0,
                partition.kind,
                partition.category,
                block,
                embedding
            ],
        )
        .map_err(failed)
    }

    fn nearest(&mut self, search: &Nearest<'_>) -> Result<Vec<RecordId>> {
        if search.exact {
            return search.scan(self);
        }
        let mut shortlist = Shortlist::new(search.vector, search.count + SHORTLIST_MARGIN);
        let mut statement = Statement::default();
        let scope = statement.bind(search.scope);
        let filters = statement.filters(search.kind, search.category);
        let blocks = format!("SELECT entries FROM sketches WHERE scope = {scope}{filters}");
        self.each_row(&blocks, statement.params(), |row| {
            shortlist.consider(row.get_ref(0)?.as_blob()?);
            Ok(())
        })
        .map_err(failed)?;

        let records = shortlist.into_records();
        let mut statement = Statement::default();
        let condition = format!("record {}", self.is_in(&statement.bind(&*records)));
        search.best_where(self, statement, &condition)
    }

    fn unindex(&mut self, record: RecordId) -> Result<()> {
        self.remove_sketch(record)
            .and_then(|()| self.run("DELETE FROM vectors WHERE record = ?", [record.0]))
            .and_then(|()| self.run("DELETE FROM words WHERE rowid = ?", [record.0]))
            .map_err(failed)
    }

    fn clear_vectors(&mut self) -> Result<()> {
        let script = "DELETE FROM vectors; DELETE FROM sketches";
        self.connection.execute_batch(script).map_err(failed)
    }
}

/// As a query this asks FTS5 for all of the terms, and as a document it holds them.
fn quoted(terms: &[IndexTerm]) -> String {
    terms
        .iter()
        .flat_map(|term| ["\"", term.as_str(), "\" "])
        .collect()
}

fn to_value(param: &Param<'_>) -> Value {
    match *param {
        Param::Integer(value) => value.into(),
        Param::Text(value) => value.map(str::to_owned).into(),
        Param::Integers(list) => serde_json::Value::from(list).to_string().into(),
        Param::Texts(list) => serde_json::Value::from(list).to_string().into(),
        Param::Vector(vector) => Value::Blob(vector.iter().flat_map(|x| x.to_le_bytes()).collect()),
    }
}

fn to_cell(value: ValueRef<'_>) -> Option<Cell> {
    Some(match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(value) => Cell::Integer(value),
        ValueRef::Real(value) => Cell::Real(value),
        ValueRef::Text(bytes) => Cell::Text(String::from_utf8_lossy(bytes).into_owned()),
        ValueRef::Blob(_) => return None,
    })
}
