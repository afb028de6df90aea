//! Persistent bash terminals and Python interpreters.
//!
//! Needs the `shell` feature.
//!
//! These tools run whatever a model writes, with all the rights of the process that runs them, so
//! give their registry a sandbox. They come only from their constructors.
//!
//! ```no_run
//! use toolwright::{Registry, ToolContext};
//! use toolwright_prebuilt::shell::{self, PythonOptions, TerminalOptions};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut registry = Registry::new();
//! registry.register(shell::terminal_execute(TerminalOptions::default())?)?;
//! registry.register(shell::python_execute(PythonOptions::default())?)?;
//! let result = registry.call("python_execute", r#"{"code": "6 * 7"}"#, &ToolContext::new()).await;
//! assert!(result.text().contains("42"));
//! # Ok(()) }
//! ```
//!
//! A call's `timeout` is clamped to the range in the tool's schema.
//!
//! # Sessions
//!
//! Calls to one session run in the order of their arrival, and a waiting call holds no thread.
//!
//! At `max_sessions`, a new session replaces one that has had no call for 30 minutes, or an idle
//! one of a user who has at least two more sessions than the caller. The owner's next call says
//! that it was closed. If there is no such session, the new one is refused.
//!
//! Each session runs under a small `sh` that kills its descendants when its socket to the host
//! closes. On Linux that shell adopts orphans, so daemons are killed too.

mod excerpt;
mod options;
mod python;
mod terminal;

use toolwright::Tool;

pub use self::options::{PythonOptions, TerminalOptions};
use crate::OptionsError;
use crate::support::process::Sessions;

/// `terminal_execute`: a bash for each agent and terminal id, until the tool is dropped.
///
/// | `command` | When the shell is idle | While a command runs |
/// |---|---|---|
/// | Text | Runs it | Error |
/// | Empty | Returns new output, and the exit code of a command that ended since the last call, or 0 | Waits again |
/// | With `is_input` | Error | Types it, and reports within 2 s |
/// | A key name | `C-d` ends the shell, and others do nothing | Presses it, and reports within 2 s |
///
/// Besides the key names in the tool's schema, it accepts `PgUp`, `PPage`, `PgDn` and `NPage`, and
/// `^` for `C-`. A modifier can precede any key name or character.
///
/// - Commands run on a 120×30 terminal that does not echo, with no start-up files and with `cat` as
///   the pager. Escape codes are removed, and a progress bar shows its last state.
/// - An unclosed quote is a syntax error. Input that no command read is dropped, and never run.
/// - A command that ignores `C-c` can be ended with `kill` from another terminal.
/// - If the shell ends, through `exit`, `set -e` or a crash, the call is an error with the `status`
///   `error`, and the next call starts a new shell.
/// - The result repeats the first 10,000 characters of the command. `exit_code` is null unless the
///   command has completed.
/// - File descriptor 255 belongs to bash, and commands must leave it alone.
///
/// # Errors
/// If an option is malformed or zero.
pub fn terminal_execute(options: TerminalOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let sessions = Sessions::new(options.max_sessions);
    Ok(terminal::terminal_execute_tool().with_state(terminal::Terminals { options, sessions }))
}

/// `python_execute`: an interpreter for each agent and session id, until the tool is dropped.
///
/// Standard input is empty, and the output of child processes is captured too. `stdout` and
/// `result` may each have `max_output_chars` characters, and `stderr` half as many.
///
/// # Errors
/// If an option is malformed or zero.
pub fn python_execute(options: PythonOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let sessions = Sessions::new(options.max_sessions);
    Ok(python::python_execute_tool().with_state(python::Interpreters { options, sessions }))
}
