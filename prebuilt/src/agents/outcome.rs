//! The outcome of a run.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use toolwright::AgentState;

use super::AgentError;

/// Where an agent stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// It is at work.
    Running,
    /// Its next turn is held until a message comes.
    Waiting,
    /// It has been cancelled, and has not ended yet.
    Stopping,
    /// It did its task.
    Completed,
    /// It said that it could not, or ended without saying.
    Failed,
    /// It was cancelled.
    Stopped,
}

impl Status {
    /// Whether the agent has yet to end.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Waiting | Self::Stopping)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One agent of a run.
#[derive(Clone, Debug)]
pub struct AgentSummary {
    pub(super) state: AgentState,
    pub(super) status: Status,
    pub(super) result: Option<String>,
    pub(super) error: Option<AgentError>,
}

impl AgentSummary {
    /// Its id, name, parent and task.
    pub fn state(&self) -> &AgentState {
        &self.state
    }

    /// Where it stands.
    pub fn status(&self) -> Status {
        self.status
    }

    /// What it gave `agent_finish`, or else its final text.
    pub fn result(&self) -> Option<&str> {
        self.result.as_deref()
    }

    /// What ended it, if it did not end by itself.
    pub fn error(&self) -> Option<&AgentError> {
        self.error.as_ref()
    }
}

/// What the root gave `finish_scan`. It prints as Markdown.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FinalReport {
    /// The outcome in brief.
    pub executive_summary: String,
    /// How the work was done.
    pub methodology: String,
    /// What was found.
    pub technical_analysis: String,
    /// What to do next.
    pub recommendations: String,
}

impl FinalReport {
    pub(super) fn sections(&self) -> [(&'static str, &str); 4] {
        [
            ("Executive summary", &self.executive_summary),
            ("Methodology", &self.methodology),
            ("Technical analysis", &self.technical_analysis),
            ("Recommendations", &self.recommendations),
        ]
    }
}

impl fmt::Display for FinalReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sections = self
            .sections()
            .map(|(title, text)| format!("## {title}\n\n{text}"));
        f.write_str(&sections.join("\n\n"))
    }
}

/// A run that came to an answer.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(super) answer: String,
    pub(super) report: Option<FinalReport>,
    pub(super) findings: Vec<Value>,
    pub(super) agents: Vec<AgentSummary>,
}

impl Outcome {
    /// The root's final text, the result of the tool that ended its run, or its report.
    pub fn answer(&self) -> &str {
        &self.answer
    }

    /// The report, if the root ended with `finish_scan`.
    pub fn report(&self) -> Option<&FinalReport> {
        self.report.as_ref()
    }

    /// What the host's tools gave [`AgentGraph::add_finding`](super::AgentGraph::add_finding).
    pub fn findings(&self) -> &[Value] {
        &self.findings
    }

    /// Every agent in the order that they started, so the root first.
    pub fn agents(&self) -> &[AgentSummary] {
        &self.agents
    }
}
