//! Programs that last from one call to the next, and never outlast their host.
//!
//! A program's standard input is a socket, on which it answers in messages that end with a NUL.
//! So nothing that it prints can pass for an answer. The work is done on plain threads, since a
//! program may outlive the async runtime of the call that started it.

#[cfg_attr(not(unix), path = "unsupported.rs")]
#[cfg_attr(unix, path = "unix/mod.rs")]
mod os;
mod program;
mod sessions;
mod surrogates;
mod thread;

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use toolwright::{ToolContext, ToolError};

pub(crate) use self::os::is_root;
pub(crate) use self::program::{Environment, Program};
pub(crate) use self::sessions::{Owner, Session, Sessions};
pub(crate) use self::surrogates::replace_lone_surrogates;
pub(crate) use self::thread::on_thread;
use super::sync::{lock, wait};

/// How soon a blocked call notices that it was cancelled.
pub(crate) const CANCELLATION_POLL: Duration = Duration::from_millis(25);
/// How long a program may take to start. A cold disk on a busy machine needs most of it.
pub(crate) const START_TIMEOUT: Duration = Duration::from_secs(30);

/// What a program did. What it printed before a message is delivered before that message.
pub(crate) enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    Message(&'a [u8]),
    /// With its status, which is 128 and the number of the signal if one ended it.
    Exit(Option<i32>),
}

/// What is known of a program, kept up to date between calls too.
pub(crate) trait Listener: Send + 'static {
    /// Whatever is put in `reply` is sent to the program.
    fn on_event(&mut self, event: Event<'_>, reply: &mut Vec<u8>);
}

/// Why a wait ended without what it was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The deadline passed, or the call was cancelled.
    TimedOut,
    Exited(Option<i32>),
}

/// When to stop waiting.
#[derive(Clone, Copy)]
pub(crate) struct Deadline<'a> {
    at: Instant,
    call: Option<&'a ToolContext>,
}

impl<'a> Deadline<'a> {
    pub(crate) fn after(time: Duration) -> Self {
        Self {
            at: Instant::now() + time,
            call: None,
        }
    }

    pub(crate) fn or_cancelled(self, call: &'a ToolContext) -> Self {
        let call = Some(call);
        Self { call, ..self }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.call.is_some_and(ToolContext::is_cancelled)
    }

    pub(crate) fn or_after(self, time: Duration) -> Self {
        let at = self.at.min(Instant::now() + time);
        Self { at, ..self }
    }

    pub(crate) fn left(&self) -> Duration {
        if self.is_cancelled() {
            return Duration::ZERO;
        }
        self.at.saturating_duration_since(Instant::now())
    }
}

struct Shared<L> {
    listener: L,
    exit: Option<Stop>,
}

/// A running program. Dropping it ends the program and all that it started.
pub(crate) struct Process<L> {
    child: os::Child,
    shared: Arc<(Mutex<Shared<L>>, Condvar)>,
}

impl<L: Listener> Process<L> {
    pub(crate) fn start(program: &Program<'_>, listener: L) -> Result<Self, ToolError> {
        let exit = None;
        let shared = Arc::new((Mutex::new(Shared { listener, exit }), Condvar::new()));
        let for_pump = shared.clone();
        let child = os::Child::spawn(program, move |event, reply| {
            let mut shared = lock(&for_pump.0);
            match event {
                Event::Exit(status) => _ = shared.exit.get_or_insert(Stop::Exited(status)),
                event => shared.listener.on_event(event, reply),
            }
            for_pump.1.notify_all();
        });
        let path = program.path.display();
        let child =
            child.map_err(|error| ToolError::new(format!("Cannot start {path}: {error}")))?;
        Ok(Self { child, shared })
    }

    /// A program that has ended or stopped reading gets nothing, as the wait for its answer shows.
    pub(crate) fn send(&self, bytes: &[u8]) {
        self.child.send(bytes);
    }

    pub(crate) fn wait<T>(
        &self,
        deadline: Deadline<'_>,
        mut ready: impl FnMut(&mut L) -> Option<T>,
    ) -> Result<T, Stop> {
        let mut shared = lock(&self.shared.0);
        loop {
            if let Some(found) = ready(&mut shared.listener) {
                return Ok(found);
            }
            let left = deadline.left();
            if let Some(stop) = shared.exit.or(left.is_zero().then_some(Stop::TimedOut)) {
                return Err(stop);
            }
            shared = wait(&self.shared.1, shared, left.min(CANCELLATION_POLL));
        }
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut L) -> T) -> T {
        work(&mut lock(&self.shared.0).listener)
    }

    pub(crate) fn is_running(&self) -> bool {
        lock(&self.shared.0).exit.is_none()
    }

    /// Sends SIGINT to the program and to the children in its process group.
    pub(crate) fn interrupt(&self) {
        self.child.interrupt();
    }

    /// Types on the program's terminal, and returns how many bytes it had no room for in time.
    pub(crate) fn type_in(&self, bytes: &[u8], deadline: Deadline<'_>) -> usize {
        self.child.type_in(bytes, deadline)
    }

    /// Drops what was typed but never read, and undoes any change to the terminal's modes.
    pub(crate) fn reset_terminal(&self) {
        self.child.reset_terminal();
    }
}

/// The current directory of a process, where the system tells it.
pub(crate) fn directory_of(process_id: u32) -> Option<PathBuf> {
    std::fs::read_link(format!("/proc/{process_id}/cwd")).ok()
}

/// `exited with code 3`, for example.
pub(crate) fn describe_exit(status: Option<i32>) -> String {
    match status {
        Some(status @ 129..=192) => format!("exited with code {status} (signal {})", status - 128),
        Some(status) => format!("exited with code {status}"),
        None => "was killed".to_owned(),
    }
}
