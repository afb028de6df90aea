//! `terminal_execute`.

mod bash;
mod keys;
mod transcript;

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use toolwright::{State, ToolContext, ToolError, tool};

use self::bash::Bash;
use super::TerminalOptions;
use crate::support::process::{Deadline, Owner, Session, Sessions, Stop, describe_exit};
use crate::support::wording::shorten;

const INPUT_WAIT: Duration = Duration::from_millis(1500);
const MAX_ECHOED_CHARS: usize = 10_000;

const STILL_RUNNING: &str = "The command is still running. Wait with an empty command, send it \
                             input with is_input, or stop it with C-c.";
const SHELL_GONE: &str =
    "Its variables and jobs are gone. The next call starts a new one in the root.";

pub(super) struct Terminals {
    pub(super) options: TerminalOptions,
    pub(super) sessions: Sessions<Bash>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Report {
    content: String,
    command: String,
    terminal_id: String,
    status: Status,
    exit_code: Option<i32>,
    working_dir: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Status {
    Completed,
    Running,
}

enum Request {
    Run(String),
    Wait,
    Input(String),
    Key(String),
}

/// Run a command in a bash terminal that keeps its directory, variables and jobs between calls.
/// The result has the output since the last call; long output loses its middle, so send that to a
/// file. A command that outlasts the timeout goes on, with
/// the status "running": then send an empty command to wait again, text with is_input to answer it,
/// or a key name such as C-c. Start servers with & or in another terminal.
#[tool(tags = ["code", "terminal"], capabilities = ["execute_code"], destructive, sandbox_execution = true, timeout_ms = 100_000, register = false, overridable)]
pub(super) async fn terminal_execute(
    /// A bash command of one or more lines, or input, or one key name: C-x, M-x, S-x, F1 to F12,
    /// Enter, Escape, Space, Tab, BTab, BSpace, DC, IC, Up, Down, Left, Right, Home, End, PageUp,
    /// PageDown.
    #[arg(max_len = 1_000_000)]
    command: &str,
    /// Whether this is input for the command that is running.
    #[arg(default)]
    is_input: bool,
    /// Seconds to wait. The command is not stopped after them.
    #[arg(default = 30.0, min = 0, max = 60, clamp)]
    timeout: f64,
    /// Which terminal to use. A new id starts a new one.
    #[arg(default = "default", max_len = 200)]
    terminal_id: &str,
    /// Send the input without pressing Enter after it.
    #[arg(default)]
    no_enter: bool,
    tool: State<Terminals>,
    ctx: &ToolContext,
) -> Result<Report, ToolError> {
    let request = match keys::sequence(command) {
        Some(key) => Request::Key(key),
        None if command.is_empty() => Request::Wait,
        None if is_input && no_enter => Request::Input(command.to_owned()),
        None if is_input => Request::Input(format!("{command}\r")),
        None if command.trim().is_empty() => Request::Wait,
        None => Request::Run(command.to_owned()),
    };
    let timeout = Duration::from_secs_f64(timeout);
    let owner = Owner::of(ctx)?;
    let mut report = Report {
        content: String::new(),
        command: shorten(command, MAX_ECHOED_CHARS).into_owned(),
        terminal_id: terminal_id.to_owned(),
        status: Status::Completed,
        exit_code: None,
        working_dir: owner.root.to_string_lossy().into_owned(),
        notes: Vec::new(),
    };
    let state = tool.clone();
    let caller = owner.clone();
    let work = move |session: &mut Option<Session<Bash>>, ctx: &ToolContext| {
        if session.take_if(|bash| bash.has_ended_idle()).is_some() {
            report.note("The last shell had ended, so this is a new one.");
        }
        let bash = match session {
            Some(bash) => bash,
            None => {
                let hint = "Use a terminal that you have, or `exit` one.";
                let start = || Bash::start(&state.options, &caller.root, ctx);
                let started = state.sessions.start(&caller, hint, start);
                let started = started.map_err(|error| report.attach_to(error))?;
                if let Some(reason) = state
                    .sessions
                    .take_close_reason(&caller, &report.terminal_id)
                {
                    report.note(format!("The last shell {reason}, so this is a new one."));
                }
                session.insert(started)
            }
        };
        report.working_dir = bash.directory();
        let sent = report.send(request, bash, ctx);
        let timeout = timeout.min(sent.map_err(|error| report.attach_to(error))?);
        let ended = bash.wait(Deadline::after(timeout).or_cancelled(ctx));
        if ctx.is_cancelled() {
            // Nobody will read this result, so the output is kept for the next.
            return Err(ToolError::new("The call was cancelled"));
        }
        report.content = bash.take_output();
        report.working_dir = bash.directory();
        match ended {
            Ok(()) => report.exit_code = Some(bash.take_exit_code().unwrap_or(0)),
            Err(Stop::TimedOut) => {
                report.status = Status::Running;
                report.note(STILL_RUNNING);
            }
            Err(Stop::Exited(status)) => {
                *session = None;
                let cause = format!("The shell {}", describe_exit(status));
                return Err(report.attach_to(ToolError::new(cause).with_hint(SHELL_GONE)));
            }
        }
        Ok(report)
    };
    tool.sessions.with(owner, terminal_id, ctx, work).await
}

impl Report {
    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Gives the request to the shell, and returns how long to wait for its effect at most.
    fn send(
        &mut self,
        request: Request,
        bash: &mut Bash,
        ctx: &ToolContext,
    ) -> Result<Duration, ToolError> {
        match (request, bash.is_busy()) {
            (Request::Run(_), true) if bash.is_running() => {
                return Err(ToolError::new("A command is already running").with_hint(
                    "Send it input with is_input, stop it with C-c, wait with an empty command, \
                     or use another terminal_id.",
                ));
            }
            (Request::Input(_), false) => {
                let cause = "No command is currently running. Cannot send input.";
                return Err(ToolError::new(cause));
            }
            (Request::Run(command), false) if command.contains('\0') => {
                return Err(ToolError::new("command must not contain a NUL character"));
            }
            (Request::Run(command), false) => {
                let earlier = bash.take_exit_code();
                let note = |code| format!("The command before this one ended with code {code}.");
                self.notes.extend(earlier.map(note));
                bash.run(&command, ctx);
            }
            (Request::Key(key), false) if key == keys::END_OF_FILE => bash.run("exit", ctx),
            (Request::Key(_), false) => {
                self.note("No command is running, so the key had no effect.");
            }
            (Request::Input(text) | Request::Key(text), true) => {
                let deadline = Deadline::after(INPUT_WAIT).or_cancelled(ctx);
                let unsent = bash.type_in(&text, deadline);
                if unsent > 0 {
                    self.note(format!(
                        "The last {unsent} bytes were not sent: the command is not reading them."
                    ));
                }
                return Ok(deadline.left());
            }
            (Request::Wait | Request::Run(_), _) => {}
        }
        Ok(Duration::MAX)
    }

    fn attach_to(&self, mut error: ToolError) -> ToolError {
        if !self.notes.is_empty() {
            error = error.with("notes", &self.notes);
        }
        error
            .with("content", &self.content)
            .with("command", &self.command)
            .with("terminal_id", &self.terminal_id)
            .with("status", "error")
            .with("exit_code", ())
            .with("working_dir", &self.working_dir)
    }
}
