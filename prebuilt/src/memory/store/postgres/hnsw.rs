//! An HNSW index for each large scope.
//!
//! One index over all scopes would make a search scan other users' vectors, and lose recall as they
//! grow. A small scope is scanned, which is exact and just as quick.

use super::{Connection, Postgres, PostgresTransaction, UPKEEP_TIME};
use crate::memory::error::Result;
use crate::memory::store::{Access, Nearest, RecordId, ScopeId, Statement, Store, Transaction};

/// A scope gets its index once it has this many vectors.
const LARGE: i64 = 5000;
/// The most that pgvector indexes, at half precision.
const MAX_DIMENSIONS: i64 = 4000;
/// The size of HNSW's candidate list during a search.
const EF_SEARCH: usize = 200;
/// A parallel build would ask for all of that memory in `/dev/shm`, of which a container has 64 MB.
const BUILD_OPTIONS: &str =
    "-c statement_timeout=0 -c maintenance_work_mem=512MB -c max_parallel_maintenance_workers=0";
const PREFIX: &str = "vectors_of_scope_";

const IS_BUILT: &str =
    "SELECT EXISTS (SELECT FROM pg_index WHERE indexrelid = to_regclass($1) AND indisvalid)";

fn name(scope: ScopeId) -> String {
    format!("{PREFIX}{}", scope.0)
}

/// `None` if the scope has no index, or the filters left too few of what it found.
pub(super) fn nearest(
    tx: &mut PostgresTransaction<'_>,
    search: &Nearest<'_>,
) -> Result<Option<Vec<RecordId>>> {
    if !tx
        .shared()
        .value::<bool>(IS_BUILT, &[(&name(search.scope)).into()])?
    {
        return Ok(None);
    }
    let mut statement = Statement::default();
    let vector = statement.bind(search.vector);
    let filters = statement.filters(search.kind, search.category);
    let halves = format!("halfvec({})", search.vector.len());
    // The scope is written out, since a parameter would not match the index's condition.
    let sql = format!(
        "SELECT record FROM vectors WHERE scope = {}{filters}
         ORDER BY embedding::{halves} <#> (SELECT {vector}::{halves}) LIMIT {}",
        search.scope.0, search.count
    );
    let settings = format!("SET LOCAL hnsw.ef_search = {EF_SEARCH}; SET LOCAL enable_sort = off");
    tx.connection.script(&settings)?;
    let records = tx.shared().column(&sql, statement.params())?;
    tx.connection.script("SET LOCAL enable_sort = on")?;
    Ok((records.len() == search.count).then_some(records))
}

/// Builds the index while reads and writes go on.
pub(super) fn build_if_large(store: &Postgres, scope: ScopeId) -> Result<()> {
    let mut tx = store.begin(Access::Read)?;
    let is_large = format!(
        "SELECT EXISTS (SELECT FROM scopes WHERE id = $1 AND kind <> 'graph')
            AND EXISTS (SELECT FROM vectors WHERE scope = $1 OFFSET {LARGE} - 1)"
    );
    let is_due = dimensions_if_unbuilt(&mut *tx, scope)?.is_some()
        && tx.value(&is_large, &[scope.into()])?;
    tx.commit()?;
    if !is_due {
        return Ok(());
    }

    // The build cannot run in a transaction, so this one holds its locks: a writer's, which keeps
    // the dimensions from changing, and one that keeps other builders out.
    let mut tx = store.begin(Access::Write)?;
    let claim = "SELECT pg_try_advisory_xact_lock($1)";
    if tx.value(claim, &[store.lock_number("hnsw").into()])?
        && let Some(dimensions) = dimensions_if_unbuilt(&mut *tx, scope)?
    {
        // As the last statement, this also releases the snapshot that the build would wait for.
        tx.execute("SET LOCAL idle_in_transaction_session_timeout = 0", &[])?;
        build(store, scope, dimensions)?;
    }
    tx.commit()
}

/// `None` if the scope has its index, or the vectors are too long for one.
fn dimensions_if_unbuilt(tx: &mut dyn Transaction, scope: ScopeId) -> Result<Option<i64>> {
    let sql = format!("SELECT dimensions FROM header WHERE dimensions <= $2 AND NOT ({IS_BUILT})");
    tx.optional(&sql, &[(&name(scope)).into(), MAX_DIMENSIONS.into()])
}

fn build(store: &Postgres, scope: ScopeId, dimensions: i64) -> Result<()> {
    let mut tuned = store.target.clone();
    let options = tuned.config.get_options().unwrap_or_default();
    tuned.config.options(format!("{options} {BUILD_OPTIONS}"));
    // A pooler may refuse options, and then the server's own settings apply.
    let mut connection = Connection::open(&tuned).or_else(|_| Connection::open(&store.target))?;
    connection.timeout = UPKEEP_TIME;
    let Postgres {
        schema, pgvector, ..
    } = store;
    let name = name(scope);
    // A build that was cut short leaves an index that is marked invalid.
    connection.script(&format!(
        r#"DROP INDEX CONCURRENTLY IF EXISTS "{schema}".{name}"#
    ))?;
    connection.script(&format!(
        r#"CREATE INDEX CONCURRENTLY {name} ON "{schema}".vectors
           USING hnsw ((embedding::{pgvector}.halfvec({dimensions})) {pgvector}.halfvec_ip_ops)
           WHERE scope = {}"#,
        scope.0
    ))
}

pub(super) fn drop_all(tx: &mut PostgresTransaction<'_>) -> Result<()> {
    let list = "SELECT quote_ident(indexname) FROM pg_indexes
                WHERE schemaname = $1 AND starts_with(indexname, $2)";
    let schema = &tx.store.schema;
    for name in tx
        .shared()
        .column::<String>(list, &[schema.into(), PREFIX.into()])?
    {
        tx.connection.script(&format!("DROP INDEX {name}"))?;
    }
    Ok(())
}
