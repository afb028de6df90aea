//! The runtime that connections, embedders and indexing live on.
//!
//! It is not the caller's, so that a store outlives whichever runtime opened it.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

use super::error::{MemoryError, Result};

pub(super) fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("toolwright-memory")
            .enable_all()
            .build()
    });
    RUNTIME.as_ref().map_err(MemoryError::unavailable)
}

/// Runs `work` to its end, even if the caller stops waiting.
pub(super) async fn run<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let task = runtime()?.spawn(work);
    task.await.map_err(MemoryError::unavailable)?
}

pub(super) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let task = runtime()?.spawn_blocking(work);
    task.await.map_err(MemoryError::unavailable)?
}
