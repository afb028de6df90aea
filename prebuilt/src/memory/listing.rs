//! Lists a scope's memories, the most recently updated first.

use super::error::Result;
use super::model::{Hit, Search};
use super::records::{COLUMNS, Record};
use super::store::{ScopeId, Statement, Transaction};

pub(super) fn list(tx: &mut dyn Transaction, scope: ScopeId, search: &Search) -> Result<Vec<Hit>> {
    let mut statement = Statement::default();
    let scope = statement.bind(scope);
    let filters = statement.filters(search.kind(), search.category.as_deref());
    let offset = statement.bind(i64::try_from(search.offset).unwrap_or(i64::MAX));
    // No index of `records` begins with the scope, but each record is in one of these two tables,
    // whose indexes do. Sorting only the ids keeps the texts that are skipped out of memory.
    let sql = format!(
        "SELECT {COLUMNS} FROM records WHERE id IN (
             SELECT id FROM (
                 SELECT record FROM vectors WHERE scope = {scope}
                 UNION ALL SELECT record FROM backlog WHERE scope = {scope}
             ) AS owned JOIN records ON id = record WHERE TRUE{filters}
             ORDER BY updated_at DESC, id DESC LIMIT {} OFFSET {offset}
         ) ORDER BY updated_at DESC, id DESC",
        search.limit
    );
    let rows = tx.query(&sql, statement.params())?;
    rows.iter()
        .map(|row| Record::from_row(row)?.into_hit(1.0))
        .collect()
}
