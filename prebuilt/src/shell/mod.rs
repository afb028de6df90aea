//! Persistent bash terminals and Python interpreters.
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
/// # Errors
/// If an option is malformed or zero.
pub fn terminal_execute(options: TerminalOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let sessions = Sessions::new(options.max_sessions);
    Ok(terminal::terminal_execute_tool().with_state(terminal::Terminals { options, sessions }))
}

/// `python_execute`: an interpreter for each agent and session id, until the tool is dropped.
///
/// # Errors
/// If an option is malformed or zero.
pub fn python_execute(options: PythonOptions) -> Result<Tool, OptionsError> {
    options.check()?;
    let sessions = Sessions::new(options.max_sessions);
    Ok(python::python_execute_tool().with_state(python::Interpreters { options, sessions }))
}
