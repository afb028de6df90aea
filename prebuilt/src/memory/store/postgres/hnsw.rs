//! An HNSW index for each large scope.
//!
//! One index over all scopes would make a search wade through other users' vectors, and lose
//! recall as they grow. A small scope is scanned, which is exact and just as quick.

use super::{Connection, Postgres, PostgresTransaction, UPKEEP_TIME};
use crate::memory::error::Result;
use crate::memory::store::{Access, Nearest, RecordId, ScopeId, Statement, Store};

/// A scope gets its index once it has this many vectors.
const LARGE: i64 = 5000;
/// The most that pgvector indexes, at half precision.
const MAX_DIMENSIONS: i64 = 4000;
/// How many vectors a search keeps in hand.
const BREADTH: usize = 200;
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
    let settings = format!("SET LOCAL hnsw.ef_search = {BREADTH}; SET LOCAL enable_sort = off");
    tx.connection.script(&settings)?;
    let records = tx.shared().column(&sql, statement.params())?;
    tx.connection.script("SET LOCAL enable_sort = on")?;
    Ok((records.len() == search.count).then_some(records))
}

/// Builds the index while reads and writes go on.
pub(super) fn build_if_large(store: &Postgres, scope: ScopeId) -> Result<()> {
    let name = name(scope);
    let mut tx = store.begin(Access::Read)?;
    let is_large = format!(
        "SELECT dimensions FROM header
         WHERE dimensions <= {MAX_DIMENSIONS}
           AND EXISTS (SELECT FROM scopes WHERE id = $1 AND kind <> 'graph')
           AND EXISTS (SELECT FROM vectors WHERE scope = $1 OFFSET {LARGE} - 1)"
    );
    let dimensions: Option<i64> = match tx.value(IS_BUILT, &[(&name).into()])? {
        true => None,
        false => tx.optional(&is_large, &[scope.into()])?,
    };
    tx.commit()?;
    let Some(dimensions) = dimensions else {
        return Ok(());
    };

    // Closing this connection releases the locks. The second keeps the dimensions from changing.
    let mut connection = Connection::open(&store.config)?;
    let (building, writing) = (store.lock_number("hnsw"), store.lock_number("store"));
    connection.script(&format!(
        "SET search_path = {}; SET statement_timeout = 0; SET maintenance_work_mem = '512MB'",
        store.search_path
    ))?;
    let claim = format!(
        "SELECT pg_try_advisory_lock({building}) AND pg_try_advisory_lock_shared({writing})"
    );
    let unchanged = format!("SELECT EXISTS (SELECT FROM header WHERE dimensions = {dimensions})");
    let mut holds = |sql: &str, params: &[_]| match connection.query(sql, params)?.first() {
        Some(row) => row.get::<bool>(0),
        None => Ok(false),
    };
    if !holds(&claim, &[])? || !holds(&unchanged, &[])? || holds(IS_BUILT, &[(&name).into()])? {
        return Ok(());
    }
    connection.timeout = UPKEEP_TIME;
    // A build that was cut short leaves an index that is marked invalid.
    connection.script(&format!("DROP INDEX CONCURRENTLY IF EXISTS {name}"))?;
    connection.script(&format!(
        "CREATE INDEX CONCURRENTLY {name} ON vectors
         USING hnsw ((embedding::halfvec({dimensions})) halfvec_ip_ops) WHERE scope = {}",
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
