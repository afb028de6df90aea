//! Opens a store.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::embed::{CheckedEmbedder, Embedder, SAMPLE_TEXT};
use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::handle::Memory;
use super::store::{Access, Header, Sqlite, Store};
use super::{background, indexer};

/// Both databases count a wait for a lock in 32-bit milliseconds.
const MAX_LOCK_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) enum Place {
    Sqlite(PathBuf),
    #[cfg(feature = "memory-postgres")]
    Postgres {
        url: String,
        schema: String,
    },
}

/// The settings with which a [`Memory`] is opened.
#[must_use]
pub struct MemoryBuilder {
    place: Place,
    embedder: Option<CheckedEmbedder>,
    lock_timeout: Duration,
    pending_wait: Duration,
}

impl MemoryBuilder {
    pub(super) fn new(place: Place) -> Self {
        Self {
            place,
            embedder: None,
            lock_timeout: Duration::from_secs(10),
            pending_wait: Duration::from_secs(15),
        }
    }

    /// Ranks by meaning as well as by words. With no embedder, a search goes by words alone.
    pub fn embedder(mut self, embedder: impl Embedder) -> Self {
        self.embedder = Some(CheckedEmbedder::new(embedder));
        self
    }

    /// How long to wait for another connection's lock. Default: 10 s.
    pub fn lock_timeout(mut self, timeout: Duration) -> Self {
        self.lock_timeout = timeout.min(MAX_LOCK_TIMEOUT);
        self
    }

    /// How long a search waits for earlier writes to be embedded. Default: 15 s.
    pub fn pending_wait(mut self, wait: Duration) -> Self {
        self.pending_wait = wait;
        self
    }

    /// Opens the store, making it if need be, and resumes any embedding that was cut short.
    ///
    /// # Errors
    /// If the store is unavailable, has a newer format, or holds another embedder's vectors.
    pub async fn open(self) -> Result<Memory> {
        let (engine, header) = self.connect().await?;
        if let Some(embedder) = &engine.embedder {
            header.check_embedder(embedder.identity(), None)?;
        }
        indexer::start(&engine)?;
        Ok(Memory(engine))
    }

    /// Opens the store and replaces all its vectors with this embedder's. Text is not touched.
    ///
    /// The vectors are made in the background, and [`Memory::flush`] waits for them. If the process
    /// ends first, a plain [`open`](Self::open) with this embedder carries on.
    ///
    /// # Errors
    /// As [`open`](Self::open), or if there is no embedder that works. Nothing is dropped then.
    pub async fn reembed(self) -> Result<Memory> {
        let Some(embedder) = self.embedder.clone() else {
            return Err(MemoryError::invalid("re-embedding needs an embedder"));
        };
        let (engine, _) = self.connect().await?;
        let sample = embedder.embed_one(SAMPLE_TEXT).await?;
        let switch = engine.transact(Access::Exclusive, move |tx, _| {
            Header::forget_embedder(tx)?;
            Header::adopt(tx, embedder.identity(), &sample)
        });
        switch.await?;
        indexer::start(&engine)?;
        Ok(Memory(engine))
    }

    async fn connect(self) -> Result<(Arc<Engine>, Header)> {
        background::run_blocking(move || {
            let store: Box<dyn Store> = match &self.place {
                Place::Sqlite(path) => Box::new(Sqlite::new(path, self.lock_timeout)?),
                #[cfg(feature = "memory-postgres")]
                Place::Postgres { url, schema } => {
                    Box::new(super::store::Postgres::new(url, schema, self.lock_timeout)?)
                }
            };
            let header = Header::prepare(&*store)?;
            let engine = Engine::new(store, self.embedder, self.pending_wait);
            Ok((Arc::new(engine), header))
        })
        .await
    }
}

/// Leaves out the place, since a URL can hold a password.
impl fmt::Debug for MemoryBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryBuilder")
            .field("lock_timeout", &self.lock_timeout)
            .field("pending_wait", &self.pending_wait)
            .finish_non_exhaustive()
    }
}
