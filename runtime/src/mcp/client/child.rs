//! A server that runs as a child process.

use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rmcp::model::ServerJsonRpcMessage;
use rmcp::{ErrorData, RoleClient};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::MAX_MESSAGE_BYTES;
use super::connection::{Connection, Handshake, closed};
use crate::mcp::lines::{Action, Envelope, LineHandler, Lines, Writer};
use crate::mcp::{Error, ErrorKind, KEY_VARIABLE, TOKEN_VARIABLE};
use crate::text::{quote, shorten};

/// How long a server gets to exit by itself once its input is closed.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// Banners and stray prints are ignored, until this many come in a row.
const MAX_STRAY_LINES: usize = 100_000;
const MAX_QUOTED_CHARS: usize = 80;

pub(super) struct Program {
    pub(super) name: String,
    command: Mutex<Command>,
}

impl Program {
    pub(super) fn new(mut command: std::process::Command) -> Self {
        for secret in [TOKEN_VARIABLE, KEY_VARIABLE] {
            if command.get_envs().all(|(name, _)| name != secret) {
                command.env_remove(secret);
            }
        }
        let name = command.get_program().to_string_lossy().into_owned();
        let mut command = Command::from(command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        // Launchers such as npx start the real server as a child of their own.
        #[cfg(unix)]
        command.process_group(0);
        Self {
            name,
            command: Mutex::new(command),
        }
    }
}

pub(super) async fn connect(program: &Program) -> Result<Connection, Error> {
    let (lines, process) = start(program)?;
    let failed = match Connection::open(lines, Some(process), Handshake::Either).await {
        Ok(connection) => return Ok(connection),
        Err(failed) => failed,
    };
    let handshake = failed.alternative.ok_or(failed.error)?;
    let (lines, process) = start(program)?;
    let opened = Connection::open(lines, Some(process), handshake).await;
    opened.map_err(|failed| failed.error)
}

pub(super) fn start(program: &Program) -> Result<(Lines<RoleClient, Answers>, Process), Error> {
    let spawned = program
        .command
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .spawn();
    let mut child = spawned
        .map_err(|error| Error::new(ErrorKind::Connection, error).within("it cannot be started"))?;
    let (input, output) = child
        .stdout
        .take()
        .zip(child.stdin.take())
        .ok_or_else(closed)?;
    if let Some(mut unread) = child.stderr.take() {
        tokio::spawn(async move { tokio::io::copy(&mut unread, &mut tokio::io::sink()).await });
    }
    let end = End::default();
    let stop = CancellationToken::new();
    let answers = Answers {
        end: end.clone(),
        stray_lines: 0,
        _stop: stop.clone().drop_guard(),
    };
    let (lines, writer) = Lines::new(input, output, answers);
    let processes = ProcessGroup {
        #[cfg(unix)]
        group: child
            .id()
            .and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?)),
        child,
    };
    let supervisor = tokio::spawn(supervise(processes, writer, stop, end.clone())).abort_handle();
    Ok((lines, Process { end, supervisor }))
}

/// Why the connection ended. Only the first reason is kept.
#[derive(Clone, Default)]
struct End(watch::Sender<Option<Error>>);

impl End {
    fn record(&self, cause: Error) {
        self.0
            .send_modify(|known| *known = known.take().or(Some(cause)));
    }
}

/// What can be learnt about a running server. It is stopped when its transport is dropped.
pub(super) struct Process {
    end: End,
    supervisor: AbortHandle,
}

impl Process {
    pub(super) fn kill(&self) {
        let cause = "it was killed, since another call would not stop";
        self.end.record(Error::new(ErrorKind::Connection, cause));
        self.supervisor.abort();
    }

    pub(super) fn has_ended(&self) -> bool {
        self.end.0.borrow().is_some()
    }

    pub(super) async fn cause_of_end(&self) -> Error {
        let mut end = self.end.0.subscribe();
        let known = timeout(EXIT_GRACE, end.wait_for(Option::is_some)).await;
        known
            .ok()
            .and_then(|cause| cause.ok()?.clone())
            .unwrap_or_else(closed)
    }
}

/// The child, and on Unix whatever it started. All are killed when this is dropped.
struct ProcessGroup {
    child: Child,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
}

#[cfg(unix)]
impl Drop for ProcessGroup {
    fn drop(&mut self) {
        if let Some(group) = self.group {
            // It fails if they have all gone already.
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

async fn supervise(mut processes: ProcessGroup, writer: Writer, stop: CancellationToken, end: End) {
    let exit = match stop.run_until_cancelled(processes.child.wait()).await {
        Some(exit) => Some(exit),
        None => {
            let closing = async { tokio::join!(writer.finish(), processes.child.wait()).1 };
            timeout(EXIT_GRACE, closing).await.ok()
        }
    };
    end.record(match exit {
        Some(Ok(status)) => Error::new(
            ErrorKind::Connection,
            format_args!("its process ended ({status})"),
        ),
        _ => closed(),
    });
}

/// Reads what the server writes to its standard output.
pub(super) struct Answers {
    end: End,
    stray_lines: usize,
    _stop: DropGuard,
}

impl Answers {
    fn give_up(&self, reason: String) -> Action<RoleClient> {
        self.end.record(Error::new(ErrorKind::Protocol, reason));
        Action::Close
    }
}

impl LineHandler<RoleClient> for Answers {
    fn max_line_bytes(&self) -> usize {
        MAX_MESSAGE_BYTES
    }

    fn on_line(&mut self, line: &[u8]) -> Action<RoleClient> {
        let reason = match serde_json::from_slice(line) {
            Ok(message) => {
                self.stray_lines = 0;
                return Action::Deliver(message);
            }
            Err(reason) => reason,
        };
        let envelope = Envelope::of(line);
        if envelope.is_response && envelope.id.is_some() {
            let error =
                ErrorData::parse_error(format!("the answer cannot be read: {reason}"), None);
            return Action::Deliver(ServerJsonRpcMessage::error(error, envelope.id));
        }
        self.stray_lines += 1;
        if self.stray_lines < MAX_STRAY_LINES {
            return Action::Ignore;
        }
        let last = quote(&shorten(&String::from_utf8_lossy(line), MAX_QUOTED_CHARS));
        self.give_up(format!(
            "it wrote {MAX_STRAY_LINES} lines in a row that are not MCP, the last being {last}"
        ))
    }

    fn on_long_line(&mut self, _: &[u8]) -> Action<RoleClient> {
        self.give_up(format!(
            "it sent a message of more than {MAX_MESSAGE_BYTES} bytes"
        ))
    }
}
