//! The agents of one run, with their status and outcome.

mod mail;

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::Value;
use tokio::sync::Notify;
use toolwright::{AgentState, Registry, ToolContext};

use self::mail::Inbox;
use super::envelope::{self, Completion};
use super::transcript::Transcript;
use super::{AgentError, AgentErrorKind, AgentSummary, Event, FinalReport, Status, Team};
use crate::support::sync::lock;

/// The agents of one run. A tool of your own receives it as `State<AgentGraph>`.
#[derive(Clone)]
pub struct AgentGraph(Arc<Shared>);

struct Shared {
    team: Team,
    graph_state: Mutex<GraphState>,
    all_ended: Notify,
}

pub(super) struct GraphState {
    /// In the order that they started, so the root first.
    pub(super) nodes: Vec<Node>,
    positions: HashMap<String, usize>,
    pub(super) findings: Vec<Value>,
    pub(super) report: Option<FinalReport>,
    last_id: u32,
}

pub(super) struct Node {
    pub(super) state: AgentState,
    pub(super) parent: Option<usize>,
    pub(super) depth: usize,
    pub(super) tools: Registry,
    /// Without the graph among its state, which would be a cycle.
    pub(super) ctx: ToolContext,
    pub(super) transcript: Transcript,
    status: Status,
    inbox: Inbox,
    /// Whether its runner has returned. It may have finished a moment before.
    has_ended: bool,
    result: Option<String>,
    error: Option<AgentError>,
}

impl AgentGraph {
    /// Records something that a tool found. `finish_scan` counts these.
    pub fn add_finding(&self, finding: impl Into<Value>) {
        let finding = finding.into();
        self.graph_state().findings.push(finding);
    }

    /// Every agent so far, in the order that they started.
    pub fn agents(&self) -> Vec<AgentSummary> {
        self.graph_state().nodes.iter().map(Node::summary).collect()
    }

    pub(super) fn new(team: Team) -> Self {
        let graph_state = GraphState {
            nodes: Vec::new(),
            positions: HashMap::new(),
            findings: Vec::new(),
            report: None,
            last_id: RandomState::new().hash_one(0) as u32,
        };
        Self(Arc::new(Shared {
            team,
            graph_state: Mutex::new(graph_state),
            all_ended: Notify::new(),
        }))
    }

    pub(super) fn team(&self) -> &Team {
        &self.0.team
    }

    pub(super) fn graph_state(&self) -> MutexGuard<'_, GraphState> {
        lock(&self.0.graph_state)
    }

    pub(super) fn announce(&self, agent: &AgentState, event: Event<'_>) {
        if let Some(observer) = &self.team().observer {
            observer(agent, event);
        }
    }

    /// Records an agent's outcome once its runner has returned, and stops its sub-agents.
    pub(super) fn record_outcome(
        &self,
        agent: usize,
        ending: &Result<String, AgentError>,
    ) -> AgentSummary {
        let mut graph_state = self.graph_state();
        if graph_state.nodes[agent].status.is_active() {
            graph_state.end_unfinished(agent, ending);
        }
        graph_state.nodes[agent].ctx.cancel();
        graph_state.nodes[agent].summary()
    }

    pub(super) fn mark_ended(&self, agent: usize) {
        let mut graph_state = self.graph_state();
        graph_state.nodes[agent].has_ended = true;
        if graph_state.nodes.iter().all(|node| node.has_ended) {
            self.0.all_ended.notify_one();
        }
    }

    pub(super) async fn all_ended(&self) {
        self.0.all_ended.notified().await;
    }
}

impl fmt::Debug for AgentGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AgentGraph").field(&self.agents()).finish()
    }
}

impl GraphState {
    /// An id that is unique within the run. The step is odd so that ids do not repeat, and large so
    /// that a mistyped id does not name another agent.
    pub(super) fn new_id(&mut self, prefix: &str) -> String {
        self.last_id = self.last_id.wrapping_add(0x9E37_79B9);
        format!("{prefix}_{:08x}", self.last_id)
    }

    pub(super) fn position(&self, id: &str) -> Option<usize> {
        self.positions.get(id).copied()
    }

    pub(super) fn add(&mut self, state: AgentState, tools: Registry, ctx: ToolContext) -> usize {
        let parent = state.parent_id().and_then(|id| self.position(id));
        self.positions.insert(state.id().into(), self.nodes.len());
        self.nodes.push(Node {
            depth: parent.map_or(0, |parent| self.nodes[parent].depth + 1),
            ctx: ctx.with_agent_state(state.clone()),
            state,
            parent,
            tools,
            transcript: Transcript::default(),
            status: Status::Running,
            inbox: Inbox::default(),
            has_ended: false,
            result: None,
            error: None,
        });
        self.nodes.len() - 1
    }

    /// The active agents other than `agent`.
    pub(super) fn others(&self, agent: usize) -> impl Iterator<Item = &Node> {
        let nodes = self.nodes.iter().enumerate();
        let others = nodes.filter_map(move |(position, node)| (position != agent).then_some(node));
        others.filter(|node| node.status.is_active())
    }

    /// Returns whether its parent was told.
    pub(super) fn finish(&mut self, agent: usize, completion: Completion, report: bool) -> bool {
        let is_told = report && self.report_to_parent(agent, &completion);
        let status = if completion.success {
            Status::Completed
        } else {
            Status::Failed
        };
        self.nodes[agent].result = Some(completion.summary);
        self.close(agent, status);
        is_told
    }

    fn end_unfinished(&mut self, agent: usize, ending: &Result<String, AgentError>) {
        let node = &mut self.nodes[agent];
        (node.result, node.error) = (ending.clone().ok(), ending.clone().err());
        let (status, summary) = match ending {
            Ok(_) if node.parent.is_none() => return self.close(agent, Status::Completed),
            Ok(words) => (
                Status::Failed,
                format!("It ended without calling agent_finish. Its last words: {words}"),
            ),
            Err(error) => match error.kind() {
                AgentErrorKind::Cancelled => (Status::Stopped, "It was stopped.".to_owned()),
                // A panic's message is for the host alone.
                AgentErrorKind::Panic => (Status::Failed, "It crashed.".to_owned()),
                _ => (Status::Failed, format!("It could not go on: {error}")),
            },
        };
        let completion = Completion {
            success: false,
            summary,
            findings: Vec::new(),
            recommendations: Vec::new(),
            finished_at: envelope::now(),
        };
        self.report_to_parent(agent, &completion);
        self.close(agent, status);
    }

    fn close(&mut self, agent: usize, status: Status) {
        self.nodes[agent].status = status;
        self.report_unread(agent);
        self.break_deadlock();
    }
}

impl Node {
    pub(super) fn status(&self) -> Status {
        if self.status.is_active() && self.ctx.is_cancelled() {
            return Status::Stopping;
        }
        self.status
    }

    fn summary(&self) -> AgentSummary {
        AgentSummary {
            state: self.state.clone(),
            status: self.status(),
            result: self.result.clone(),
            error: self.error.clone(),
        }
    }
}
