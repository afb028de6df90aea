//! What an operator can set on the memory tools. A model sees none of it.

use serde::Deserialize;
use toolwright::Tool;

use super::{make_agent_memory_tool, make_user_memory_tool};
use crate::OptionsError;
use crate::memory::limits::{self, MAX_RESULTS};
use crate::memory::{Memory, MemoryType, Scope};
use crate::support::options::{options, setter, strings};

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

/// Declares a struct with the settings that a scope can override, and some of its own.
macro_rules! scope_options {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* }) => {
        options! {
            $(#[$doc])*
            $name {
                /// The number of results for a call that names none, from 1 to 50. Default: 5.
                limit: Option<usize> = None => |limit: usize| Some(limit),
                /// The lowest score that is returned, from 0 to 1. Default: 0.
                score_threshold: Option<f64> = None => |score: f64| Some(score),
                /// The type of a new memory. It does not narrow searches. Default: episodic.
                memory_type: Option<MemoryType> = None => |kind: MemoryType| Some(kind),
                /// The category of a new memory. It does not narrow searches. Default: `general`.
                category: Option<String> = None => |name: impl Into<String>| Some(name.into()),
                $($own)*
            } and {
                #[serde(skip)]
                store: Option<Memory>,
            }
        }

        impl $name {
            setter! {
                /// Where the memories are. Default: the context's [`Memory`] state.
                store: Option<Memory> => |store: Memory| Some(store)
            }
        }
    };
}

scope_options! {
    /// The settings of the long-term memory tools. A call's own arguments come first, then the
    /// settings of its scope, then these.
    MemoryConfig {
        /// Default: [`RetrievalMode::Postload`].
        retrieval_mode: RetrievalMode = RetrievalMode::Postload,
        /// The settings of `user_memory_tool`.
        user_memory: ScopeConfig = ScopeConfig::default(),
        /// The settings of `agent_memory_tool`, which is off until these enable it.
        agent_memory: ScopeConfig = ScopeConfig::default(),
        /// The agent whose memory `agent_memory_tool` searches. Default: empty.
        agent_id: String = String::new() => |id: impl Into<String>| id.into(),
        /// The application that the agent belongs to. Default: empty.
        app_id: String = String::new() => |id: impl Into<String>| id.into(),
    }
}

scope_options! {
    /// What user memory or agent memory does differently from the rest of a [`MemoryConfig`].
    ScopeConfig {
        /// Default: on for user memory, off for agent memory.
        enabled: Option<bool> = None => |enabled: bool| Some(enabled),
    }
}

impl ScopeConfig {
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
        OptionsError::check_range("limit", self.limit.unwrap_or(1), 1..=MAX_RESULTS)?;
        let threshold = self.score_threshold.unwrap_or(0.0);
        OptionsError::check_range("score_threshold", threshold, 0.0..=1.0)?;
        check_name("category", self.category.as_deref().unwrap_or_default())
    }
}

impl MemoryConfig {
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
        /// Shows only facts that have one of these tags, and their entities and themes.
        /// Default: all.
        scope_tags: Vec<String> = Vec::new()
            => |tags: impl IntoIterator<Item = impl Into<String>>| strings(tags),
    }
}

impl MemorySearchOptions {
    pub(super) fn check(&self) -> Result<(), OptionsError> {
        OptionsError::check_range("max_results", self.max_results, 1..=MAX_RESULTS)?;
        OptionsError::check_positive("timeout_ms", self.timeout_ms)?;
        self.scope_tags
            .iter()
            .try_for_each(|tag| check_name("scope_tags", tag))
    }
}

fn check_name(option: &'static str, name: &str) -> Result<(), OptionsError> {
    limits::check_name("its value", name)
        .map_err(|error| OptionsError::new(option, format!("is not valid: {error}")))
}
