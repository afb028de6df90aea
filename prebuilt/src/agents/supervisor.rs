//! Starts each agent as a task of its own, and cleans up when it ends.

use std::panic::{AssertUnwindSafe, catch_unwind};

use tokio::task::{JoinError, JoinHandle};
use toolwright::{AgentState, Filter, Registry, Session, ToolContext};

use super::tools::TAG;
use super::{
    AgentError, AgentErrorKind, AgentGraph, Event, Member, Outcome, Skill, Team, envelope,
};

struct CancelOnDrop(ToolContext);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) async fn run(team: &Team, task: &str, ctx: &ToolContext) -> Result<Outcome, AgentError> {
    let graph = AgentGraph::new(team.clone());
    let scope = CancelOnDrop(ctx.child());
    // The host's own id is kept, since memories and sessions are keyed by it.
    let state = ctx
        .agent_state()
        .cloned()
        .unwrap_or_else(|| AgentState::new(graph.graph_state().new_id("agent"), "root"))
        .with_task(task);
    let instructions = instructions(team, None, &team.registry, &[]);
    // The host's own agent goes on after this run, so its session is the host's to end.
    let session = ctx.agent_state().is_none().then(Session::new);
    let mut ctx = scope.0.clone();
    if let Some(session) = &session {
        ctx = ctx.with_session(session);
    }
    let root = graph.graph_state().add(state, team.registry.clone(), ctx);
    let ending = start(&graph, root, instructions, None, session).await;
    let ending = ending.unwrap_or_else(|error| Err(crash(error)));
    graph.all_ended().await;

    let words = ending?;
    let agents = graph.agents();
    let mut graph_state = graph.graph_state();
    let report = graph_state.report.take();
    Ok(Outcome {
        answer: report.as_ref().map_or(words, ToString::to_string),
        report,
        findings: std::mem::take(&mut graph_state.findings),
        agents,
    })
}

pub(super) struct Assignment<'a> {
    pub(super) name: &'a str,
    pub(super) task: &'a str,
    pub(super) skills: &'a [&'a Skill],
    pub(super) inherits_context: bool,
}

/// Returns the new agent, or the limit that it would exceed.
pub(super) fn start_child(
    graph: &AgentGraph,
    parent: usize,
    assignment: &Assignment<'_>,
) -> Result<AgentState, String> {
    let team = graph.team();
    let mut graph_state = graph.graph_state();
    if graph_state.nodes[parent].depth >= team.max_depth {
        let limit = team.max_depth;
        return Err(format!("Depth limit reached: {limit} levels of sub-agents"));
    }
    if graph_state.nodes.len() >= team.max_agents {
        let limit = team.max_agents;
        return Err(format!("Agent limit reached: {limit} agents in a run"));
    }
    let id = graph_state.new_id("agent");
    let parent = &graph_state.nodes[parent];
    let state = AgentState::new(id, assignment.name)
        .with_parent_id(parent.state.id())
        .with_task(assignment.task);
    let tools = narrowed(&parent.tools, assignment.skills);
    let instructions = instructions(team, Some(&state), &tools, assignment.skills);
    let background = assignment
        .inherits_context
        .then(|| envelope::background(&parent.transcript.text()));
    let session = Session::new();
    let ctx = parent
        .ctx
        .child()
        .with_separate_taint()
        .with_session(&session);
    let child = graph_state.add(state.clone(), tools, ctx);
    drop(graph_state);
    start(graph, child, instructions, background, Some(session));
    Ok(state)
}

/// Those of the parent's tools that any of the skills has, and the ones that a team needs.
fn narrowed(tools: &Registry, skills: &[&Skill]) -> Registry {
    if skills.is_empty() {
        return tools.clone();
    }
    let filters = skills.iter().map(|skill| skill.filter.clone());
    tools.filter(&filters.fold(Filter::any_tag([TAG]), Filter::or))
}

fn instructions(
    team: &Team,
    child: Option<&AgentState>,
    tools: &Registry,
    skills: &[&Skill],
) -> String {
    let mut parts = vec![team.instructions.clone()];
    parts.extend(skills.iter().map(|skill| skill.prompt.clone()));
    // Ids only: a name is a model's text, which has no place in a system prompt.
    if let Some((child, parent)) = child.zip(child.and_then(AgentState::parent_id)) {
        parts.push(format!(
            "You are the sub-agent {}, started by {parent}. When your task is done, or cannot be \
             done, call agent_finish.",
            child.id()
        ));
    }
    if tools.get("create_subagent").is_some() && !team.skills.is_empty() {
        let names: Vec<_> = team.skills.keys().map(String::as_str).collect();
        parts.push(format!("Skills for sub-agents: {}.", names.join(", ")));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n\n")
}

fn start(
    graph: &AgentGraph,
    position: usize,
    instructions: String,
    background: Option<String>,
    session: Option<Session>,
) -> JoinHandle<Result<String, AgentError>> {
    let member = Member::new(graph, position, instructions, background);
    let graph = graph.clone();
    let own_graph = graph.clone();
    let work = tokio::spawn(async move {
        let ctx = member.context().clone();
        own_graph.announce(member.state(), Event::Started);
        tokio::select! {
            biased;
            () = ctx.cancelled() => Err(AgentError::cancelled()),
            ending = own_graph.team().runner.run(member) => ending,
        }
    });
    tokio::spawn(async move {
        let ending = work.await.unwrap_or_else(|error| Err(crash(error)));
        let summary = graph.record_outcome(position, &ending);
        drop(session);
        // An observer that panics must not leave the run waiting for this agent.
        let announce = || graph.announce(summary.state(), Event::Ended(&summary));
        let _ = catch_unwind(AssertUnwindSafe(announce));
        graph.mark_ended(position);
        ending
    })
}

fn crash(error: JoinError) -> AgentError {
    if error.is_panic() {
        return AgentError::new(AgentErrorKind::Panic, format!("the agent's {error}"));
    }
    AgentError::cancelled()
}
