//! Why an agent ended without an answer.

use std::error::Error;
use std::fmt;

/// An agent ended without an answer. The message says why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentError {
    kind: AgentErrorKind,
    message: String,
    /// The server's message, if it could not parse its own model's output. The model can be asked
    /// again.
    parse_error: Option<String>,
}

/// What ended an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AgentErrorKind {
    /// The model could not be asked, or its replies could not be used.
    Model,
    /// The tools cannot be described to the model.
    Tools,
    /// It used all its turns.
    TurnLimit,
    /// All its calls failed, for too many turns in a row. The message has the last error.
    FailingCalls,
    /// Its context was cancelled, or the agent that started it ended.
    Cancelled,
    /// Its model or runner panicked.
    Panic,
}

impl AgentError {
    /// An error for a [`Model`](super::Model) or [`Runner`](super::Runner) to return. If it ends
    /// a sub-agent, the parent's model reads the message.
    pub fn new(kind: AgentErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            parse_error: None,
        }
    }

    /// What ended the agent.
    pub fn kind(&self) -> AgentErrorKind {
        self.kind
    }

    pub(super) fn with_parse_error(mut self, detail: &str) -> Self {
        self.parse_error = Some(detail.to_owned());
        self
    }

    pub(super) fn parse_error(&self) -> Option<&str> {
        self.parse_error.as_deref()
    }

    pub(super) fn cancelled() -> Self {
        Self::new(AgentErrorKind::Cancelled, "the agent was cancelled")
    }
}

impl fmt::Display for AgentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for AgentError {}
