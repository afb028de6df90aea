//! Finding tools by what they mean.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use toolwright::{Ranker, Tool, ToolError};

use super::{CheckedEmbedder, Embedder};
use crate::support::sync::lock;
use crate::support::wording::first_chars;

const BATCH: usize = 32;
/// More than an embedding model reads.
const MAX_TEXT_CHARS: usize = 2000;
/// The most cached vectors beyond those that the current search needs. Past this, they are dropped.
const MAX_SPARE_VECTORS: usize = 50_000;

/// Ranks tools by how close their meaning is to a query's, for [`Registry::with_ranker`](toolwright::Registry::with_ranker).
///
/// It embeds each tool's name, description and parameter names once, at the first search that may
/// find it, and keeps the vector in memory. To have that done at start-up, search once there.
pub struct EmbeddingRanker {
    embedder: CheckedEmbedder,
    /// By text. `None` for one that the embedder refuses.
    vectors: Mutex<HashMap<String, Option<Arc<[f32]>>>>,
    /// Held while tools are embedded, so that searches at the same time do not each embed them.
    embedding: tokio::sync::Mutex<()>,
}

impl EmbeddingRanker {
    /// A ranker that sends tools' texts and queries to `embedder`.
    pub fn new(embedder: impl Embedder) -> Self {
        Self {
            embedder: CheckedEmbedder::new(embedder),
            vectors: Mutex::default(),
            embedding: tokio::sync::Mutex::default(),
        }
    }

    /// Each batch is kept as it comes, so a search that runs out of time leaves less for the next.
    async fn vectors_of(&self, texts: &[String]) -> Result<Vec<Option<Arc<[f32]>>>, ToolError> {
        let _embedding = self.embedding.lock().await;
        let missing = {
            let mut known = lock(&self.vectors);
            if known.len() > texts.len() + MAX_SPARE_VECTORS {
                *known = texts
                    .iter()
                    .filter_map(|text| known.remove_entry(text))
                    .collect();
            }
            Vec::from_iter(
                texts
                    .iter()
                    .filter(|text| !known.contains_key(*text))
                    .cloned(),
            )
        };
        for batch in missing.chunks(BATCH) {
            let outcomes = self
                .embedder
                .embed_each(batch.to_vec())
                .await
                .map_err(ToolError::new)?;
            let vectors = outcomes
                .into_iter()
                .map(|outcome| outcome.ok().map(Arc::from));
            lock(&self.vectors).extend(batch.iter().cloned().zip(vectors));
        }
        let known = lock(&self.vectors);
        Ok(texts.iter().map(|text| known[text].clone()).collect())
    }
}

impl Ranker for EmbeddingRanker {
    async fn score(&self, query: &str, tools: &[&Tool]) -> Result<Vec<f32>, ToolError> {
        let texts = Vec::from_iter(tools.iter().copied().map(text_of));
        let vectors = self.vectors_of(&texts).await?;
        let query = self
            .embedder
            .embed_one(first_chars(query, MAX_TEXT_CHARS))
            .await;
        let query = query.map_err(ToolError::new)?;
        // The vectors have length 1, so this is their cosine.
        let closeness = |vector: Arc<[f32]>| vector.iter().zip(&query).map(|(a, b)| a * b).sum();
        Ok(vectors
            .into_iter()
            .map(|it| it.map_or(0.0, closeness))
            .collect())
    }
}

fn text_of(tool: &Tool) -> String {
    let parameters = tool.input_schema()["properties"]
        .as_object()
        .into_iter()
        .flatten();
    let parameters = Vec::from_iter(parameters.map(|(name, _)| name.as_str())).join(", ");
    let text = format!("{}: {} {parameters}", tool.name(), tool.description());
    first_chars(text.trim_end(), MAX_TEXT_CHARS).replace('_', " ")
}

impl fmt::Debug for EmbeddingRanker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EmbeddingRanker")
            .field("embedder", &self.embedder.identity())
            .finish_non_exhaustive()
    }
}
