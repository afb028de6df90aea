//! What all handles to one store share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::embed::CheckedEmbedder;
use super::error::{MemoryError, Result};
use super::indexer::Indexer;
use super::model::Scope;
use super::store::{Access, Header, ScopeId, Store, Transaction};
use super::{background, records};

const READERS: usize = 4;

pub(super) struct Engine {
    pub(super) store: Box<dyn Store>,
    pub(super) embedder: Option<CheckedEmbedder>,
    pub(super) indexer: Indexer,
    /// How long a search waits for its scope's backlog.
    pub(super) pending_wait: Duration,
    readers: Arc<Semaphore>,
    writers: Arc<Semaphore>,
}

impl Engine {
    pub(super) fn new(
        store: Box<dyn Store>,
        embedder: Option<CheckedEmbedder>,
        pending_wait: Duration,
    ) -> Self {
        Self {
            readers: Arc::new(Semaphore::new(READERS)),
            writers: Arc::new(Semaphore::new(store.writers())),
            indexer: Indexer::default(),
            store,
            embedder,
            pending_wait,
        }
    }

    /// Runs `work` in one transaction, off the caller's thread, and commits if it succeeds.
    pub(super) async fn transact<T: Send + 'static>(
        self: &Arc<Self>,
        access: Access,
        work: impl FnOnce(&mut dyn Transaction, &Header) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turns = match access {
            Access::Read => &self.readers,
            Access::Write | Access::Exclusive => &self.writers,
        };
        let turn = Arc::clone(turns).acquire_owned().await;
        let turn = turn.map_err(MemoryError::unavailable)?;
        let engine = Arc::clone(self);
        background::run_blocking(move || {
            let _turn = turn;
            let mut tx = engine.store.begin(access)?;
            let header = Header::read(&mut *tx)?;
            let outcome = work(&mut *tx, &header)?;
            tx.commit()?;
            Ok(outcome)
        })
        .await
    }

    /// A write to one scope, which may leave records in the backlog.
    pub(super) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        scope: &Scope,
        work: impl FnOnce(&mut dyn Transaction, ScopeId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let scope = scope.clone();
        let write = self.transact(Access::Write, move |tx, _| {
            let scope = records::claim_scope(tx, &scope)?;
            work(tx, scope)
        });
        let outcome = write.await?;
        self.indexer.wake();
        Ok(outcome)
    }
}
