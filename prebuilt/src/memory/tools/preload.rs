//! Memories as text for a prompt, for [`RetrievalMode::Preload`].

use jiff::Timestamp;
use toolwright::ToolContext;

use super::config::{MemoryConfig, RetrievalMode};
use super::scoped::{ScopedMemory, current_user};
use crate::memory::error::{MemoryError, Result};
use crate::memory::{Hit, Search, time};
use crate::support::wording::{first_chars, shorten};

const MAX_MEMORY_CHARS: usize = 2000;
/// A task can be of any length, and a query cannot.
const MAX_QUERY_CHARS: usize = 8000;

impl MemoryConfig {
    /// The enabled scopes' best memories for `task`, as text for a system prompt. For a blank task
    /// they are the newest. The text is empty unless the mode is [`RetrievalMode::Preload`].
    ///
    /// `ctx` names the user, as it does for the tools. Each memory is cut to 2,000 characters.
    ///
    /// # Errors
    /// If an enabled scope has no store, or as [`Memory::search`](crate::memory::Memory::search).
    pub async fn preload(&self, task: &str, ctx: &ToolContext) -> Result<String> {
        if self.retrieval_mode != RetrievalMode::Preload {
            return Ok(String::new());
        }
        let search = if task.trim().is_empty() {
            Search::all()
        } else {
            Search::new(first_chars(task, MAX_QUERY_CHARS))
        };
        let mut sections = Vec::new();
        for (settings, scope, heading) in [
            (
                self.for_user(),
                current_user(ctx)?,
                "What you remember about the user",
            ),
            (
                self.for_agent(),
                self.agent(),
                "What you know from your own long-term memory",
            ),
        ] {
            let Some(settings) = settings else { continue };
            let memories = ScopedMemory::new(settings, scope, ctx)
                .ok_or_else(|| MemoryError::invalid("no memory store configured"))?;
            let hits = memories.search(memories.configure(search.clone())).await?;
            if !hits.is_empty() {
                sections.push(section(heading, &hits)?);
            }
        }
        Ok(sections.join("\n\n"))
    }
}

fn section(heading: &str, hits: &[Hit]) -> Result<String> {
    let mut text = format!("{heading}:");
    for hit in hits {
        let date = Timestamp::try_from(hit.updated_at).map_err(MemoryError::unavailable)?;
        // Indented, so that a memory's later lines do not read as the prompt's own.
        let content = shorten(&hit.content, MAX_MEMORY_CHARS).replace('\n', "\n  ");
        text += &format!("\n- [{}] {content}", time::format(date));
    }
    // All the hits of one search have the same notes.
    for note in hits.iter().take(1).flat_map(|hit| &hit.notes) {
        text += &format!("\n{note}");
    }
    Ok(text)
}
