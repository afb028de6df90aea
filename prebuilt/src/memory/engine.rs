//! What all handles to one store share.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

use super::background;
use super::embed::CheckedEmbedder;
use super::error::{MemoryError, Result};
use super::indexer::Indexer;
use super::store::{Access, Header, Store, Transaction};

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
        let (turn, engine) = (turn.map_err(MemoryError::unavailable)?, Arc::clone(self));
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

    /// A write that may leave records in the backlog.
    pub(super) async fn write<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&mut dyn Transaction) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let outcome = self.transact(Access::Write, |tx, _| work(tx)).await?;
        self.indexer.wake();
        Ok(outcome)
    }
}
