//! `python_execute`.

mod interpreter;

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{State, ToolContext, ToolError, tool};

use self::interpreter::{Ending, Interpreter};
use super::PythonOptions;
use crate::support::process::{Deadline, Owner, Session, Sessions, describe_exit};

pub(super) struct Interpreters {
    pub(super) options: PythonOptions,
    pub(super) sessions: Sessions<Interpreter>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    NewSession,
    #[default]
    Execute,
    Close,
    ListSessions,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("type" = "object"))]
pub(super) enum Report {
    Executed {
        session_id: String,
        stdout: String,
        stderr: String,
        result: Option<String>,
        message: String,
    },
    Started {
        session_id: String,
        message: &'static str,
    },
    Closed {
        session_id: String,
        message: &'static str,
        is_running: bool,
    },
    Listed {
        sessions: BTreeMap<String, Listing>,
        total_count: usize,
    },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Listing {
    is_running: bool,
}

/// Run Python code in an interpreter that keeps its variables between calls. The result has what
/// was printed, and the repr of the last line if that is an expression. Long output loses its middle.
#[tool(tags = ["code", "python"], capabilities = ["execute_code"], destructive, sandbox_execution = true, timeout_ms = 3_660_000, register = false, overridable)]
pub(super) async fn python_execute(
    /// What to do. `execute` starts the session if it is new.
    #[arg(default)]
    action: Action,
    /// The code, for `execute` and optionally for `new_session`.
    code: Option<String>,
    /// Seconds after which the code is interrupted.
    #[arg(default = 30, min = 1, max = 3600, clamp)]
    timeout: u64,
    /// Which interpreter to use.
    #[arg(default = "default", max_len = 200)]
    session_id: &str,
    tool: State<Interpreters>,
    ctx: &ToolContext,
) -> Result<Report, ToolError> {
    let owner = Owner::of(ctx)?;
    let code = code.filter(|code| !code.is_empty());
    if action == Action::ListSessions {
        return Ok(tool.list(&owner));
    }
    if action == Action::Execute && code.is_none() {
        return Err(ToolError::new(
            "code parameter is required for execute action",
        ));
    }
    let state = tool.clone();
    let caller = owner.clone();
    let id = session_id;
    let session_id = id.to_owned();
    let work = move |session: &mut Option<Session<Interpreter>>, ctx: &ToolContext| {
        let refusal = |what| ToolError::new(format!("Python session '{session_id}' {what}"));
        if action == Action::Close {
            session.take().ok_or_else(|| refusal("not found"))?;
            return Ok(Report::Closed {
                session_id,
                message: "Python session closed",
                is_running: false,
            });
        }
        let mut loss = session
            .take_if(|python| !python.is_running())
            .map(|_| "had ended");
        let python = match session {
            Some(_) if action == Action::NewSession => return Err(refusal("already exists")),
            Some(python) => python,
            None => {
                let hint = "Use a session that you have, or close one.";
                let start = || Interpreter::start(&state.options, &caller.root, ctx);
                let started = state.sessions.start(&caller, hint, start)?;
                loss = loss.or(state.sessions.take_close_reason(&caller, &session_id));
                session.insert(started)
            }
        };
        let Some(code) = code else {
            return Ok(Report::Started {
                session_id,
                message: "Python session started",
            });
        };

        let deadline = Deadline::after(Duration::from_secs(timeout)).or_cancelled(ctx);
        let ending = python.execute(&code, deadline);
        let (stdout, stderr) = python.output();
        if matches!(ending, Ending::Stuck | Ending::Exited(_)) {
            *session = None;
        }
        match result_and_message(ending, timeout) {
            Ok((result, message)) => Ok(Report::Executed {
                session_id,
                stdout,
                stderr,
                result,
                message: match loss {
                    Some(loss) => format!("{message} in a new interpreter, since the last {loss}"),
                    None => message.to_owned(),
                },
            }),
            Err(error) => Err(error
                .with("session_id", session_id)
                .with("stdout", stdout)
                .with("stderr", stderr)),
        }
    };
    tool.sessions.with(owner, id, ctx, work).await
}

/// The result and the message of code that ran to its end.
fn result_and_message(
    ending: Ending,
    seconds: u64,
) -> Result<(Option<String>, &'static str), ToolError> {
    let late = format!("Code execution timed out after {seconds} seconds");
    let lost = |cause| {
        let cause = format!("{cause}, so its variables are gone");
        ToolError::new(cause).with_hint("The next call starts a new one.")
    };
    match ending {
        Ending::Returned(result) => Ok((result, "Code executed")),
        Ending::Raised => Ok((None, "Code raised an exception")),
        Ending::Interrupted => {
            Err(ToolError::new(late).with_hint("It was interrupted. Variables are kept."))
        }
        Ending::Stuck => Err(lost(format!("{late}. The interpreter had to be killed"))),
        Ending::Exited(status) => Err(lost(format!("The interpreter {}", describe_exit(status)))),
    }
}

impl Interpreters {
    fn list(&self, owner: &Owner) -> Report {
        let listed = self.sessions.list(owner, Interpreter::is_running);
        let entry = |(id, is_running): (String, Option<bool>)| {
            let is_running = is_running.unwrap_or(true);
            (id, Listing { is_running })
        };
        Report::Listed {
            total_count: listed.len(),
            sessions: listed.into_iter().map(entry).collect(),
        }
    }
}
