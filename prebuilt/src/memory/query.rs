//! Embeds a search's query, or records why the search must use words alone.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::model::Scope;
use super::store::Header;
use super::{background, indexer, limits};
use crate::support::wording::shorten;

const MAX_CAUSE_CHARS: usize = 160;

pub(super) enum QueryVector {
    /// There is no embedder, or no query.
    Unused,
    Failed(MemoryError),
    Ready {
        identity: String,
        vector: Vec<f32>,
        /// Whether the scope's earlier writes were embedded in time.
        is_caught_up: bool,
    },
}

impl QueryVector {
    /// Embeds `query` and then waits for the scope's backlog, both together within `timeout`.
    pub(super) async fn new(
        engine: &Arc<Engine>,
        scope: &Scope,
        query: &str,
        timeout: Duration,
    ) -> Result<Self> {
        limits::check_size("query", query)?;
        let Some(embedder) = engine.embedder.clone() else {
            return Ok(Self::Unused);
        };
        let started = Instant::now();
        let identity = embedder.identity().to_owned();
        let query = query.to_owned();
        let embedding = background::run(async move {
            tokio::time::timeout(timeout, embedder.embed_one(&query))
                .await
                .map_err(|_| MemoryError::embedding(format!("no answer within {timeout:?}")))?
        });
        let vector = match embedding.await {
            Ok(vector) => vector,
            Err(error) => return Ok(Self::Failed(error)),
        };
        let wait = engine
            .pending_wait
            .min(timeout.saturating_sub(started.elapsed()));
        Ok(Self::Ready {
            identity,
            vector,
            is_caught_up: indexer::wait_for(engine, scope, wait).await?,
        })
    }

    /// Fails if the store's vectors are another embedder's.
    pub(super) fn checked(&self, header: &Header) -> Result<Option<&[f32]>> {
        let Self::Ready {
            identity, vector, ..
        } = self
        else {
            return Ok(None);
        };
        header.check_embedder(identity, Some(vector))?;
        Ok(Some(vector))
    }

    /// Tells a model that the search went by words, if it did so because of a failure.
    pub(super) fn failure_note(&self) -> Option<String> {
        let Self::Failed(error) = self else {
            return None;
        };
        let cause = error.to_string();
        let cause = shorten(&cause, MAX_CAUSE_CHARS);
        Some(format!(
            "Searched by words alone, not by meaning ({cause})."
        ))
    }

    pub(super) fn has_backlog(&self) -> bool {
        matches!(
            self,
            Self::Ready {
                is_caught_up: false,
                ..
            }
        )
    }
}
