//! The clock, timers and threads, under Tokio or any other executor.

mod unwind;

pub(crate) use tokio::time::Instant;
pub(crate) use unwind::{catch, catch_async};

use std::hash::{BuildHasher as _, RandomState};
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use tokio::runtime::{Builder, Handle};
use tokio::task::AbortHandle;
use tokio::task::coop::unconstrained;

/// How often a timer checks whether a test has paused Tokio's clock since it was set.
const CLOCK_CHECK: Duration = Duration::from_secs(1);

/// Reading and repairing this much JSON takes a few milliseconds at worst. More goes to the blocking
/// pool.
pub(crate) const MAX_INLINE_BYTES: usize = 64 * 1024;

pub(crate) type BoxFuture<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// A runtime on one thread of its own, which starts at first use and never ends. `None` if the
/// system refuses the thread.
pub(crate) fn background() -> Option<&'static Handle> {
    static BACKGROUND: OnceLock<Option<Handle>> = OnceLock::new();
    let start = || {
        let runtime = Builder::new_current_thread().enable_all().build().ok()?;
        let handle = runtime.handle().clone();
        let drive = move || runtime.block_on(std::future::pending::<()>());
        let thread = std::thread::Builder::new().name("toolwright".to_owned());
        thread.spawn(drive).ok()?;
        Some(handle)
    };
    BACKGROUND.get_or_init(start).as_ref()
}

/// The caller's runtime, or under another executor the background one.
pub(crate) fn runtime() -> Option<Handle> {
    Handle::try_current().ok().or_else(|| background().cloned())
}

/// Waits on the background runtime's timer, because the caller's runtime may have none, and Tokio
/// says so only by panicking. Without that thread it ends at once, so that no call goes unbounded.
pub(crate) async fn sleep(duration: Duration) {
    let start = Instant::now();
    let mut left = duration;
    while !left.is_zero() {
        let timer = if is_clock_simulated() {
            tokio::time::sleep(left)
        } else {
            let Some(runtime) = background() else { return };
            let _inside = runtime.enter();
            tokio::time::sleep(left.min(CLOCK_CHECK))
        };
        // A tool that is always ready uses up its task's budget, which must not hold the timer back.
        unconstrained(timer).await;
        left = duration.saturating_sub(start.elapsed());
    }
}

/// Whether `tokio::time::pause` is or was in force. Only the caller's timers follow that clock.
fn is_clock_simulated() -> bool {
    let before = std::time::Instant::now();
    let now = Instant::now().into_std();
    now < before || std::time::Instant::now() < now
}

/// Runs `work` on the blocking pool. If the future is dropped while `work` is still queued, it
/// never starts. An error is the message of a panic, or why there was no thread.
pub(crate) async fn run_blocking<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, String> {
    struct AbortOnDrop(AbortHandle);

    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            self.0.abort();
        }
    }

    let runtime = runtime().ok_or("no thread could be started")?;
    let task = catch(|| runtime.spawn_blocking(|| catch(work)))?;
    let _abort = AbortOnDrop(task.abort_handle());
    task.await.map_err(|error| error.to_string())?
}

/// Runs `work` on a new runtime and a thread of its own, so that a caller who is inside a runtime
/// already does not panic.
pub(crate) fn block_on_with<T: Send>(
    mut runtime: Builder,
    work: impl Future<Output = T> + Send,
) -> std::io::Result<T> {
    let run = || {
        let runtime = runtime.enable_all().build()?;
        let outcome = runtime.block_on(work);
        // A blocking tool that has timed out must not keep the program alive.
        runtime.shutdown_background();
        Ok(outcome)
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// For data that a panic cannot leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// 32 hexadecimal digits that no other call gives, in any process. Each `RandomState` has keys of
/// its own, which come from the system's random source.
pub(crate) fn unique_id() -> String {
    let half = || u128::from(RandomState::new().hash_one(SystemTime::now()));
    format!("{:032x}", half() << 64 | half())
}

/// `eprintln!` would panic if standard error is closed or full.
macro_rules! print_error {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($line)*);
    }};
}
pub(crate) use print_error;
