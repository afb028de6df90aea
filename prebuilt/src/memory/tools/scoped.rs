//! The memories that one call can reach, and the settings that apply to it.

use std::time::Duration;

use serde_json::Value;
use toolwright::ToolContext;

use super::config::ScopeConfig;
use crate::memory::error::{MemoryError, Result};
use crate::memory::model::DEFAULT_LIMIT;
use crate::memory::{Entry, Hit, Memory, Scope, Search, Stored};

/// Half of a tool's time-out, which leaves time to answer by words if the embedder hangs.
const EMBEDDING_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) struct ScopedMemory {
    pub(super) memory: Memory,
    pub(super) scope: Scope,
    settings: ScopeConfig,
}

impl ScopedMemory {
    /// `None` if neither the settings nor the context has a store.
    pub(super) fn new(mut settings: ScopeConfig, scope: Scope, ctx: &ToolContext) -> Option<Self> {
        let injected = || ctx.state::<Memory>().map(|memory| Memory::clone(&memory));
        let memory = settings.store.take().or_else(injected)?;
        Some(Self {
            memory,
            scope,
            settings,
        })
    }

    /// Gives `search` the configured limit and threshold.
    pub(super) fn configure(&self, search: Search) -> Search {
        search
            .limit(self.settings.limit.unwrap_or(DEFAULT_LIMIT))
            .score_threshold(self.settings.score_threshold.unwrap_or_default())
    }

    pub(super) async fn search(&self, search: Search) -> Result<Vec<Hit>> {
        self.memory
            .search_within(&self.scope, search, EMBEDDING_TIMEOUT)
            .await
    }

    pub(super) async fn put(&self, mut entry: Entry) -> Result<Stored> {
        entry.memory_type = entry.memory_type.or(self.settings.memory_type);
        entry.default_category.clone_from(&self.settings.category);
        self.memory.put(&self.scope, entry).await
    }
}

pub(super) fn current_user(ctx: &ToolContext) -> Result<Scope> {
    match ctx.config("user_id") {
        None => Ok(Scope::user("")),
        Some(Value::String(id)) => Ok(Scope::user(id)),
        Some(Value::Number(id)) => Ok(Scope::user(id.to_string())),
        // Treating a bad id as anonymous would merge the memories of all users who have one.
        Some(_) => Err(MemoryError::invalid(
            "the host's user_id is neither text nor a number",
        )),
    }
}
