//! Ranking tools by something other than their words.

use std::sync::Arc;

use super::best;
use crate::platform::{BoxFuture, catch_async, run_blocking};
use crate::{Registry, Tool, ToolError};

/// The ranker's weight in a tool's score. The rest is the keyword score, which matters when a query
/// has a rare name that an embedding model does not know.
const RANKER_SHARE: f32 = 0.8;

/// Scores tools for a query, as by what they mean. See [`Registry::with_ranker`].
pub trait Ranker: Send + Sync + 'static {
    /// One finite number for each tool, in order, on any scale where higher is better. `tools` are
    /// all that the caller may find.
    fn score(
        &self,
        query: &str,
        tools: &[&Tool],
    ) -> impl Future<Output = Result<Vec<f32>, ToolError>> + Send;
}

pub(crate) trait DynRanker: Send + Sync {
    fn score<'a>(
        &'a self,
        query: &'a str,
        tools: &'a [&Tool],
    ) -> BoxFuture<'a, Result<Vec<f32>, ToolError>>;
}

impl<R: Ranker> DynRanker for R {
    fn score<'a>(
        &'a self,
        query: &'a str,
        tools: &'a [&Tool],
    ) -> BoxFuture<'a, Result<Vec<f32>, ToolError>> {
        Box::pin(async move { Ranker::score(self, query, tools).await })
    }
}

impl Registry {
    /// Has `search_tools` and [`search_ranked`](Self::search_ranked) mix the ranker's scores with those of the words.
    #[must_use]
    pub fn with_ranker(mut self, ranker: impl Ranker) -> Self {
        Arc::make_mut(&mut self.table).ranker = Some(Arc::new(ranker));
        self
    }

    /// Like [`search`](Self::search), with the [ranker](Self::with_ranker) if there is one, and with the
    /// index built off the async threads. It fails if the ranker does.
    pub async fn search_ranked(&self, query: &str, limit: usize) -> Result<Vec<&Tool>, ToolError> {
        if self.table.index.get().is_none() {
            let registry = self.clone();
            run_blocking(move || _ = registry.index()).await?;
        }
        let Some(ranker) = &self.table.ranker else {
            return Ok(self.search(query, limit));
        };
        let index = self.index();
        let visible = index
            .tools
            .iter()
            .enumerate()
            .filter(|(_, tool)| self.passes(tool));
        let (positions, tools): (Vec<_>, Vec<_>) = visible.unzip();
        let ranked = catch_async(ranker.score(query, &tools)).await;
        let ranked =
            ranked.map_err(|panic| ToolError::new("the ranker panicked").with_source(panic))??;
        if ranked.len() != tools.len() || !ranked.iter().all(|score| score.is_finite()) {
            return Err("the ranker did not give one finite score for each tool".into());
        }
        let by_words = index.scores(query);
        let by_words = positions
            .iter()
            .map(|it| by_words.get(it).copied().unwrap_or(0.0));
        let mixed = scaled(ranked).zip(scaled(by_words.collect()));
        let mixed =
            mixed.map(|(ranked, words)| RANKER_SHARE * ranked + (1.0 - RANKER_SHARE) * words);
        Ok(best(self, query, tools.into_iter().zip(mixed), limit))
    }
}

/// From 0 for the lowest to 1 for the highest.
fn scaled(scores: Vec<f32>) -> impl Iterator<Item = f32> {
    let lowest = scores.iter().copied().fold(f32::INFINITY, f32::min);
    let highest = scores.iter().copied().fold(lowest, f32::max);
    let range = (highest - lowest).max(f32::MIN_POSITIVE);
    scores
        .into_iter()
        .map(move |score| (score - lowest) / range)
}
