//! The host's API for long-term memory.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use super::builder::{MemoryBuilder, Place};
use super::engine::Engine;
use super::error::{MemoryError, Result};
use super::graph::Graph;
use super::model::{Entry, Hit, Scope, Search, Stored};
use super::query::QueryVector;
use super::store::Access;
use super::{indexer, limits, listing, ranking, records};
use crate::support::wording::shorten;

const NOT_EMBEDDED_YET: &str =
    "Some memories are not embedded yet, and were searched by their words alone.";

/// An open store of long-term memories and knowledge graphs. Clones share it.
///
/// A write is durable, and can be found by its words, when it returns. Its vector follows in the
/// background. Any number of processes may use one store at once.
#[derive(Clone)]
pub struct Memory(pub(super) Arc<Engine>);

impl Memory {
    /// A store in one SQLite file, on a local disk. The file and its directory are made if need be.
    ///
    /// Words are indexed with FTS5. A vector search scans 4-bit copies of the vectors, and then
    /// compares the best 200 or so exactly with sqlite-vec.
    pub fn sqlite(path: impl Into<PathBuf>) -> MemoryBuilder {
        MemoryBuilder::new(Place::Sqlite(path.into()))
    }

    /// A store in a schema of its own, in a PostgreSQL database that has pgvector.
    ///
    /// `url` is a `postgres://` URL or a `key=value` string. The schema is made if need be.
    ///
    /// Needs the `memory-postgres` feature.
    ///
    /// # TLS
    /// The URL's `sslmode` and `sslrootcert` apply, or else `PGSSLMODE` and `PGSSLROOTCERT`. A Unix
    /// socket uses no TLS.
    ///
    /// | `sslmode` | Uses TLS | With an `sslrootcert` file, checks | Without one, checks |
    /// |---|---|---|---|
    /// | `disable` | Never | | |
    /// | `allow` | If the server demands it | The authority | Nothing |
    /// | `prefer` (the default) | Unless the server has none, or admits only plain connections | The authority | Nothing |
    /// | `require`, `verify-ca` | Always | The authority | The system's authorities, and the host name |
    /// | `verify-full` | Always | The authority and the host name | The system's authorities, and the host name |
    ///
    /// For `verify-ca` and `verify-full`, the file defaults to `~/.postgresql/root.crt` if that
    /// exists. `sslrootcert=system` means the system's authorities. Unlike in libpq, `require`
    /// always checks the certificate, and a failed handshake never falls back to plain text. To be
    /// checked, a certificate must be X.509 version 3 and have the host name as a subject
    /// alternative name.
    ///
    /// # Connections and indexes
    /// The store keeps up to nine connections, and opens another to build an index. Words have a
    /// GIN index. A scope gets an HNSW index once it has 5,000 vectors of up to 4,000 dimensions,
    /// and is scanned exactly otherwise.
    ///
    /// An index is built by one server process with up to 512 MB, and needs no room in `/dev/shm`.
    /// Behind a pooler, the server's own `maintenance_work_mem`, `max_parallel_maintenance_workers`
    /// and `statement_timeout` apply to the build.
    #[cfg(feature = "memory-postgres")]
    pub fn postgres(url: impl Into<String>, schema: impl Into<String>) -> MemoryBuilder {
        let url = url.into();
        let schema = schema.into();
        MemoryBuilder::new(Place::Postgres { url, schema })
    }

    /// Stores a memory, and gives its id.
    ///
    /// One with a key updates the memory that has the same key and type. One without is skipped if
    /// the scope has the same text, ignoring case and spacing, in the same type and category.
    ///
    /// # Errors
    /// If the entry is over a limit, or the store is unavailable.
    pub async fn put(&self, scope: &Scope, entry: Entry) -> Result<Stored> {
        entry.check()?;
        self.0
            .write(scope, |tx, scope| records::store(tx, scope, entry))
            .await
    }

    /// [`put`](Self::put), for a caller that does not need the id.
    ///
    /// # Errors
    /// As [`put`](Self::put).
    pub async fn store(&self, scope: &Scope, entry: Entry) -> Result<()> {
        self.put(scope, entry).await.map(drop)
    }

    /// Stores many memories in one transaction, which is much faster than one by one.
    ///
    /// # Errors
    /// As [`put`](Self::put). Then none is stored.
    pub async fn store_all(
        &self,
        scope: &Scope,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Result<()> {
        let entries: Vec<_> = entries.into_iter().collect();
        entries.iter().try_for_each(Entry::check)?;
        let write = self.0.write(scope, move |tx, scope| {
            for entry in entries {
                records::store(tx, scope, entry)?;
            }
            Ok(())
        });
        write.await
    }

    /// Replaces the content of the memory that has this id, and whatever else `entry` sets.
    ///
    /// # Errors
    /// If the scope has no such memory, the entry is over a limit, or the store is unavailable.
    pub async fn update(&self, scope: &Scope, id: &str, entry: Entry) -> Result<()> {
        entry.check()?;
        let id = parse_id(id)?;
        let write = self.0.write(scope, move |tx, scope| {
            let old = records::find(tx, scope, id)?;
            let old = old.ok_or_else(|| MemoryError::not_found("memory", id))?;
            records::update(tx, old, entry)
        });
        write.await
    }

    /// Deletes the memory that has this id.
    ///
    /// # Errors
    /// If the scope has no such memory, or the store is unavailable.
    pub async fn delete(&self, scope: &Scope, id: &str) -> Result<()> {
        let id = parse_id(id)?;
        let write = self.0.write(scope, move |tx, scope| {
            let old = records::find(tx, scope, id)?;
            let old = old.ok_or_else(|| MemoryError::not_found("memory", id))?;
            records::delete(tx, old.id)
        });
        write.await
    }

    /// Deletes every memory of a scope, and gives their number.
    ///
    /// # Errors
    /// If the store is unavailable.
    pub async fn clear(&self, scope: &Scope) -> Result<usize> {
        let write = self.0.write(scope, |tx, scope| {
            let all = tx.column("SELECT id FROM records WHERE scope = $1", &[scope.into()])?;
            all.iter()
                .try_for_each(|record| records::delete(tx, *record))?;
            Ok(all.len())
        });
        write.await
    }

    /// The best matches in a scope, best first.
    ///
    /// It first waits a while for the scope's earlier writes to be embedded. Those that still are
    /// not are matched by their words, as are all if the embedder fails. [`Hit::notes`] then says so.
    ///
    /// # Scores
    /// Scores run from 0 to 1, and of equal matches the newest comes first. Words are compared
    /// without case, accents or English endings, and rare words weigh more. Chinese, Japanese,
    /// Korean and Thai are compared by characters and pairs of characters. Only the first 64 words
    /// of a query are matched.
    ///
    /// The word score *w* is the weighted share of the query's words that a memory has, times a
    /// factor from 0.8 to 1 that favours a memory with few other words. With a cosine similarity
    /// *s*, the score is *s* + (1 − *s*) *w*² / 2. Without a vector it is *w*.
    ///
    /// # Errors
    /// If the query is over the limit, or the store is unavailable. If the embedder fails and no
    /// word matches, since an empty list would claim that nothing is known.
    pub async fn search(&self, scope: &Scope, search: Search) -> Result<Vec<Hit>> {
        self.search_within(scope, search, Duration::MAX).await
    }

    /// Falls back to a search by words if the embedder takes longer than `timeout`.
    pub(super) async fn search_within(
        &self,
        scope: &Scope,
        search: Search,
        timeout: Duration,
    ) -> Result<Vec<Hit>> {
        limits::check_name("category", search.category.as_deref().unwrap_or_default())?;
        let embedded = match &search.query {
            Some(query) => QueryVector::new(&self.0, scope, query, timeout).await?,
            None => QueryVector::Unused,
        };
        let scope = scope.clone();
        let read = self.0.transact(Access::Read, move |tx, header| {
            let vector = embedded.checked(header)?;
            let hits = match (records::find_scope(tx, &scope)?, &search.query) {
                (Some(scope), Some(query)) => ranking::search(tx, scope, query, &search, vector)?,
                (Some(scope), None) => listing::list(tx, scope, &search)?,
                (None, _) => Vec::new(),
            };
            Ok((hits, embedded))
        });
        let (mut hits, embedded) = read.await?;
        if let QueryVector::Failed(error) = &embedded
            && hits.is_empty()
        {
            let message = format!("{error}; a search by words alone found nothing");
            return Err(MemoryError::new(error.kind(), message));
        }
        for hit in &mut hits {
            hit.notes.extend(embedded.failure_note());
            if embedded.has_backlog() {
                hit.notes.push(NOT_EMBEDDED_YET.to_owned());
            }
        }
        Ok(hits)
    }

    /// Waits until everything written so far, by any process, is embedded and indexed.
    ///
    /// Nothing is lost without it: the next process to open the store finishes the work.
    ///
    /// # Errors
    /// If the embedder fails or refuses some text, or the store is unavailable. What has no vector
    /// stays stored, is found by its words, and is tried again in the background.
    pub async fn flush(&self) -> Result<()> {
        indexer::flush(&self.0).await
    }

    /// The knowledge graph of this name. Graphs share nothing with each other.
    pub fn graph(&self, name: impl Into<String>) -> Graph {
        Graph::new(Arc::clone(&self.0), Scope::graph(name.into()))
    }
}

fn parse_id(id: &str) -> Result<uuid::Uuid> {
    let missing = |_| MemoryError::not_found("memory", shorten(id, 80));
    id.trim().parse().map_err(missing)
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let embedder = self.0.embedder.as_ref().map(|embedder| embedder.identity());
        f.debug_struct("Memory")
            .field("embedder", &embedder)
            .finish_non_exhaustive()
    }
}
