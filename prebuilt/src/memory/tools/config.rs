//! What an operator can set on the memory tools. A model sees none of it.

use serde::Deserialize;
use toolwright::Tool;

use super::{make_agent_memory_tool, make_user_memory_tool};
use crate::OptionsError;
use crate::memory::limits::{self, MAX_RESULTS};
use crate::memory::{Memory, MemoryType, Scope};
use crate::support::options::options;

/// How memories reach the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RetrievalMode {
    /// The model asks for them, through the scoped tools.
    #[default]
    Postload,
    /// The host puts them into the prompt, with [`MemoryConfig::preload`].
    Preload,
    /// They do not.
    NoRetrieval,
}

/// The settings of the long-term memory tools. A call's own arguments come first, then the
/// settings of its scope, then these.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct MemoryConfig {
    #[serde(skip)]
    store: Option<Memory>,
    limit: Option<usize>,
    score_threshold: Option<f64>,
    memory_type: Option<MemoryType>,
    category: Option<String>,
    pub(super) retrieval_mode: RetrievalMode,
    user_memory: ScopeConfig,
    agent_memory: ScopeConfig,
    agent_id: String,
    app_id: String,
}

/// What user memory or agent memory does differently from the rest of a [`MemoryConfig`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ScopeConfig {
    enabled: Option<bool>,
    #[serde(skip)]
    pub(super) store: Option<Memory>,
    pub(super) limit: Option<usize>,
    pub(super) score_threshold: Option<f64>,
    pub(super) memory_type: Option<MemoryType>,
    pub(super) category: Option<String>,
}

macro_rules! shared_setters {
    () => {
        /// Where the memories are. Default: the context's [`Memory`] state.
        pub fn store(mut self, store: Memory) -> Self {
            self.store = Some(store);
            self
        }

        /// The number of results for a call that names none, from 1 to 50. Default: 5.
        pub fn limit(mut self, limit: usize) -> Self {
            self.limit = Some(limit);
            self
        }

        /// The lowest score that is returned, from 0 to 1. Default: 0.
        pub fn score_threshold(mut self, score: f64) -> Self {
            self.score_threshold = Some(score);
            self
        }

        /// The type of a new memory. It does not narrow searches. Default: episodic.
        pub fn memory_type(mut self, memory_type: MemoryType) -> Self {
            self.memory_type = Some(memory_type);
            self
        }

        /// The category of a new memory. It does not narrow searches. Default: `general`.
        pub fn category(mut self, category: impl Into<String>) -> Self {
            self.category = Some(category.into());
            self
        }
    };
}

impl ScopeConfig {
    shared_setters!();

    /// Default: on for user memory, off for agent memory.
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = Some(enabled);
        self
    }

    fn or(&self, shared: Self) -> Self {
        Self {
            enabled: self.enabled,
            store: self.store.clone().or(shared.store),
            limit: self.limit.or(shared.limit),
            score_threshold: self.score_threshold.or(shared.score_threshold),
            memory_type: self.memory_type.or(shared.memory_type),
            category: self.category.clone().or(shared.category),
        }
    }

    fn check(&self) -> Result<(), OptionsError> {
        self.limit
            .map_or(Ok(()), |limit| check_count("limit", limit))?;
        if self
            .score_threshold
            .is_some_and(|score| !(0.0..=1.0).contains(&score))
        {
            return Err(OptionsError::new("score_threshold", "must be from 0 to 1"));
        }
        check_name("category", self.category.as_deref().unwrap_or_default())
    }
}

impl MemoryConfig {
    shared_setters!();

    /// Default: [`RetrievalMode::Postload`].
    pub fn retrieval_mode(mut self, mode: RetrievalMode) -> Self {
        self.retrieval_mode = mode;
        self
    }

    /// The settings of `user_memory_tool`.
    pub fn user_memory(mut self, scope: ScopeConfig) -> Self {
        self.user_memory = scope;
        self
    }

    /// The settings of `agent_memory_tool`, which is off until these enable it.
    pub fn agent_memory(mut self, scope: ScopeConfig) -> Self {
        self.agent_memory = scope;
        self
    }

    /// The agent whose memory `agent_memory_tool` searches. Default: empty.
    pub fn agent_id(mut self, id: impl Into<String>) -> Self {
        self.agent_id = id.into();
        self
    }

    /// The application that the agent belongs to. Default: empty.
    pub fn app_id(mut self, id: impl Into<String>) -> Self {
        self.app_id = id.into();
        self
    }

    /// The scoped tools to offer a model: those that are enabled, and only in postload mode.
    ///
    /// # Errors
    /// If a setting is out of range.
    pub fn scoped_tools(&self) -> Result<Vec<Tool>, OptionsError> {
        self.check()?;
        if self.retrieval_mode != RetrievalMode::Postload {
            return Ok(Vec::new());
        }
        let user = self.for_user().map(|_| make_user_memory_tool(self));
        let agent = self.for_agent().map(|_| make_agent_memory_tool(self));
        user.into_iter().chain(agent).collect()
    }

    pub(super) fn shared(&self) -> ScopeConfig {
        ScopeConfig {
            enabled: None,
            store: self.store.clone(),
            limit: self.limit,
            score_threshold: self.score_threshold,
            memory_type: self.memory_type,
            category: self.category.clone(),
        }
    }

    /// `None` if user memory is off.
    pub(super) fn for_user(&self) -> Option<ScopeConfig> {
        (self.user_memory.enabled != Some(false)).then(|| self.user_memory.or(self.shared()))
    }

    /// `None` if agent memory is off.
    pub(super) fn for_agent(&self) -> Option<ScopeConfig> {
        (self.agent_memory.enabled == Some(true)).then(|| self.agent_memory.or(self.shared()))
    }

    pub(super) fn agent(&self) -> Scope {
        Scope::agent(&self.agent_id, &self.app_id)
    }

    pub(super) fn check(&self) -> Result<(), OptionsError> {
        self.shared().check()?;
        self.user_memory.check()?;
        self.agent_memory.check()?;
        check_name("agent_id", &self.agent_id)?;
        check_name("app_id", &self.app_id)
    }
}

options! {
    /// Options of [`memory_search`](super::memory_search).
    MemorySearchOptions {
        /// The default and the ceiling for the length of each list, from 1 to 50. Default: 10.
        max_results: usize = 10,
        /// Marks the results as untrusted outside data. Default: false.
        untrusted: bool = false,
        /// How long a call may take. Default: 10000.
        timeout_ms: u64 = 10_000,
    } and {
        scope_tags: Vec<String>,
    }
}

impl MemorySearchOptions {
    /// Shows only facts that have one of these tags, and their entities and themes. Default: all.
    #[must_use]
    pub fn scope_tags(mut self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scope_tags = tags.into_iter().map(Into::into).collect();
        self
    }

    pub(super) fn check(&self) -> Result<(), OptionsError> {
        check_count("max_results", self.max_results)?;
        OptionsError::check_positive("timeout_ms", self.timeout_ms)?;
        self.scope_tags
            .iter()
            .try_for_each(|tag| check_name("scope_tags", tag))
    }
}

fn check_count(option: &'static str, count: usize) -> Result<(), OptionsError> {
    if !(1..=MAX_RESULTS).contains(&count) {
        return Err(OptionsError::new(
            option,
            format!("must be from 1 to {MAX_RESULTS}"),
        ));
    }
    Ok(())
}

fn check_name(option: &'static str, name: &str) -> Result<(), OptionsError> {
    limits::check_name("its value", name)
        .map_err(|error| OptionsError::new(option, format!("is not valid: {error}")))
}
