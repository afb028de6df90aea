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

use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use toolwright::{ToolContext, ToolError};

#[cfg(feature = "browser")]
pub(crate) use self::os::is_root;
pub(crate) use self::program::{Environment, Program};
pub(crate) use self::sessions::{Owner, Sessions};

/// How soon a blocked call notices that it was cancelled.
const CANCELLATION_POLL: Duration = Duration::from_millis(25);
/// How long a program may take to start. A cold disk on a busy machine needs most of it.
pub(crate) const START_TIME: Duration = Duration::from_secs(30);

/// What a program did. What it printed before a message is heard before that message.
pub(crate) enum Event<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    Message(&'a [u8]),
    /// With its status, which is 128 and the number of the signal if one ended it.
    Exit(Option<i32>),
}

/// What is known of a program, kept up to date between calls too.
pub(crate) trait Listener: Default + Send + 'static {
    /// Whatever is put in `reply` is sent to the program.
    fn hear(&mut self, event: Event<'_>, reply: &mut Vec<u8>);
}

/// Why a wait ended without what it was for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    /// The deadline passed, or the call was cancelled.
    Late,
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

    pub(crate) fn or_after(self, time: Duration) -> Self {
        let at = self.at.min(Instant::now() + time);
        Self { at, ..self }
    }

    pub(crate) fn left(&self) -> Duration {
        match self.call.is_some_and(ToolContext::is_cancelled) {
            true => Duration::ZERO,
            false => self.at.saturating_duration_since(Instant::now()),
        }
    }
}

#[derive(Default)]
struct Heard<L> {
    listener: L,
    exit: Option<Stop>,
}

/// A running program. Dropping it ends the program and all that it started.
pub(crate) struct Process<L> {
    child: os::Child,
    heard: Arc<(Mutex<Heard<L>>, Condvar)>,
}

impl<L: Listener> Process<L> {
    pub(crate) fn start(program: &Program<'_>) -> Result<Self, ToolError> {
        let heard = Arc::<(Mutex<Heard<L>>, Condvar)>::default();
        let shared = heard.clone();
        let child = os::Child::spawn(program, move |event, reply| {
            let mut heard = lock(&shared.0);
            match event {
                Event::Exit(status) => _ = heard.exit.get_or_insert(Stop::Exited(status)),
                event => heard.listener.hear(event, reply),
            }
            shared.1.notify_all();
        });
        let path = program.path.display();
        let child =
            child.map_err(|error| ToolError::new(format!("Cannot start {path}: {error}")))?;
        Ok(Self { child, heard })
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
        let mut heard = lock(&self.heard.0);
        loop {
            if let Some(found) = ready(&mut heard.listener) {
                return Ok(found);
            }
            let left = deadline.left();
            if let Some(stop) = heard.exit.or(left.is_zero().then_some(Stop::Late)) {
                return Err(stop);
            }
            let woken = (self.heard.1).wait_timeout(heard, left.min(CANCELLATION_POLL));
            heard = woken.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub(crate) fn with<T>(&self, work: impl FnOnce(&mut L) -> T) -> T {
        work(&mut lock(&self.heard.0).listener)
    }

    pub(crate) fn is_running(&self) -> bool {
        lock(&self.heard.0).exit.is_none()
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

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
