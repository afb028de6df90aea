//! A knowledge graph whose facts and relations hold for a time.

mod model;
pub(super) mod search;

use std::fmt;
use std::sync::Arc;

use uuid::Uuid;

pub use self::model::{Entity, Fact, Relation, Theme};
use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::model::Scope;
use super::records::{self, Body};
use super::store::{RecordId, ScopeId, Transaction};
use super::{limits, time};

/// The `kind` of the records that hold a graph's texts.
const FACT: &str = "fact";
const THEME: &str = "theme";

/// One named graph in a [`Memory`](super::Memory). The host writes it, and
/// [`memory_search`](super::memory_search) lets a model read it.
///
/// Each write is all or nothing, and durable when it returns. It fails if it names an id that this
/// graph lacks, if a value is over a limit, or if the store is unavailable.
#[derive(Clone)]
pub struct Graph {
    engine: Arc<Engine>,
    scope: Scope,
}

impl Graph {
    pub(super) fn new(engine: Arc<Engine>, scope: Scope) -> Self {
        Self { engine, scope }
    }

    /// Adds or replaces an entity, and gives its id.
    pub async fn put_entity(&self, entity: Entity) -> Result<Uuid> {
        limits::check_text("name", &entity.name)?;
        limits::check_name("type", &entity.kind)?;
        self.write(move |tx, scope| {
            let Entity { id, name, kind } = &entity;
            tx.execute(
                "INSERT INTO entities (scope, uuid, name, kind) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (uuid, scope) DO UPDATE SET name = $3, kind = $4",
                &[
                    scope.into(),
                    (&id.to_string()).into(),
                    name.into(),
                    kind.into(),
                ],
            )?;
            Ok(*id)
        })
        .await
    }

    /// Adds or replaces a relation, and gives its id.
    pub async fn put_relation(&self, relation: Relation) -> Result<Uuid> {
        limits::check_name("relation", &relation.kind)?;
        let (from, until) = relation.validity.bounds()?;
        self.write(move |tx, scope| {
            let source = find_entity(tx, scope, relation.source)?;
            let target = find_entity(tx, scope, relation.target)?;
            tx.execute(
                "INSERT INTO relations (scope, uuid, source, kind, target, valid_from, valid_until)
                 VALUES ($1, $2, $3, $4, $5, coalesce($6, $8), $7)
                 ON CONFLICT (uuid, scope) DO UPDATE SET source = $3, kind = $4, target = $5,
                     valid_from = coalesce($6, relations.valid_from), valid_until = $7",
                &[
                    scope.into(),
                    (&relation.id.to_string()).into(),
                    source.into(),
                    (&relation.kind).into(),
                    target.into(),
                    from.into(),
                    until.into(),
                    time::now().into(),
                ],
            )?;
            Ok(relation.id)
        })
        .await
    }

    /// Adds or replaces a fact, and gives its id. One that is replaced stays in its themes.
    pub async fn put_fact(&self, fact: Fact) -> Result<Uuid> {
        limits::check_text("content", &fact.content)?;
        fact.tags
            .iter()
            .try_for_each(|tag| limits::check_name("a tag", tag))?;
        let (from, until) = fact.validity.bounds()?;
        self.write(move |tx, scope| {
            let record = put_text(tx, scope, fact.id, FACT, fact.content)?.into();
            tx.execute(
                "INSERT INTO facts (record, scope, valid_from, valid_until)
                 VALUES ($1, $2, coalesce($3, $5), $4)
                 ON CONFLICT (record) DO UPDATE
                 SET valid_from = coalesce($3, facts.valid_from), valid_until = $4",
                &[
                    record,
                    scope.into(),
                    from.into(),
                    until.into(),
                    time::now().into(),
                ],
            )?;
            tx.execute("DELETE FROM fact_tags WHERE fact = $1", &[record])?;
            for (tag, place) in fact.tags.iter().zip(0_i64..) {
                let add = "INSERT INTO fact_tags VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
                tx.execute(add, &[record, tag.into(), place.into()])?;
            }
            tx.execute("DELETE FROM fact_entities WHERE fact = $1", &[record])?;
            for entity in fact.entities {
                let entity = find_entity(tx, scope, entity)?;
                let add = "INSERT INTO fact_entities VALUES ($1, $2) ON CONFLICT DO NOTHING";
                tx.execute(add, &[record, entity.into()])?;
            }
            Ok(fact.id)
        })
        .await
    }

    /// Adds or replaces a theme, and gives its id.
    pub async fn put_theme(&self, theme: Theme) -> Result<Uuid> {
        limits::check_text("label", &theme.label)?;
        self.write(move |tx, scope| {
            let record = put_text(tx, scope, theme.id, THEME, theme.label)?.into();
            tx.execute("DELETE FROM theme_facts WHERE theme = $1", &[record])?;
            for id in theme.facts {
                let fact = records::find(tx, scope, id)?.filter(|found| found.body.kind == FACT);
                let fact = fact.ok_or_else(|| MemoryError::not_found(FACT, id))?;
                let add = "INSERT INTO theme_facts VALUES ($1, $2) ON CONFLICT DO NOTHING";
                tx.execute(add, &[record, fact.id.into()])?;
            }
            Ok(theme.id)
        })
        .await
    }

    /// Marks a fact or a relation as no longer true. It stays stored, but no search sees it again,
    /// even if it is put again.
    pub async fn invalidate(&self, id: Uuid) -> Result<()> {
        self.write(move |tx, scope| {
            let uuid = id.to_string();
            let mut changed = 0;
            for (table, key) in [
                (
                    "facts",
                    "record = (SELECT id FROM records WHERE uuid = $1 AND scope = $2)",
                ),
                ("relations", "uuid = $1 AND scope = $2"),
            ] {
                let sql = format!(
                    "UPDATE {table} SET invalidated_at = coalesce(invalidated_at, $3)
                     WHERE {key} RETURNING scope"
                );
                changed += tx
                    .query(&sql, &[(&uuid).into(), scope.into(), time::now().into()])?
                    .len();
            }
            require_some(changed, "fact or relation", id)
        })
        .await
    }

    /// Deletes whatever has this id. An entity takes its relations with it, but not its facts.
    pub async fn remove(&self, id: Uuid) -> Result<()> {
        self.write(move |tx, scope| {
            let mut removed = 0;
            if let Some(record) = records::find(tx, scope, id)? {
                records::delete(tx, record.id)?;
                removed += 1;
            }
            for table in ["entities", "relations"] {
                let sql =
                    format!("DELETE FROM {table} WHERE uuid = $1 AND scope = $2 RETURNING scope");
                removed += tx
                    .query(&sql, &[(&id.to_string()).into(), scope.into()])?
                    .len();
            }
            require_some(removed, "id", id)
        })
        .await
    }

    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut dyn Transaction, ScopeId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.engine.write(&self.scope, work).await
    }
}

fn require_some(rows: usize, what: &str, id: Uuid) -> Result<()> {
    match rows {
        0 => Err(MemoryError::not_found(what, id)),
        _ => Ok(()),
    }
}

fn find_entity(tx: &mut dyn Transaction, scope: ScopeId, id: Uuid) -> Result<i64> {
    let find = "SELECT id FROM entities WHERE uuid = $1 AND scope = $2";
    let entity = tx.optional(find, &[(&id.to_string()).into(), scope.into()])?;
    entity.ok_or_else(|| MemoryError::not_found("entity", id))
}

fn put_text(
    tx: &mut dyn Transaction,
    scope: ScopeId,
    id: Uuid,
    kind: &str,
    content: String,
) -> Result<RecordId> {
    let body = Body {
        kind: kind.to_owned(),
        content,
        ..Body::default()
    };
    match records::find(tx, scope, id)? {
        None => records::insert(tx, scope, id, &body),
        Some(old) if old.body.kind != kind => Err(MemoryError::invalid(format!(
            "{id} is the id of a {}",
            old.body.kind
        ))),
        Some(old) if old.body.content == body.content => Ok(old.id),
        Some(old) => records::rewrite(tx, old.id, scope, &body).map(|()| old.id),
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph")
            .field("name", &self.scope.name)
            .finish_non_exhaustive()
    }
}
