//! `memory_tool`, `user_memory_tool` and `agent_memory_tool`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolwright::{State, ToolContext, ToolError, tools};

use super::config::MemoryConfig;
use super::scoped::{ScopedMemory, current_user};
use super::{explain, unless_blank};
use crate::memory::limits::MAX_RESULTS;
use crate::memory::{Entry, Hit, MemoryType, Search, WriteMode};
use crate::support::wording::shorten;

const MAX_ECHO_CHARS: usize = 200;
const SKIPPED: &str = "Skipped: this text was remembered already, in the same type and category. \
    Only that memory's date has changed.";

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Action {
    Search,
    Store,
    Update,
    Delete,
    List,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum UserAction {
    Search,
    Remember,
    List,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub(super) enum Reply<A> {
    Found(Vec<Hit>),
    Listed {
        memories: Vec<Hit>,
        /// The `offset` that lists the rest, if there is more.
        #[serde(skip_serializing_if = "Option::is_none")]
        next_offset: Option<usize>,
    },
    Written {
        status: Status,
        action: A,
        /// The memory that was written.
        id: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        notes: Vec<String>,
    },
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Status {
    /// Saved for good. Indexing follows.
    Scheduled,
}

impl<A> Reply<A> {
    fn written(action: A, id: &str, notes: Vec<String>) -> Self {
        Self::Written {
            status: Status::Scheduled,
            action,
            id: id.trim().to_owned(),
            notes,
        }
    }
}

/// The parameters that all three tools have.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Selection {
    /// The kind of memory. Leave out to search all kinds.
    memory_type: Option<MemoryType>,
    /// A label that groups memories. Leave out to search all categories.
    category: Option<String>,
}

impl Selection {
    fn category(&self) -> Option<String> {
        unless_blank(self.category.as_deref()).map(str::to_owned)
    }

    fn narrow(&self, search: Search, limit: Option<usize>) -> Search {
        Search {
            limit: limit.unwrap_or(search.limit),
            memory_type: self.memory_type,
            category: self.category(),
            ..search
        }
    }
}

async fn search(
    memories: &ScopedMemory,
    query: &str,
    selection: &Selection,
    limit: Option<usize>,
) -> Result<Vec<Hit>, ToolError> {
    let search = selection.narrow(memories.configure(Search::new(query)), limit);
    memories.search(search).await.map_err(explain)
}

async fn list<A>(
    memories: &ScopedMemory,
    offset: usize,
    selection: &Selection,
    limit: Option<usize>,
) -> Result<Reply<A>, ToolError> {
    let mut search = selection
        .narrow(memories.configure(Search::all()), limit)
        .offset(offset);
    let limit = search.limit;
    // One more shows whether the list goes on.
    search.limit += 1;
    let mut memories = memories.search(search).await.map_err(explain)?;
    let next_offset = (memories.len() > limit).then(|| offset + limit);
    memories.truncate(limit);
    Ok(Reply::Listed {
        memories,
        next_offset,
    })
}

async fn store<A>(memories: &ScopedMemory, action: A, entry: Entry) -> Result<Reply<A>, ToolError> {
    let stored = memories.put(entry).await.map_err(explain)?;
    let mut notes = Vec::new();
    if stored.skipped {
        notes.push(SKIPPED.to_owned());
    }
    if let Some(old) = &stored.replaced {
        let old = shorten(old, MAX_ECHO_CHARS);
        notes.push(format!("This replaced the memory with the same key: {old}"));
    }
    Ok(Reply::written(action, &stored.id, notes))
}

fn entry(content: &str, selection: &Selection) -> Entry {
    Entry {
        memory_type: selection.memory_type,
        category: selection.category(),
        ..Entry::new(content)
    }
}

fn required<'a>(text: &'a str, complaint: &str) -> Result<&'a str, ToolError> {
    unless_blank(Some(text)).ok_or_else(|| complaint.into())
}

#[tools(tags = ["memory", "long_term_memory"], register = false)]
pub(super) mod declared {
    use super::*;

    /// Search, list (newest first), store, update or delete long-term memories of the current user.
    /// They last across conversations. A new memory never replaces a similar one, so use `update` or a
    /// `memory_key` to correct one. Where two disagree, the later `updated_at` is the newer.
    #[tool(name = "memory_tool", destructive)]
    pub(in crate::memory::tools) async fn manage(
        /// What to do.
        #[arg(default = Action::Search)]
        action: Action,
        /// For store and update: the text to remember, complete in itself.
        #[arg(default = "")]
        content: &str,
        /// For store: a name for the memory. Storing under the same name and type again updates it.
        #[arg(default = "")]
        memory_key: &str,
        /// For update and delete: the id that a search, a list or a store returned.
        #[arg(default = "")]
        memory_id: &str,
        /// For search: what to look for, in plain words.
        #[arg(default = "")]
        query: &str,
        #[arg(flatten)] selection: Selection,
        /// The most results. Default: 5, unless the host has set another.
        #[arg(min = 1, max = MAX_RESULTS, clamp)]
        limit: Option<usize>,
        /// For store and update: anything to keep with the memory.
        metadata: Option<Map<String, Value>>,
        /// For search: the lowest score to return. Scores run from 0 to 1.
        score_threshold: Option<f64>,
        /// What an update does with the memory's old metadata.
        #[arg(default = WriteMode::Merge)]
        write_mode: WriteMode,
        /// For list: how many to skip. Give the last list's `next_offset` to go on.
        #[arg(default = 0)]
        offset: usize,
        config: State<MemoryConfig>,
        ctx: &ToolContext,
    ) -> Result<Reply<Action>, ToolError> {
        let mut settings = config.shared();
        settings.score_threshold = score_threshold.or(settings.score_threshold);
        let user = current_user(ctx).map_err(explain)?;
        let memories =
            ScopedMemory::new(settings, user, ctx).ok_or("no memory store configured")?;
        let entry = Entry {
            key: unless_blank(Some(memory_key)).map(str::to_owned),
            metadata: metadata.unwrap_or_default(),
            write_mode,
            ..entry(content, &selection)
        };
        let ScopedMemory { memory, scope, .. } = &memories;
        match action {
            Action::Search => {
                let query = required(query, "query is required for search")?;
                search(&memories, query, &selection, limit)
                    .await
                    .map(Reply::Found)
            }
            Action::List => list(&memories, offset, &selection, limit).await,
            Action::Store => {
                required(content, "content is required for store")?;
                store(&memories, action, entry).await
            }
            Action::Update => {
                let id = required(memory_id, "memory_id is required for update")?;
                required(content, "content is required for update")?;
                memory.update(scope, id, entry).await.map_err(explain)?;
                Ok(Reply::written(action, id, Vec::new()))
            }
            Action::Delete => {
                let id = required(memory_id, "memory_id is required for delete")?;
                memory.delete(scope, id).await.map_err(explain)?;
                Ok(Reply::written(action, id, Vec::new()))
            }
        }
    }

    /// Search or list (newest first) what is known about the current user from earlier conversations,
    /// or remember something new. Where two memories disagree, the later `updated_at` is the newer.
    #[tool(name = "user_memory_tool", tags = ["user_memory"])]
    pub(in crate::memory::tools) async fn user_memory(
        /// What to do.
        #[arg(default = UserAction::Search)]
        action: UserAction,
        /// What to look for, or what to remember, in plain words.
        #[arg(default = "")]
        text: &str,
        #[arg(flatten)] selection: Selection,
        /// The most results. Default: 5, unless the host has set another.
        #[arg(min = 1, max = MAX_RESULTS, clamp)]
        limit: Option<usize>,
        /// For list: how many to skip. Give the last list's `next_offset` to go on.
        #[arg(default = 0)]
        offset: usize,
        config: State<MemoryConfig>,
        ctx: &ToolContext,
    ) -> Result<Reply<UserAction>, ToolError> {
        let settings = config.for_user().ok_or("user memory is disabled")?;
        let user = current_user(ctx).map_err(explain)?;
        let memories =
            ScopedMemory::new(settings, user, ctx).ok_or("no user memory store configured")?;
        let text = required(text, "text is required");
        match action {
            UserAction::Search => search(&memories, text?, &selection, limit)
                .await
                .map(Reply::Found),
            UserAction::List => list(&memories, offset, &selection, limit).await,
            UserAction::Remember => {
                let entry = entry(text?, &selection).metadata("source", "user_memory_tool");
                store(&memories, action, entry.metadata("scope", "user")).await
            }
        }
    }

    /// Search this agent's own long-term knowledge, which is the same for every user.
    #[tool(name = "agent_memory_tool", tags = ["agent_memory"], read_only)]
    pub(in crate::memory::tools) async fn agent_memory(
        /// What to look for, in plain words.
        query: &str,
        #[arg(flatten)] selection: Selection,
        /// The most results. Default: 5, unless the host has set another.
        #[arg(min = 1, max = MAX_RESULTS, clamp)]
        limit: Option<usize>,
        config: State<MemoryConfig>,
        ctx: &ToolContext,
    ) -> Result<Vec<Hit>, ToolError> {
        let settings = config.for_agent().ok_or("agent memory is disabled")?;
        let memories = ScopedMemory::new(settings, config.agent(), ctx)
            .ok_or("no agent memory store configured")?;
        search(
            &memories,
            required(query, "query is required")?,
            &selection,
            limit,
        )
        .await
    }
}
