//! One agent, as its runner sees it.

use toolwright::{AgentState, Registry, Tool, ToolCall, ToolContext, ToolResult};

use super::{AgentError, AgentErrorKind, AgentGraph, AgentSummary};
use crate::support::wording::shorten;

/// Something that an agent did, for [`Team::with_observer`](super::Team::with_observer).
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// It began.
    Started,
    /// Its model wrote this text.
    Said(&'a str),
    /// It is about to make this call.
    Calling(&'a ToolCall),
    /// The call has its result.
    Answered(&'a ToolCall, &'a ToolResult),
    /// It is over.
    Ended(&'a AgentSummary),
}

/// An agent for a [`Runner`](super::Runner) to drive. It keeps the limits, the inbox and the
/// transcript that sub-agents inherit.
#[derive(Debug)]
pub struct Member {
    graph: AgentGraph,
    position: usize,
    state: AgentState,
    tools: Registry,
    ctx: ToolContext,
    instructions: String,
    /// The inherited conversation, until the first turn.
    background: Option<String>,
    turns: usize,
    failing_turns: usize,
    last_failure: String,
}

impl Member {
    pub(super) fn new(
        graph: &AgentGraph,
        position: usize,
        instructions: String,
        background: Option<String>,
    ) -> Self {
        let node = &graph.graph_state().nodes[position];
        Self {
            graph: graph.clone(),
            position,
            state: node.state.clone(),
            tools: node.tools.clone(),
            ctx: node.ctx.clone().with_state(graph.clone()),
            instructions,
            background,
            turns: 0,
            failing_turns: 0,
            last_failure: String::new(),
        }
    }

    /// Its id, name, parent and task.
    pub fn state(&self) -> &AgentState {
        &self.state
    }

    /// The tools that it may call.
    pub fn tools(&self) -> &Registry {
        &self.tools
    }

    /// The context of its calls.
    pub fn context(&self) -> &ToolContext {
        &self.ctx
    }

    /// Its system prompt, which may be empty.
    pub fn instructions(&self) -> &str {
        &self.instructions
    }

    /// Begins a turn, and returns what the model is to be told first: the task, and later any
    /// messages. It holds the turn while the agent is waiting.
    ///
    /// # Errors
    /// If the agent has reached a limit, or was cancelled.
    pub async fn next_turn(&mut self) -> Result<Option<String>, AgentError> {
        self.check_limits()?;
        self.turns += 1;
        // A runner that never waits for anything must still let the other agents work.
        tokio::task::yield_now().await;
        let mut news = self.graph.read_mail(self.position).await;
        if self.turns == 1 {
            let label = self.background.as_ref().map_or("", |_| "Your task: ");
            news.insert(0, format!("{label}{}", self.state.task()));
        }
        news.iter().for_each(|text| self.record("User", text));
        news.splice(..0, self.background.take());
        Ok((!news.is_empty()).then(|| news.join("\n\n")))
    }

    /// Records what the model wrote beside or instead of its calls.
    pub fn say(&self, text: &str) {
        if !text.trim().is_empty() {
            self.record("Assistant", text);
            self.graph.announce(&self.state, Event::Said(text));
        }
    }

    /// Runs one turn's calls as [`Registry::process_tool_invocations`] does, and returns their
    /// results. The agent is done if one of them [ends the run](ToolResult::ends_run).
    pub async fn call_tools(&mut self, calls: &[ToolCall]) -> Vec<ToolResult> {
        let reads = |call: &ToolCall| self.tools.get(call.name()).is_some_and(Tool::is_read_only);
        let mut results = Vec::new();
        // Calls run one group at a time, so that the observer sees each call when it happens.
        for group in calls.chunk_by(|a, b| reads(a) && reads(b)) {
            for call in group {
                self.record(&format!("Call of {}", call.name()), call.arguments());
                self.graph.announce(&self.state, Event::Calling(call));
            }
            let answers = self.tools.call_batch(group, &self.ctx).await;
            for (call, result) in group.iter().zip(&answers) {
                self.record(&format!("Result of {}", call.name()), result.text());
                self.graph
                    .announce(&self.state, Event::Answered(call, result));
            }
            results.extend(answers);
        }
        match results.last() {
            Some(last) if results.iter().all(ToolResult::is_error) => {
                self.failing_turns += 1;
                self.last_failure = shorten(last.text(), 500).into_owned();
            }
            _ => self.failing_turns = 0,
        }
        results
    }

    /// For a model that has answered too early. If a message is unread or a sub-agent is still at
    /// work, this returns true and has the next turn wait for it.
    pub fn wait_for_subagents(&self) -> bool {
        let mut graph_state = self.graph.graph_state();
        let expects_mail = graph_state.expects_mail(self.position);
        if expects_mail {
            graph_state.start_waiting(self.position);
        }
        expects_mail
    }

    pub(super) fn defers_loading(&self) -> bool {
        self.graph.team().defers_loading
    }

    pub(super) fn sends_images(&self) -> bool {
        self.graph.team().sends_images
    }

    fn record(&self, speaker: &str, text: &str) {
        let node = &mut self.graph.graph_state().nodes[self.position];
        node.transcript.add(speaker, text);
    }

    fn check_limits(&self) -> Result<(), AgentError> {
        let team = self.graph.team();
        let failure = &self.last_failure;
        if self.ctx.is_cancelled() {
            Err(AgentError::cancelled())
        } else if self.failing_turns >= team.max_failing_turns {
            let turns = turns(self.failing_turns);
            let message = format!("every call failed for {turns} in a row; last: {failure}");
            Err(AgentError::new(AgentErrorKind::FailingCalls, message))
        } else if self.turns >= team.max_turns {
            let message = format!("the agent did not finish within {}", turns(self.turns));
            Err(AgentError::new(AgentErrorKind::TurnLimit, message))
        } else {
            Ok(())
        }
    }
}

fn turns(count: usize) -> String {
    format!("{count} turn{}", if count == 1 { "" } else { "s" })
}
