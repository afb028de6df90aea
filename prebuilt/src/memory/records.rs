//! Reads and writes scopes and records, within one transaction.

use serde_json::{Map, Value};
use uuid::Uuid;

use super::error::{MemoryError, Result};
use super::limits;
use super::model::{DEFAULT_CATEGORY, Entry, Hit, MemoryType, Scope, Stored, WriteMode};
use super::store::{RecordId, Row, ScopeId, Transaction};
use super::time::{self, now};
use super::words::{self, IndexTerm};

/// How deep metadata may nest. The JSON parser that reads it back stops at 128.
const MAX_METADATA_DEPTH: usize = 100;

/// The columns that [`Record::from_row`] reads.
pub(super) const COLUMNS: &str = "records.id, records.scope, uuid, records.kind, \
    records.category, memory_key, content, metadata, created_at, updated_at";

pub(super) struct Record {
    pub(super) id: RecordId,
    pub(super) scope: ScopeId,
    pub(super) uuid: String,
    pub(super) body: Body,
    created_at: i64,
    pub(super) updated_at: i64,
}

/// What a write can change.
#[derive(Default)]
pub(super) struct Body {
    pub(super) kind: String,
    pub(super) category: String,
    pub(super) key: Option<String>,
    pub(super) content: String,
    pub(super) metadata: Map<String, Value>,
}

impl Record {
    pub(super) const WIDTH: usize = 10;

    pub(super) fn from_row(row: &Row) -> Result<Self> {
        let metadata = serde_json::from_str(&row.get::<String>(7)?);
        Ok(Self {
            id: row.get(0)?,
            scope: row.get(1)?,
            uuid: row.get(2)?,
            body: Body {
                kind: row.get(3)?,
                category: row.get(4)?,
                key: row.get(5)?,
                content: row.get(6)?,
                metadata: metadata.map_err(MemoryError::unavailable)?,
            },
            created_at: row.get(8)?,
            updated_at: row.get(9)?,
        })
    }

    pub(super) fn into_hit(self, score: f64) -> Result<Hit> {
        let mut body = self.body;
        if let Some(key) = body.key {
            body.metadata.insert("memory_key".to_owned(), key.into());
        }
        Ok(Hit {
            id: self.uuid,
            content: body.content,
            score,
            memory_type: MemoryType::from_name(&body.kind)?,
            metadata: body.metadata,
            category: body.category,
            created_at: time::to_system_time(self.created_at)?,
            updated_at: time::to_system_time(self.updated_at)?,
            notes: Vec::new(),
        })
    }
}

impl Body {
    fn metadata_text(&self) -> Result<String> {
        if self
            .metadata
            .values()
            .any(|value| nests_deeper(value, MAX_METADATA_DEPTH - 1))
        {
            let message = format!("metadata nests more than {MAX_METADATA_DEPTH} levels deep");
            return Err(MemoryError::invalid(message));
        }
        let text = Value::Object(self.metadata.clone()).to_string();
        limits::check_size("metadata", &text)?;
        Ok(text)
    }
}

fn nests_deeper(value: &Value, levels: usize) -> bool {
    let is_deeper = |inner| nests_deeper(inner, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(is_deeper),
        Value::Object(members) => levels == 0 || members.values().any(is_deeper),
        _ => false,
    }
}

pub(super) fn find_scope(tx: &mut dyn Transaction, scope: &Scope) -> Result<Option<ScopeId>> {
    scope.check()?;
    tx.optional(
        "SELECT id FROM scopes WHERE name = $1 AND app = $2 AND kind = $3",
        &[(&scope.name).into(), (&scope.app).into(), scope.kind.into()],
    )
}

/// Makes the scope if it is new, and locks it for writing.
pub(super) fn claim_scope(tx: &mut dyn Transaction, scope: &Scope) -> Result<ScopeId> {
    let id = match find_scope(tx, scope)? {
        Some(id) => id,
        None => tx.value(
            "INSERT INTO scopes (name, app, kind) VALUES ($1, $2, $3)
             ON CONFLICT (name, app, kind) DO UPDATE SET kind = excluded.kind RETURNING id",
            &[(&scope.name).into(), (&scope.app).into(), scope.kind.into()],
        )?,
    };
    tx.lock(id)?;
    Ok(id)
}

pub(super) fn find(tx: &mut dyn Transaction, scope: ScopeId, id: Uuid) -> Result<Option<Record>> {
    let sql = format!("SELECT {COLUMNS} FROM records WHERE uuid = $1 AND scope = $2");
    let row = tx.first(&sql, &[(&id.to_string()).into(), scope.into()])?;
    row.as_ref().map(Record::from_row).transpose()
}

fn find_by_key(
    tx: &mut dyn Transaction,
    scope: ScopeId,
    kind: &str,
    key: &str,
) -> Result<Option<Record>> {
    let sql =
        format!("SELECT {COLUMNS} FROM records WHERE memory_key = $1 AND kind = $2 AND scope = $3");
    let row = tx.first(&sql, &[key.into(), kind.into(), scope.into()])?;
    row.as_ref().map(Record::from_row).transpose()
}

/// The memory of the same type and category that has this text, but for case and spacing.
fn find_same_text(tx: &mut dyn Transaction, scope: ScopeId, body: &Body) -> Result<Option<Record>> {
    let sql = format!("SELECT {COLUMNS} FROM records WHERE fingerprint = $1 AND scope = $2");
    let text = words::canonical(&body.content);
    for row in tx.query(
        &sql,
        &[words::fingerprint(&body.content).into(), scope.into()],
    )? {
        let other = Record::from_row(&row)?;
        if other.body.kind == body.kind
            && other.body.category == body.category
            && words::canonical(&other.body.content) == text
        {
            return Ok(Some(other));
        }
    }
    Ok(None)
}

pub(super) fn store(tx: &mut dyn Transaction, scope: ScopeId, entry: Entry) -> Result<Stored> {
    let kind = entry.memory_type.unwrap_or_default().name();
    if let Some(key) = &entry.key
        && let Some(old) = find_by_key(tx, scope, kind, key)?
    {
        let mut stored = Stored::new(old.uuid.clone());
        if old.body.content != entry.content {
            stored.replaced = Some(old.body.content.clone());
        }
        update(tx, old, entry)?;
        return Ok(stored);
    }
    let category = entry.category.or(entry.default_category);
    let body = Body {
        kind: kind.to_owned(),
        category: category.unwrap_or_else(|| DEFAULT_CATEGORY.to_owned()),
        key: entry.key,
        content: entry.content,
        metadata: entry.metadata,
    };
    if body.key.is_none()
        && let Some(same) = find_same_text(tx, scope, &body)?
    {
        // After "likes tea", "dislikes tea" and "likes tea", the first must read as the newest.
        let renew = "UPDATE records SET updated_at = $2 WHERE id = $1";
        tx.execute(renew, &[same.id.into(), now().into()])?;
        return Ok(Stored {
            skipped: true,
            ..Stored::new(same.uuid)
        });
    }
    let id = Uuid::new_v4();
    insert(tx, scope, id, &body)?;
    Ok(Stored::new(id.to_string()))
}

pub(super) fn update(tx: &mut dyn Transaction, old: Record, entry: Entry) -> Result<()> {
    let mut metadata = match entry.write_mode {
        WriteMode::Merge => old.body.metadata,
        WriteMode::Replace => Map::new(),
    };
    metadata.extend(entry.metadata);
    let body = Body {
        kind: entry
            .memory_type
            .map_or(old.body.kind, |kind| kind.name().to_owned()),
        category: entry.category.unwrap_or(old.body.category),
        key: entry.key.or(old.body.key),
        content: entry.content,
        metadata,
    };
    if let Some(key) = &body.key
        && let Some(other) = find_by_key(tx, old.scope, &body.kind, key)?
        && other.id != old.id
    {
        return Err(MemoryError::invalid(format!(
            "the {} memory {} already has the memory_key {key:?}",
            body.kind, other.uuid
        )));
    }
    rewrite(tx, old.id, old.scope, &body)
}

pub(super) fn insert(
    tx: &mut dyn Transaction,
    scope: ScopeId,
    id: Uuid,
    body: &Body,
) -> Result<RecordId> {
    let record = tx.value(
        "INSERT INTO records (scope, uuid, kind, category, memory_key, content, fingerprint,
                              metadata, created_at, updated_at)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $9) RETURNING id",
        &[
            scope.into(),
            (&id.to_string()).into(),
            (&body.kind).into(),
            (&body.category).into(),
            body.key.as_deref().into(),
            (&body.content).into(),
            words::fingerprint(&body.content).into(),
            (&body.metadata_text()?).into(),
            now().into(),
        ],
    )?;
    index(tx, record, scope, body)?;
    Ok(record)
}

pub(super) fn rewrite(
    tx: &mut dyn Transaction,
    record: RecordId,
    scope: ScopeId,
    body: &Body,
) -> Result<()> {
    tx.execute(
        "UPDATE records SET kind = $2, category = $3, memory_key = $4, content = $5,
                            fingerprint = $6, metadata = $7, updated_at = $8 WHERE id = $1",
        &[
            record.into(),
            (&body.kind).into(),
            (&body.category).into(),
            body.key.as_deref().into(),
            (&body.content).into(),
            words::fingerprint(&body.content).into(),
            (&body.metadata_text()?).into(),
            now().into(),
        ],
    )?;
    // The record gets a new place in the backlog, so a vector being made for its old text is
    // discarded.
    tx.execute("DELETE FROM backlog WHERE record = $1", &[record.into()])?;
    tx.unindex(record)?;
    index(tx, record, scope, body)
}

/// Indexes a record's words now, and queues it for a vector.
fn index(tx: &mut dyn Transaction, record: RecordId, scope: ScopeId, body: &Body) -> Result<()> {
    let mut terms = vec![
        IndexTerm::kind(scope, &body.kind),
        IndexTerm::category(scope, &body.category),
    ];
    terms.extend(
        words::terms(&body.content)
            .iter()
            .map(|term| IndexTerm::word(scope, term)),
    );
    tx.add_terms(record, &terms)?;
    tx.execute(
        "INSERT INTO backlog (record, scope, unless_duplicate) VALUES ($1, $2, 0)",
        &[record.into(), scope.into()],
    )
}

pub(super) fn delete(tx: &mut dyn Transaction, record: RecordId) -> Result<()> {
    tx.unindex(record)?;
    tx.execute("DELETE FROM records WHERE id = $1", &[record.into()])
}
