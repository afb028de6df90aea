//! Finding tools by what they do.

mod index;
mod ranker;
mod tool;
mod words;

pub(super) use index::Index;
pub(super) use ranker::DynRanker;
pub use ranker::Ranker;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::forward::WITH_OBJECT;
use super::{Registry, passes};
use crate::{Filter, Tool};

impl Registry {
    /// At most `limit` tools that have words of `query` in their name, description, tags or parameters,
    /// the best first. A query that is a tool's name gives that tool first. Needs the `tool-search` feature.
    ///
    /// The first search builds an index, which clones and filtered copies share until one adds or removes a tool.
    ///
    /// ```standalone_crate
    /// use toolwright::{Registry, tool};
    ///
    /// /// Send an invoice to a customer.
    /// #[tool]
    /// fn bill(customer: &str) {}
    ///
    /// let registry = Registry::discover()?;
    /// assert_eq!(registry.search("sending invoices", 5)[0].name(), "bill");
    /// # Ok::<(), toolwright::NameClash>(())
    /// ```
    pub fn search(&self, query: &str, limit: usize) -> Vec<&Tool> {
        let index = self.index();
        let scores = index.scores(query).into_iter();
        best(
            self,
            query,
            scores.map(|(at, score)| (&index.tools[at], score)),
            limit,
        )
    }

    /// Gives a model only the tools that pass `listed`, and two more: `search_tools`, which finds the
    /// others, and `call_tool`, which calls one. Needs the `tool-search` feature.
    ///
    /// This changes [`definitions`](Self::definitions) and an MCP server's list, and not what can be
    /// called: [`filter`](Self::filter) does that. Policy sees the tool that `call_tool` names.
    #[must_use]
    pub fn with_tool_search(mut self, listed: Filter) -> Self {
        Arc::make_mut(&mut self.table).listed = Some(listed);
        self.with_built_in(tool::search_tools())
            .with_built_in(WITH_OBJECT.clone())
    }

    fn index(&self) -> &Index {
        let tools = || self.table.tools.values().cloned().collect();
        self.table.index.get_or_init(|| Index::new(tools()))
    }

    fn passes(&self, tool: &Tool) -> bool {
        passes(&self.filter, tool)
    }
}

/// The filter is asked only about the tools at the top. Equal scores go by name.
fn best<'a>(
    registry: &'a Registry,
    query: &str,
    scored: impl Iterator<Item = (&'a Tool, f32)>,
    limit: usize,
) -> Vec<&'a Tool> {
    let scored: Vec<_> = scored.collect();
    // Floats that are not negative have the order of their bits.
    let key = |(at, (tool, score)): (usize, &(&'a Tool, f32))| {
        (score.to_bits(), Reverse(tool.name()), at)
    };
    let mut heap: BinaryHeap<_> = scored.iter().enumerate().map(key).collect();
    let by_score = std::iter::from_fn(|| heap.pop()).map(|(_, _, at)| scored[at].0);
    let named = registry.table.registered(query.trim());
    let others = by_score.filter(|tool| named.is_none_or(|named| named.name() != tool.name()));
    let all = named.into_iter().chain(others);
    all.filter(|tool| registry.passes(tool))
        .take(limit)
        .collect()
}
