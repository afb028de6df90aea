//! The line at the top of `main`, which turns the program into a worker when it is started as one.

use std::fmt::Display;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, process, thread};

use super::worker::Worker;
use crate::Registry;
use crate::platform::print_error;

/// A worker is started with this as `argv[0]`. An environment variable would be inherited by its
/// children.
pub(super) const WORKER_PATH: &str = "/run/toolwright-worker";

static CAN_BE_WORKER: AtomicBool = AtomicBool::new(false);

/// What the function given to [`init`] may return: a [`Registry`], or a `Result` of one.
pub trait IntoRegistry {
    #[doc(hidden)]
    fn into_registry(self) -> Result<Registry, String>;
}

impl IntoRegistry for Registry {
    fn into_registry(self) -> Result<Registry, String> {
        Ok(self)
    }
}

impl<E: Display> IntoRegistry for Result<Registry, E> {
    fn into_registry(self) -> Result<Registry, String> {
        self.map_err(|error| error.to_string())
    }
}

/// Lets this program be its own worker. Call it first in `main`, async or not: a worker runs
/// whatever comes before it.
///
/// In the host this returns at once, and does not call `tools`. In a worker it calls `tools`, serves
/// those that have `sandbox_execution`, and never returns. That registry's hooks, approver and
/// sandbox are ignored.
pub fn init<R: IntoRegistry>(tools: impl FnOnce() -> R) {
    if env::args_os()
        .next()
        .is_some_and(|name| name == WORKER_PATH)
    {
        let served = work(tools).inspect_err(|error| print_error!("sandbox worker: {error}"));
        process::exit(served.is_err().into());
    }
    // On any other thread this is a test, whose harness would run every test again.
    if thread::current().name() == Some("main") {
        CAN_BE_WORKER.store(true, Ordering::SeqCst);
    }
}

pub(super) fn check_initialised() -> Result<(), String> {
    let advice = "the program must call `toolwright::sandbox::init` first in its `main`, with the \
                  function that builds its registry";
    if CAN_BE_WORKER.load(Ordering::SeqCst) {
        Ok(())
    } else {
        Err(advice.to_owned())
    }
}

fn work<R: IntoRegistry>(tools: impl FnOnce() -> R) -> Result<(), String> {
    #[cfg(target_os = "linux")]
    super::bubblewrap::limit_tasks().map_err(|error| error.to_string())?;
    // At least two threads, so that one tool which never yields does not stop the others.
    let threads = thread::available_parallelism().map_or(2, |cores| cores.get().clamp(2, 4));
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()
        .map_err(|error| error.to_string())?;
    let built = {
        let _inside = runtime.enter();
        tools().into_registry()
    };
    let served = built
        .map_err(|error| format!("the registry cannot be built: {error}"))
        .and_then(|registry| {
            // On a thread of its own, since `main` may be inside another runtime.
            let server = Worker::running_tools(&registry);
            let handle = runtime.handle().clone();
            let serve = move || handle.block_on(server.serve_stdio());
            match thread::spawn(serve).join() {
                Ok(served) => served.map_err(|error| error.to_string()),
                Err(_) => Err("it panicked".to_owned()),
            }
        });
    runtime.shutdown_background();
    served
}
