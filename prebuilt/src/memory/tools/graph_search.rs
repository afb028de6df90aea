//! `memory_search`.

use std::time::Duration;

use toolwright::{State, ToolError, tool};
use uuid::Uuid;

use super::config::MemorySearchOptions;
use super::{explain, unless_blank};
use crate::memory::Graph;
use crate::memory::graph::search::{Answer, Question, Strategy};
use crate::memory::limits::MAX_RESULTS;

/// Search the knowledge graph for facts that hold now, with their entities and themes. Give
/// `entityIds`, a `query` or `tags`; the first of these decides how it searches.
#[tool(tags = ["memory", "search"], read_only, register = false)]
pub(super) async fn memory_search(
    /// What to look for, in plain words.
    query: Option<&str>,
    /// Entities from an earlier result. Finds facts about them and about entities up to two links
    /// away.
    #[arg(rename = "entityIds")]
    entity_ids: Option<Vec<Uuid>>,
    /// Only facts that have at least one of these tags.
    tags: Option<Vec<String>>,
    /// The most items in each list.
    #[arg(default = MAX_RESULTS, min = 1, max = MAX_RESULTS, clamp)]
    limit: usize,
    graph: State<Graph>,
    options: State<MemorySearchOptions>,
) -> Result<Answer, ToolError> {
    let tags = tags.unwrap_or_default();
    let strategy = match (
        entity_ids.filter(|ids| !ids.is_empty()),
        unless_blank(query),
    ) {
        (Some(ids), _) => Strategy::Around(ids),
        (None, Some(query)) if graph.embeds() => Strategy::Like(query.to_owned()),
        (None, Some(_)) => {
            let cause = "Free-text query requires an embed hook on this tool";
            return Err(ToolError::new(cause).with_hint("Search by tags or entityIds instead."));
        }
        (None, None) if tags.is_empty() && options.scope_tags.is_empty() => {
            return Err("Provide a query, entityIds, or tags to search memory".into());
        }
        (None, None) => Strategy::Tagged,
    };
    let question = Question {
        strategy,
        tags,
        scope_tags: options.scope_tags.clone(),
        limit,
        timeout: Duration::from_millis(options.timeout_ms / 2),
    };
    graph.answer(question).await.map_err(explain)
}
