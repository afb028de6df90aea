//! The process that holds the engine.
//!
//! QuickJS cannot be interrupted inside a built-in: `new Array(2**32-1).join("")` runs long past
//! any deadline. A process can be killed. WebAssembly would be a hard boundary too, but its
//! interpreters are many times slower, and the build would need a committed binary or a WASI
//! toolchain.

use std::panic::AssertUnwindSafe;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::{env, io, process, thread};

use super::protocol::{self, Event, Order, WORKER_FLAG};
use super::{JsOptions, engine};

/// Extra stack, because the engine checks its depth only occasionally and Rust's frames need room
/// too.
const SPARE_STACK: usize = 2 << 20;

static CAN_BE_WORKER: AtomicBool = AtomicBool::new(false);

/// Lets this program be its own JavaScript worker. Call it first in `main`, async or not: a worker
/// runs whatever comes before it. In a worker it never returns, and otherwise it does at once.
pub fn init() {
    let mut arguments = env::args_os().skip(1);
    if arguments.next().is_some_and(|flag| flag == WORKER_FLAG) {
        let options = arguments.next().unwrap_or_default();
        if let Err(error) = work(options.as_encoded_bytes()) {
            report(&Event::Started(Err(error.to_string())));
        }
        process::exit(0);
    }
    // On any other thread this is a test, whose harness cannot be a worker.
    if thread::current().name() == Some("main") {
        CAN_BE_WORKER.store(true, Ordering::SeqCst);
    }
}

pub(super) fn is_initialised() -> bool {
    CAN_BE_WORKER.load(Ordering::SeqCst)
}

/// Ends when the host closes the pipe or dies, whatever the engine is doing then.
fn work(options: &[u8]) -> io::Result<()> {
    let options: JsOptions = serde_json::from_slice(options)?;
    let (jobs, queue) = mpsc::channel::<Order>();
    let thread = thread::Builder::new().stack_size(options.max_stack_bytes + SPARE_STACK);
    let limits = options.clone();
    thread.spawn(move || {
        let next_reply = || match queue.recv() {
            Ok(Order::Reply(reply)) => Some(reply),
            _ => None,
        };
        let host = engine::Host {
            report,
            next_reply: &next_reply,
        };
        while let Ok(Order::Run(job)) = queue.recv() {
            let run = AssertUnwindSafe(|| engine::run(job, &limits, &host));
            match std::panic::catch_unwind(run) {
                Ok(outcome) => report(&Event::Done(outcome)),
                Err(_) => process::exit(101),
            }
        }
    })?;
    #[cfg(target_os = "linux")]
    super::confine::this_process(&options)?;
    report(&Event::Started(Ok(())));
    while let Some(job) = protocol::receive(&mut io::stdin().lock(), u64::MAX) {
        let _ = jobs.send(job);
    }
    Ok(())
}

fn report(event: &Event) {
    if protocol::send(io::stdout().lock(), event).is_err() {
        process::exit(1);
    }
}
