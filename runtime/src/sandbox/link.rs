//! A handle to a sandbox's worker, which restarts the process or reconnects when needed.

use std::collections::HashSet;
use std::io::{self, Read as _, Write as _};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;
use tokio::sync::{Mutex, oneshot};
use tokio::time::timeout;

use super::local::Resolved;
use super::{Placement, Remote, start, wire};
use crate::mcp::Channel;
use crate::platform::{background, lock};
use crate::result::Receipt;
use crate::text::shorten;
use crate::{ToolContext, ToolError};

const START_TIMEOUT: Duration = Duration::from_secs(30);
const STDERR_TAIL_WAIT: Duration = Duration::from_secs(1);
const STDERR_TAIL_BYTES: usize = 1000;

pub(super) enum Place {
    /// An error is what is wrong with the settings.
    Local(Result<Resolved, String>),
    Remote(Remote),
}

pub(super) struct Link {
    pub(super) place: Place,
    current: Mutex<Option<Arc<Connection>>>,
    /// The latest epoch that a remote worker has answered with, or zero.
    epoch: AtomicU64,
    /// The ids of the host's sessions whose end the worker is to be told of.
    followed: std::sync::Mutex<HashSet<String>>,
}

/// One local process, or one connection to a remote worker.
pub(super) struct Connection {
    pub(super) channel: Channel,
    pub(super) worker_version: String,
    is_lost: AtomicBool,
    /// Set once a caller has been told of the loss.
    loss_receipt: Receipt,
}

impl Connection {
    /// Marks `error` as the one that tells of this worker's end. If it reaches no caller, the next
    /// call is told instead.
    pub(super) fn report_loss(&self, error: ToolError) -> ToolError {
        self.is_lost.store(true, Ordering::SeqCst);
        error.with_receipt(self.loss_receipt.clone())
    }
}

pub(super) enum Unavailable {
    /// With the reason, and what to do about it.
    CannotStart(String),
    /// The worker has ended and no caller has been told, so this call may depend on lost state.
    UnreportedLoss,
}

impl Link {
    pub(super) fn new(place: Place) -> Self {
        Self {
            place,
            current: Mutex::default(),
            epoch: AtomicU64::new(0),
            followed: std::sync::Mutex::default(),
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::SeqCst)
    }

    /// The end of a local worker is seen here directly.
    pub(super) fn advance_epoch(&self, epoch: u64) {
        if self.placement() == Placement::Remote {
            self.epoch.fetch_max(epoch, Ordering::SeqCst);
        }
    }

    /// Tells the worker when the session of `ctx` ends, or now if it has ended.
    pub(super) fn follow_session(self: &Arc<Self>, ctx: &ToolContext) {
        let Some(id) = ctx.session_id().map(str::to_owned) else {
            return;
        };
        if !lock(&self.followed).insert(id.clone()) {
            return;
        }
        let link = Arc::downgrade(self);
        ctx.on_session_end(move || {
            if let Some((link, runtime)) = link.upgrade().zip(background()) {
                lock(&link.followed).remove(&id);
                runtime.spawn(async move { timeout(START_TIMEOUT, link.end_session(id)).await });
            }
        });
    }

    async fn end_session(&self, id: String) {
        let current = self.current.lock().await.clone();
        if let Some(worker) = current {
            let request = json!(wire::EndSession { id });
            let _ = worker.channel.send(wire::END_SESSION_METHOD, request).await;
        }
    }

    pub(super) fn placement(&self) -> Placement {
        match &self.place {
            Place::Local(Ok(resolved)) if !resolved.local.uses_bubblewrap => Placement::Process,
            Place::Local(_) => Placement::Local,
            Place::Remote(_) => Placement::Remote,
        }
    }

    /// The running worker, or else a new one. Only for tasks of the background runtime.
    pub(super) async fn connection(&self) -> Result<Arc<Connection>, Unavailable> {
        let mut current = self.current.lock().await;
        if let Some(last) = current.take() {
            let is_lost = last.is_lost.load(Ordering::SeqCst);
            if last.channel.is_open() && !is_lost {
                return Ok(current.insert(last).clone());
            }
            // A remote worker outlives a connection to it.
            let is_lost = is_lost || self.placement() != Placement::Remote;
            if is_lost && last.loss_receipt.get().is_none() {
                return Err(Unavailable::UnreportedLoss);
            }
        }
        let late = |_| Err(format!("its worker was not ready within {START_TIMEOUT:?}"));
        let opened = timeout(START_TIMEOUT, Box::pin(self.open())).await;
        let connection = opened
            .unwrap_or_else(late)
            .map_err(Unavailable::CannotStart)?;
        Ok(current.insert(Arc::new(connection)).clone())
    }

    async fn open(&self) -> Result<Connection, String> {
        let channel = match &self.place {
            Place::Local(resolved) => spawn(resolved.as_ref()?).await?,
            Place::Remote(Remote(remote)) => Channel::connect(remote)
                .await
                .map_err(|error| error.to_string())?,
        };
        let worker = channel
            .server_identity()
            .filter(|server| server.name == wire::SERVER_NAME);
        let worker = worker.ok_or(
            "the server is not a worker; start it with `sandbox::bind`, or with `serve --worker`",
        )?;
        Ok(Connection {
            channel,
            worker_version: worker.version,
            is_lost: AtomicBool::new(false),
            loss_receipt: Receipt::default(),
        })
    }
}

async fn spawn(resolved: &Resolved) -> Result<Channel, String> {
    // On other systems `command` explains that there is no local sandbox, which is the better
    // error.
    if cfg!(target_os = "linux") {
        start::check_initialised()?;
    }
    let mut command = command(resolved).await?;
    let stderr_tail = relay_stderr(&mut command).map_err(|error| error.to_string())?;
    let error = match Channel::spawn(command).await {
        Ok(channel) => return Ok(channel),
        Err(error) => error,
    };
    let said = timeout(STDERR_TAIL_WAIT, stderr_tail).await;
    let said = said.ok().and_then(Result::ok).unwrap_or_default();
    Err(match said.trim() {
        "" => format!("its worker did not start: {error}"),
        said if said.starts_with("bwrap:") => format!(
            "{said}. It needs the right to make user namespaces. On Ubuntu 24.04 and later, AppArmor \
             refuses that: give bwrap a profile with the `userns` rule, or set \
             `sysctl kernel.apparmor_restrict_unprivileged_userns=0`. In a container that refuses \
             it, use a remote worker"
        ),
        said => format!(
            "its worker did not start: {}",
            shorten(said, STDERR_TAIL_BYTES)
        ),
    })
}

#[cfg(target_os = "linux")]
use super::bubblewrap::command;

#[cfg(not(target_os = "linux"))]
async fn command(_: &Resolved) -> Result<Command, String> {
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
        let mut chunk = [0; 8192];
        let mut last = Vec::new();
        loop {
            match reader.read(&mut chunk) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(0) | Err(_) => break,
                Ok(count) => {
                    let _ = io::stderr().write_all(&chunk[..count]);
                    last.extend_from_slice(&chunk[..count]);
                    last.drain(..last.len().saturating_sub(STDERR_TAIL_BYTES));
                }
            }
        }
        let _ = sender.send(String::from_utf8_lossy(&last).into_owned());
    };
    let thread = std::thread::Builder::new().name("sandbox-stderr".to_owned());
    thread.spawn(relay)?;
    Ok(receiver)
}
