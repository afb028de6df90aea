//! The tools that a model calls.

mod config;
mod graph_search;
mod long_term;
mod notes;
mod preload;
mod scoped;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;
use toolwright::{Tool, ToolError};

pub use self::config::{MemoryConfig, MemorySearchOptions, RetrievalMode, ScopeConfig};
pub use self::notes::load_notes;
use super::error::{MemoryError, MemoryErrorKind};
use super::graph::Graph;
use crate::OptionsError;

/// `memory`: notes in `MEMORY.md` and `USER.md`, which [`load_notes`] gives for later prompts.
///
/// The directory is made at the first write. In a [server of many users](toolwright::ToolContext::is_multi_user),
/// each has notes of their own, in a folder under `users`.
///
/// The folder is `users/id-ID`, where any byte of the id except `a-z`, `0-9`, `-` and `_` is
/// percent-encoded.
///
/// `add` appends a bullet, and `remove` also removes a bullet that it has emptied. Each change is
/// atomic and takes the same lock as the file tools, across processes too. The files must be UTF-8
/// and at most 16 MiB, and a byte order mark and CRLF line endings are kept. One `read` returns up
/// to 20,000 characters.
pub fn memory(directory: impl Into<PathBuf>) -> Tool {
    notes::memory_tool().with_state(notes::Directory(directory.into()))
}

/// `memory_tool`: searches, lists, stores, updates and deletes the current user's memories.
///
/// The user is the context's `user_id` setting. If `config` has no store, the context's
/// [`Memory`](super::Memory) state is used.
///
/// - `search` filters by type or category only if the call names one. Quotes and operators in a
///   query are ordinary text.
/// - `store` with the `memory_key` and type of an existing memory updates it, and the reply quotes
///   the old text. Without a key, a duplicate only renews `updated_at`, and the reply says so.
/// - `update` replaces the content, merges or replaces the metadata, and changes the type, category
///   or key if the call names one.
/// - An id from another scope gives `memory not found`, like any unknown id.
///
/// # Errors
/// If a setting is out of range.
pub fn memory_tool(config: &MemoryConfig) -> Result<Tool, OptionsError> {
    configured(long_term::declared::manage_tool(), config)
}

/// `user_memory_tool`: searches, lists and adds to the same memories as [`memory_tool`], with fewer
/// parameters and no way to delete.
///
/// # Errors
/// If a setting is out of range.
pub fn make_user_memory_tool(config: &MemoryConfig) -> Result<Tool, OptionsError> {
    configured(long_term::declared::user_memory_tool(), config)
}

/// `agent_memory_tool`: searches what the host has stored for the configured agent and app.
///
/// # Errors
/// If a setting is out of range.
pub fn make_agent_memory_tool(config: &MemoryConfig) -> Result<Tool, OptionsError> {
    configured(long_term::declared::agent_memory_tool(), config)
}

fn configured(tool: Tool, config: &MemoryConfig) -> Result<Tool, OptionsError> {
    config.check()?;
    Ok(tool.with_state(config.clone()))
}

/// `memory_search`: searches a knowledge graph. A free-text query needs the store to have an
/// embedder.
///
/// The first of these arguments that a call gives decides how it searches:
///
/// 1. `entityIds` finds facts about entities within two relations, in either direction, nearest
///    first.
/// 2. `query` finds facts, and the facts of themes, with a similarity of 0.5 or more, best first.
///    It compares every vector of the graph.
/// 3. `tags` finds facts with any of them, newest first, and no entities. Tags also narrow the
///    other two.
///
/// # Errors
/// If an option is out of range.
pub fn memory_search(graph: Graph, options: MemorySearchOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let limit = json!({"maximum": options.max_results});
    let tool = graph_search::memory_search_tool()
        .with_taints(options.untrusted)
        .with_timeout(Duration::from_millis(options.timeout_ms))
        .with_state(graph)
        .with_state(options);
    OptionsError::narrow(tool, "max_results", "limit", limit)
}

fn explain(error: MemoryError) -> ToolError {
    let hint = match error.kind() {
        MemoryErrorKind::Invalid => return ToolError::new(error),
        MemoryErrorKind::NotFound => "Use an id that a search, a list or a store returned.",
        MemoryErrorKind::Unavailable | MemoryErrorKind::Embedding => {
            "What was saved earlier is not affected. Try again later."
        }
        MemoryErrorKind::NewerFormat | MemoryErrorKind::OtherEmbedder => {
            "Only the operator can fix this."
        }
    };
    ToolError::new(error.to_string()).with_hint(hint)
}

fn unless_blank(text: Option<&str>) -> Option<&str> {
    text.filter(|text| !text.trim().is_empty())
}
