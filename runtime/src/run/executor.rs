//! Timers and threads. They come from the caller's Tokio runtime, or under any other executor
//! from a small runtime of our own, started when it is first needed.

use std::sync::OnceLock;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::time::{Sleep, sleep};

use super::catch;

/// `None` if the system refuses another thread.
pub(crate) fn handle() -> Option<Handle> {
    Handle::try_current().ok().or_else(|| fallback().cloned())
}

pub(super) fn timer(after: Duration) -> Option<Sleep> {
    // Tokio says that a runtime has no timers only by panicking.
    let callers = Handle::try_current()
        .ok()
        .and_then(|_| catch(|| sleep(after)).ok());
    callers.or_else(|| {
        let _inside = fallback()?.enter();
        Some(sleep(after))
    })
}

fn fallback() -> Option<&'static Handle> {
    static FALLBACK: OnceLock<Option<Handle>> = OnceLock::new();
    let start = || {
        let runtime = Builder::new_current_thread().enable_time().build().ok()?;
        let handle = runtime.handle().clone();
        let drive = move || runtime.block_on(std::future::pending::<()>());
        std::thread::Builder::new()
            .name("toolwright-timers".to_owned())
            .spawn(drive)
            .ok()?;
        Some(handle)
    };
    FALLBACK.get_or_init(start).as_ref()
}
