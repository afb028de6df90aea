//! The way to a sandbox's worker, which outlasts any one process or connection.

use std::io::{self, Read as _, Write as _};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

use super::local::Settled;
use super::{Placement, Remote, start, wire};
use crate::mcp::Channel;
use crate::text::shorten;

const START_LIMIT: Duration = Duration::from_secs(30);
const LAST_WORDS_WAIT: Duration = Duration::from_secs(1);
const LAST_WORDS_BYTES: usize = 1000;

pub(super) enum Place {
    /// An error is what is wrong with the settings.
    Local(Result<Settled, String>),
    Remote(Remote),
}

pub(super) struct Link {
    pub(super) place: Place,
    current: Mutex<Option<Arc<Session>>>,
}

/// One local process, or one connection to a remote worker.
pub(super) struct Session {
    pub(super) channel: Channel,
    is_mourned: AtomicBool,
}

impl Session {
    /// Notes that a call's result tells of this worker's end.
    pub(super) fn mourn(&self) {
        self.is_mourned.store(true, Ordering::SeqCst);
    }
}

pub(super) enum Unavailable {
    /// With the reason, and what to do about it.
    CannotStart(String),
    /// The worker has ended and no caller knows, so this one may count on what it held.
    EndedUnnoticed,
}

impl Link {
    pub(super) fn new(place: Place) -> Self {
        let current = Mutex::default();
        Self { place, current }
    }

    pub(super) fn placement(&self) -> Placement {
        match &self.place {
            Place::Local(Ok(settled)) if !settled.local.uses_bubblewrap => Placement::Process,
            Place::Local(_) => Placement::Local,
            Place::Remote(_) => Placement::Remote,
        }
    }

    /// The running worker, or else a new one. Only for tasks of [`runtime`].
    pub(super) async fn session(&self) -> Result<Arc<Session>, Unavailable> {
        let mut current = self.current.lock().await;
        if let Some(last) = current.take() {
            let is_mourned = last.is_mourned.load(Ordering::SeqCst);
            if last.channel.is_open() && !is_mourned {
                return Ok(current.insert(last).clone());
            }
            if !is_mourned && self.placement() != Placement::Remote {
                return Err(Unavailable::EndedUnnoticed);
            }
        }
        let late = || format!("its worker was not ready within {START_LIMIT:?}");
        let opened = timeout(START_LIMIT, Box::pin(self.open())).await;
        let channel = opened.unwrap_or_else(|_| Err(late()));
        let session = Session {
            channel: channel.map_err(Unavailable::CannotStart)?,
            is_mourned: AtomicBool::new(false),
        };
        Ok(current.insert(Arc::new(session)).clone())
    }

    async fn open(&self) -> Result<Channel, String> {
        let channel = match &self.place {
            Place::Local(settled) => spawn(settled.as_ref()?).await?,
            Place::Remote(Remote(remote)) => {
                (Channel::connect(remote).await).map_err(|error| error.to_string())?
            }
        };
        if channel.server_name().as_deref() != Some(wire::SERVER_NAME) {
            let advice = "the server is not a worker; start it with `sandbox::bind`, or with \
                          `serve --worker`";
            return Err(advice.to_owned());
        }
        Ok(channel)
    }
}

async fn spawn(settled: &Settled) -> Result<Channel, String> {
    // Elsewhere no `init` would help.
    if cfg!(target_os = "linux") {
        start::check_initialised()?;
    }
    let mut command = command(settled)?;
    let last_words = relay_stderr(&mut command).map_err(|error| error.to_string())?;
    let error = match Channel::spawn(command).await {
        Ok(channel) => return Ok(channel),
        Err(error) => error,
    };
    let said = timeout(LAST_WORDS_WAIT, last_words).await;
    let said = said.ok().and_then(Result::ok).unwrap_or_default();
    Err(match said.trim() {
        "" => format!("its worker did not start: {error}"),
        said if said.starts_with("bwrap:") => format!(
            "{said}. It needs bubblewrap 0.7 or later, and the right to make user namespaces, which \
             most containers lack; without those, use a remote worker"
        ),
        said => format!(
            "its worker did not start: {}",
            shorten(said, LAST_WORDS_BYTES)
        ),
    })
}

#[cfg(target_os = "linux")]
use super::bubblewrap::command;

#[cfg(not(target_os = "linux"))]
fn command(_: &Settled) -> Result<Command, String> {
    let advice = "a local worker needs bubblewrap, which only Linux has; run the worker in a \
                  container, and reach it with `sandbox::Remote`";
    Err(advice.to_owned())
}

/// Copies what the worker prints to this process's standard error, which may be a terminal that it
/// must not hold. Gives the end of it once the worker has gone.
fn relay_stderr(command: &mut Command) -> io::Result<oneshot::Receiver<String>> {
    let (mut reader, writer) = io::pipe()?;
    command.stderr(writer);
    let (sender, receiver) = oneshot::channel();
    let relay = move || {
        let (mut chunk, mut last) = ([0; 8192], Vec::new());
        loop {
            match reader.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(count) => {
                    let _ = io::stderr().write_all(&chunk[..count]);
                    last.extend_from_slice(&chunk[..count]);
                    last.drain(..last.len().saturating_sub(LAST_WORDS_BYTES));
                }
            }
        }
        let _ = sender.send(String::from_utf8_lossy(&last).into_owned());
    };
    let thread = std::thread::Builder::new().name("sandbox-stderr".to_owned());
    thread.spawn(relay)?;
    Ok(receiver)
}

/// Where all workers are started and talked to. A worker dies with the thread that started it, so
/// that has to be one which lasts; and this way callers need no runtime of their own.
pub(super) fn runtime() -> Option<&'static Handle> {
    static RUNTIME: OnceLock<Option<Handle>> = OnceLock::new();
    let start = || {
        let runtime = Builder::new_current_thread().enable_all().build().ok()?;
        let handle = runtime.handle().clone();
        let drive = move || runtime.block_on(std::future::pending::<()>());
        let thread = std::thread::Builder::new().name("toolwright-sandbox".to_owned());
        thread.spawn(drive).ok()?;
        Some(handle)
    };
    RUNTIME.get_or_init(start).as_ref()
}
