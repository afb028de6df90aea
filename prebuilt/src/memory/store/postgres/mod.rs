//! The store in a PostgreSQL schema: a GIN index for words, pgvector for vectors.

mod connection;
mod hnsw;
mod tls;
mod url;

use std::sync::Mutex;
use std::time::Duration;

use self::connection::Connection;
use self::url::Target;
use super::{
    Access, Nearest, Param, Partition, RecordId, Row, ScopeId, Store, Transaction, format,
};
use crate::memory::error::{MemoryError, Result};
use crate::memory::words::{IndexTerm, fnv1a};
use crate::support::sync::lock;

/// Vectors stay in their rows where they fit, which makes a scan several times faster.
const INDEXES: &str = r#"
    CREATE TABLE words (record BIGINT PRIMARY KEY, terms TEXT[] COLLATE "C" NOT NULL);
    CREATE INDEX words_by_term ON words USING gin (terms) WITH (fastupdate = off);
    CREATE TABLE vectors (
        record BIGINT PRIMARY KEY,
        scope BIGINT NOT NULL,
        kind TEXT NOT NULL,
        category TEXT NOT NULL,
        embedding vector NOT NULL
    );
    ALTER TABLE vectors ALTER embedding SET STORAGE MAIN;
    CREATE INDEX vectors_by_shelf ON vectors (scope, kind, category);"#;

/// What a statement may take on top of its wait for locks.
const STATEMENT_TIME: Duration = Duration::from_secs(15);
/// What setting up, re-embedding and building an index may take.
const UPKEEP_TIME: Duration = Duration::from_secs(6 * 60 * 60);

pub(in crate::memory) struct Postgres {
    target: Target,
    /// Needs no escaping.
    schema: String,
    /// The schema that pgvector is installed in, quoted.
    pgvector: String,
    lock_timeout: Duration,
    idle: Mutex<Vec<Connection>>,
}

impl Postgres {
    pub(in crate::memory) fn new(url: &str, schema: &str, lock_timeout: Duration) -> Result<Self> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        if !(1..=63).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err(MemoryError::invalid(format!(
                "the schema must be 1 to 63 lower-case letters, digits and underscores, got {schema:?}"
            )));
        }
        let target = url::parse(url)?;
        let connection = Connection::open(&target)?;
        Ok(Self {
            target,
            schema: schema.to_owned(),
            pgvector: find_pgvector(&connection)?,
            lock_timeout,
            idle: Mutex::new(vec![connection]),
        })
    }

    /// The number of an advisory lock, which is this schema's own.
    fn lock_number(&self, purpose: &str) -> i64 {
        (fnv1a(&format!("toolwright {purpose} {}", self.schema)) >> 1).cast_signed()
    }

    fn start(&self, mut connection: Connection, access: Access) -> Result<Connection> {
        let store = self.lock_number("store");
        let (mode, opening) = match access {
            Access::Read => ("REPEATABLE READ READ ONLY", String::new()),
            Access::Write => (
                "READ COMMITTED",
                format!("SELECT pg_advisory_xact_lock_shared({store})"),
            ),
            Access::Exclusive => (
                "READ COMMITTED",
                format!("SELECT pg_advisory_xact_lock({store})"),
            ),
        };
        connection.timeout = self.lock_timeout + STATEMENT_TIME;
        // Statistics lag behind a table that grows fast, and the planner would then scan it.
        // A client that freezes must not hold its locks for good.
        connection.script(&format!(
            "BEGIN ISOLATION LEVEL {mode};
             SET LOCAL search_path = \"{}\", {};
             SET LOCAL lock_timeout = {};
             SET LOCAL idle_in_transaction_session_timeout = '60s';
             SET LOCAL enable_seqscan = off;
             SET LOCAL jit = off;
             {opening}",
            self.schema,
            self.pgvector,
            self.lock_timeout.as_millis().max(1),
        ))?;
        if access == Access::Exclusive {
            connection.timeout = UPKEEP_TIME;
        }
        Ok(connection)
    }
}

/// The schema that pgvector is in, quoted. Installs it if need be.
fn find_pgvector(connection: &Connection) -> Result<String> {
    let look = "SELECT extnamespace::regnamespace::text, string_to_array(extversion, '.')::int[] >= '{0,7}'
                FROM pg_extension WHERE extname = 'vector'";
    let mut installing = Ok(());
    if connection.query(look, &[])?.is_empty() {
        // This also fails when another process wins the race, so look again before giving up.
        installing = connection.script("CREATE EXTENSION IF NOT EXISTS vector");
    }
    match connection.query(look, &[])?.first() {
        Some(row) if row.get(1)? => row.get(0),
        _ => {
            let advice = "it needs pgvector 0.7 or later; have an administrator install that and \
                          run CREATE EXTENSION vector in this database";
            Err(match installing {
                Ok(()) => MemoryError::unavailable(advice),
                Err(error) => MemoryError::new(error.kind(), format!("{error}; {advice}")),
            })
        }
    }
}

impl Store for Postgres {
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>> {
        let idle = lock(&self.idle).pop().filter(Connection::is_alive);
        let connection = match idle {
            Some(connection) => connection,
            None => Connection::open(&self.target)?,
        };
        Ok(Box::new(PostgresTransaction {
            store: self,
            connection: self.start(connection, access)?,
        }))
    }

    fn writers(&self) -> usize {
        4
    }

    fn optimize(&self, scope: ScopeId) -> Result<()> {
        hnsw::build_if_large(self, scope)
    }
}

/// Dropping it closes the connection, which rolls back.
struct PostgresTransaction<'a> {
    store: &'a Postgres,
    connection: Connection,
}

impl PostgresTransaction<'_> {
    fn shared(&mut self) -> &mut dyn Transaction {
        self
    }
}

impl Transaction for PostgresTransaction<'_> {
    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>> {
        self.connection.query(sql, params)
    }

    fn commit(self: Box<Self>) -> Result<()> {
        self.connection.script("COMMIT")?;
        lock(&self.store.idle).push(self.connection);
        Ok(())
    }

    fn is_set_up(&mut self) -> Result<bool> {
        let tables = "SELECT tablename::text FROM pg_tables WHERE schemaname = $1";
        let schema = &self.store.schema;
        let tables: Vec<String> = self.shared().column(tables, &[schema.into()])?;
        if !tables.is_empty() && !tables.iter().any(|table| table == "header") {
            return Err(MemoryError::unavailable(format!(
                "the schema {schema} holds another application's tables; choose a new schema"
            )));
        }
        Ok(!tables.is_empty())
    }

    fn set_up(&mut self) -> Result<()> {
        // `IF NOT EXISTS` would need the right to make schemas even where there is one.
        let schema = &self.store.schema;
        let exists = "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)";
        if !self.shared().value::<bool>(exists, &[schema.into()])? {
            self.connection
                .script(&format!("CREATE SCHEMA \"{schema}\""))?;
        }
        let tables = format::tables("BIGINT GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY");
        self.connection.script(&format!("{tables} {INDEXES}"))
    }

    fn lock(&mut self, scope: ScopeId) -> Result<()> {
        let lock = "SELECT id FROM scopes WHERE id = $1 FOR UPDATE";
        self.shared().execute(lock, &[scope.into()])
    }

    fn is_in(&self, list: &str) -> String {
        format!("= ANY({list})")
    }

    fn similarity_to(&self, vector: &str) -> String {
        // The subquery converts the parameter once, rather than for every row.
        format!("(-(embedding <#> (SELECT {vector}::vector)))")
    }

    fn add_terms(&mut self, record: RecordId, terms: &[IndexTerm]) -> Result<()> {
        let insert = "INSERT INTO words (record, terms) VALUES ($1, $2)";
        self.shared()
            .execute(insert, &[record.into(), texts(terms)[..].into()])
    }

    fn with_terms(&mut self, terms: &[IndexTerm], limit: usize) -> Result<Vec<RecordId>> {
        let select = format!("SELECT record FROM words WHERE terms @> $1 LIMIT {limit}");
        self.shared().column(&select, &[texts(terms)[..].into()])
    }

    fn add_vector(
        &mut self,
        record: RecordId,
        partition: &Partition<'_>,
        vector: &[f32],
    ) -> Result<()> {
        self.shared().execute(
            "INSERT INTO vectors (record, scope, kind, category, embedding)
             VALUES ($1, $2, $3, $4, $5::vector)",
            &[
                record.into(),
                partition.scope.into(),
                partition.kind.into(),
                partition.category.into(),
                vector.into(),
            ],
        )
    }

    fn nearest(&mut self, search: &Nearest<'_>) -> Result<Vec<RecordId>> {
        if !search.exact
            && let Some(found) = hnsw::nearest(self, search)?
        {
            return Ok(found);
        }
        search.scan(self)
    }

    fn unindex(&mut self, record: RecordId) -> Result<()> {
        self.shared().execute(
            "WITH terms AS (DELETE FROM words WHERE record = $1) DELETE FROM vectors WHERE record = $1",
            &[record.into()],
        )
    }

    fn clear_vectors(&mut self) -> Result<()> {
        hnsw::drop_all(self)?;
        self.connection.script("TRUNCATE vectors")
    }
}

fn texts(terms: &[IndexTerm]) -> Vec<String> {
    terms.iter().map(|term| term.as_str().to_owned()).collect()
}
