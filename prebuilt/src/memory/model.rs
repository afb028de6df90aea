//! What goes into long-term memory, and what comes out.

use std::time::SystemTime;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::error::{MemoryError, Result};
use super::{limits, time};

pub(super) const DEFAULT_CATEGORY: &str = "general";
pub(super) const DEFAULT_LIMIT: usize = 5;

/// Whose memories these are. Nothing done in one scope reads or changes another.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scope {
    pub(super) kind: &'static str,
    pub(super) name: String,
    pub(super) app: String,
}

impl Scope {
    /// A user's memories. The empty id is the user of calls that have no `user_id`.
    pub fn user(user_id: impl Into<String>) -> Self {
        Self::new("user", user_id.into(), String::new())
    }

    /// An agent's memories within one application.
    pub fn agent(agent_id: impl Into<String>, app_id: impl Into<String>) -> Self {
        Self::new("agent", agent_id.into(), app_id.into())
    }

    pub(super) fn graph(name: String) -> Self {
        Self::new("graph", name, String::new())
    }

    fn new(kind: &'static str, name: String, app: String) -> Self {
        Self { kind, name, app }
    }

    pub(super) fn check(&self) -> Result<()> {
        limits::check_name(&format!("the {} id", self.kind), &self.name)?;
        limits::check_name("the app id", &self.app)
    }
}

/// The kind of a memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum MemoryType {
    /// Something that happened.
    #[default]
    Episodic,
    /// General knowledge.
    Semantic,
    /// How to do something.
    Procedural,
    /// About a person, place or thing.
    Entity,
    /// How two of those are linked.
    Relationship,
    /// Whatever the application defines.
    Custom,
    /// A stated fact or preference.
    Declarative,
}

impl MemoryType {
    /// Part of the stored format.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Episodic => "episodic",
            Self::Semantic => "semantic",
            Self::Procedural => "procedural",
            Self::Entity => "entity",
            Self::Relationship => "relationship",
            Self::Custom => "custom",
            Self::Declarative => "declarative",
        }
    }

    pub(super) fn from_name(name: &str) -> Result<Self> {
        Self::deserialize(&Value::from(name)).map_err(MemoryError::unavailable)
    }
}

/// What a write does with the metadata that a memory already has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum WriteMode {
    /// Keep it; new keys win.
    #[default]
    Merge,
    /// Drop it.
    Replace,
}

/// A memory to store, or the new state of one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Entry {
    pub(super) content: String,
    pub(super) key: Option<String>,
    pub(super) memory_type: Option<MemoryType>,
    pub(super) category: Option<String>,
    /// For a new memory that has no `category`.
    pub(super) default_category: Option<String>,
    pub(super) metadata: Map<String, Value>,
    pub(super) write_mode: WriteMode,
}

impl Entry {
    /// A memory with this text.
    pub fn new(content: impl Into<String>) -> Self {
        Self {
            content: content.into(),
            key: None,
            memory_type: None,
            category: None,
            default_category: None,
            metadata: Map::new(),
            write_mode: WriteMode::Merge,
        }
    }

    /// Storing again with the same key and type updates this memory rather than adding another.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// Default: episodic for a new memory, unchanged for an update.
    pub fn memory_type(mut self, memory_type: MemoryType) -> Self {
        self.memory_type = Some(memory_type);
        self
    }

    /// Default: `general` for a new memory, unchanged for an update.
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.category = Some(category.into());
        self
    }

    /// Adds one key of metadata.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// What happens to the old metadata, if this updates a memory. Default: merge.
    pub fn write_mode(mut self, mode: WriteMode) -> Self {
        self.write_mode = mode;
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        limits::check_text("content", &self.content)?;
        limits::check_name("memory_key", self.key.as_deref().unwrap_or_default())?;
        limits::check_name("category", self.category.as_deref().unwrap_or_default())
    }
}

/// What [`Memory::put`](super::Memory::put) did.
#[derive(Clone, Debug)]
pub struct Stored {
    pub(super) id: String,
    pub(super) skipped: bool,
    /// The text that the memory with the same key had, if that was another.
    pub(super) replaced: Option<String>,
}

impl Stored {
    pub(super) fn new(id: String) -> Self {
        Self {
            id,
            skipped: false,
            replaced: None,
        }
    }

    /// The id of the memory that now holds the text.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether the text was there already, so that only that memory's `updated_at` changed.
    pub fn was_skipped(&self) -> bool {
        self.skipped
    }
}

/// What to look for in long-term memory.
#[derive(Clone, Debug)]
#[must_use]
pub struct Search {
    /// `None` lists the scope.
    pub(super) query: Option<String>,
    pub(super) memory_type: Option<MemoryType>,
    pub(super) category: Option<String>,
    pub(super) limit: usize,
    pub(super) offset: usize,
    pub(super) score_threshold: f64,
    pub(super) exact: bool,
}

impl Search {
    /// A search for this text, in which no character has a special meaning.
    pub fn new(query: impl Into<String>) -> Self {
        Self {
            query: Some(query.into()),
            ..Self::all()
        }
    }

    /// Every memory, the most recently updated first, each with the score 1. It needs no embedder.
    pub fn all() -> Self {
        Self {
            query: None,
            memory_type: None,
            category: None,
            limit: DEFAULT_LIMIT,
            offset: 0,
            score_threshold: 0.0,
            exact: false,
        }
    }

    /// Only memories of this type.
    pub fn memory_type(mut self, memory_type: MemoryType) -> Self {
        self.memory_type = Some(memory_type);
        self
    }

    /// Only memories in this category.
    pub fn category(mut self, category: impl Into<String>) -> Self {
        self.category = Some(category.into());
        self
    }

    /// The most results, clamped to 1..=50. Default: 5.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit.clamp(1, limits::MAX_RESULTS);
        self
    }

    /// How many results to skip, to page through [`all`](Self::all). A query ranks only its best
    /// 150. Default: 0.
    pub fn offset(mut self, offset: usize) -> Self {
        self.offset = offset;
        self
    }

    /// The lowest score that is returned. Default: 0.
    pub fn score_threshold(mut self, score: f64) -> Self {
        self.score_threshold = score;
        self
    }

    /// Compares the query with every vector of the scope, rather than using the index.
    pub fn exact(mut self, exact: bool) -> Self {
        self.exact = exact;
        self
    }

    pub(super) fn kind(&self) -> Option<&'static str> {
        self.memory_type.map(MemoryType::name)
    }
}

/// A memory that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// Names the memory in an update or a delete.
    pub id: String,
    /// Its text.
    pub content: String,
    /// How well it matches, from 0 to 1.
    pub score: f64,
    /// Its kind.
    pub memory_type: MemoryType,
    /// What was stored with it, and its `memory_key` if it has one.
    pub metadata: Map<String, Value>,
    /// Its category.
    pub category: String,
    /// When it was first stored.
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub created_at: SystemTime,
    /// When it was last updated, or its text stored again.
    #[serde(serialize_with = "time::serialize")]
    #[schemars(with = "String")]
    pub updated_at: SystemTime,
    /// What limited the search, such as an embedder that is down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}
