//! What a database must provide. Everything else is written once, in SQL that both speak.

mod format;
#[cfg(feature = "memory-postgres")]
mod postgres;
mod sketch;
mod sql;
mod sqlite;

pub(super) use self::format::Header;
#[cfg(feature = "memory-postgres")]
pub(super) use self::postgres::Postgres;
pub(super) use self::sql::{Param, Row, Statement};
pub(super) use self::sqlite::Sqlite;
use super::error::Result;
use super::words::IndexTerm;

/// A row of `scopes`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ScopeId(pub(super) i64);

/// A row of `records`. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct RecordId(pub(super) i64);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Sees one state of the store throughout.
    Read,
    Write,
    /// Writes while no one else does, for as long as it takes.
    Exclusive,
}

/// A database. Every method blocks.
pub(super) trait Store: Send + Sync {
    /// Starts a transaction, which rolls back when dropped.
    fn begin(&self, access: Access) -> Result<Box<dyn Transaction + '_>>;

    /// How many transactions can usefully write at once.
    fn writers(&self) -> usize;

    /// Upkeep for after a scope has gained vectors. Searches are right without it, only slower.
    fn optimize(&self, _scope: ScopeId) -> Result<()> {
        Ok(())
    }
}

/// The columns that a search for vectors can filter on.
pub(super) struct Partition<'a> {
    pub(super) scope: ScopeId,
    pub(super) kind: &'a str,
    pub(super) category: &'a str,
}

/// A search for the vectors that are most like `vector`.
pub(super) struct Nearest<'a> {
    pub(super) scope: ScopeId,
    pub(super) kind: Option<&'a str>,
    pub(super) category: Option<&'a str>,
    pub(super) vector: &'a [f32],
    pub(super) count: usize,
    pub(super) exact: bool,
}

impl<'a> Nearest<'a> {
    /// Compares the query with every vector that passes the filters.
    fn scan(&self, tx: &mut dyn Transaction) -> Result<Vec<RecordId>> {
        let mut statement = Statement::default();
        let scope = statement.bind(self.scope);
        let condition = format!(
            "scope = {scope}{}",
            statement.filters(self.kind, self.category)
        );
        self.best_where(tx, statement, &condition)
    }

    fn best_where(
        &self,
        tx: &mut dyn Transaction,
        mut statement: Statement<'a>,
        condition: &str,
    ) -> Result<Vec<RecordId>> {
        let similarity = tx.similarity_to(&statement.bind(self.vector));
        let sql = format!(
            "SELECT record FROM vectors WHERE {condition}
             ORDER BY {similarity} DESC, record DESC LIMIT {}",
            self.count
        );
        tx.column(&sql, statement.params())
    }
}

pub(super) trait Transaction {
    /// Runs one statement, whose parameters are written `$1`, `$2` and so on.
    fn query(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Vec<Row>>;

    /// Returns once the changes are durable.
    fn commit(self: Box<Self>) -> Result<()>;

    /// Whether the tables exist. Fails if something else is in their place.
    fn is_set_up(&mut self) -> Result<bool>;

    fn set_up(&mut self) -> Result<()>;

    /// Keeps other writers out of a scope until the transaction ends.
    fn lock(&mut self, scope: ScopeId) -> Result<()>;

    /// SQL that follows a value, and is true if that is in the list parameter.
    fn is_in(&self, list: &str) -> String;

    /// SQL for the cosine similarity of the `embedding` column and the vector parameter.
    fn similarity_to(&self, vector: &str) -> String;

    fn add_terms(&mut self, record: RecordId, terms: &[IndexTerm]) -> Result<()>;

    /// Up to `limit` records that have all of `terms`.
    fn with_terms(&mut self, terms: &[IndexTerm], limit: usize) -> Result<Vec<RecordId>>;

    /// `vector` has length 1.
    fn add_vector(
        &mut self,
        record: RecordId,
        partition: &Partition<'_>,
        vector: &[f32],
    ) -> Result<()>;

    /// Best first.
    fn nearest(&mut self, search: &Nearest<'_>) -> Result<Vec<RecordId>>;

    /// Removes a record's terms and vector, if it has any.
    fn unindex(&mut self, record: RecordId) -> Result<()>;

    fn clear_vectors(&mut self) -> Result<()>;
}

impl dyn Transaction + '_ {
    pub(super) fn execute(&mut self, sql: &str, params: &[Param<'_>]) -> Result<()> {
        self.query(sql, params).map(drop)
    }

    pub(super) fn first(&mut self, sql: &str, params: &[Param<'_>]) -> Result<Option<Row>> {
        Ok(self.query(sql, params)?.into_iter().next())
    }

    /// The first column of every row.
    pub(super) fn column<T: sql::FromCell>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Vec<T>> {
        self.query(sql, params)?
            .iter()
            .map(|row| row.get(0))
            .collect()
    }

    /// The first column of the first row, if there is a row.
    pub(super) fn optional<T: sql::FromCell>(
        &mut self,
        sql: &str,
        params: &[Param<'_>],
    ) -> Result<Option<T>> {
        self.first(sql, params)?.map(|row| row.get(0)).transpose()
    }

    /// The first column of a statement that always gives a row.
    pub(super) fn value<T: sql::FromCell>(&mut self, sql: &str, params: &[Param<'_>]) -> Result<T> {
        self.optional(sql, params)?.ok_or_else(sql::damaged)
    }
}
