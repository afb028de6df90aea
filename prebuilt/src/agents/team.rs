//! The configuration of a run: the runner, the tools, the skills and the limits.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolwright::{AgentState, Filter, Registry, ToolContext};

use super::runner::DynRunner;
use super::{AgentError, Event, Outcome, Runner, supervisor};

type Observer = Arc<dyn Fn(&AgentState, Event<'_>) + Send + Sync>;

/// An agent's configuration, with the limits on its sub-agents. It can run any number of tasks,
/// each with its own [`AgentGraph`](super::AgentGraph).
#[derive(Clone)]
#[must_use]
pub struct Team {
    pub(super) runner: Arc<dyn DynRunner>,
    pub(super) registry: Registry,
    pub(super) instructions: String,
    pub(super) skills: BTreeMap<String, Skill>,
    pub(super) observer: Option<Observer>,
    pub(super) sends_images: bool,
    pub(super) defers_loading: bool,
    pub(super) max_turns: usize,
    pub(super) max_failing_turns: usize,
    pub(super) max_agents: usize,
    pub(super) max_depth: usize,
    pub(super) wait_timeout: Duration,
}

impl Team {
    /// An agent that `runner`, usually a [`Model`](super::Model), drives with these tools.
    pub fn new(runner: impl Runner, registry: Registry) -> Self {
        Self {
            runner: Arc::new(runner),
            registry,
            instructions: String::new(),
            skills: BTreeMap::new(),
            observer: None,
            sends_images: true,
            defers_loading: true,
            max_turns: 100,
            max_failing_turns: 8,
            max_agents: 32,
            max_depth: 3,
            wait_timeout: Duration::from_secs(600),
        }
    }

    /// Keeps only the tools that pass `filter`. The sub-agent tools have the tag `agent`.
    pub fn with_filter(mut self, filter: &Filter) -> Self {
        self.registry = self.registry.filter(filter);
        self
    }

    /// Sets what every agent's system prompt begins with.
    pub fn with_instructions(mut self, instructions: impl Into<String>) -> Self {
        self.instructions = instructions.into();
        self
    }

    /// Adds a skill that `create_subagent` can name, in place of any other of that name.
    pub fn with_skill(mut self, skill: Skill) -> Self {
        self.skills.insert(skill.name.clone(), skill);
        self
    }

    /// Has `observer` told of all that the agents do, as it happens.
    pub fn with_observer(
        mut self,
        observer: impl Fn(&AgentState, Event<'_>) + Send + Sync + 'static,
    ) -> Self {
        self.observer = Some(Arc::new(observer));
        self
    }

    /// Whether a [`Model`](super::Model) is sent the images in results. Turn it off for one that
    /// takes only text, which then gets a notice in their place. Default: on.
    pub fn with_images(mut self, images: bool) -> Self {
        self.sends_images = images;
        self
    }

    /// See [`Conversation::with_deferred_loading`](toolwright::Conversation::with_deferred_loading). Default: on.
    pub fn with_deferred_loading(mut self, defers: bool) -> Self {
        self.defers_loading = defers;
        self
    }

    /// The most times that one agent asks its model. Default: 100.
    pub fn with_max_turns(mut self, turns: usize) -> Self {
        self.max_turns = turns;
        self
    }

    /// The most turns in a row in which all of an agent's calls fail. Default: 8.
    pub fn with_max_failing_turns(mut self, turns: usize) -> Self {
        self.max_failing_turns = turns.max(1);
        self
    }

    /// The most agents in a run, the root and those that have ended included. Default: 32.
    pub fn with_max_agents(mut self, agents: usize) -> Self {
        self.max_agents = agents;
        self
    }

    /// The most levels of sub-agents below the root. Default: 3.
    pub fn with_max_depth(mut self, levels: usize) -> Self {
        self.max_depth = levels;
        self
    }

    /// The longest that an agent waits for a message. Default: 600 s.
    pub fn with_wait_timeout(mut self, timeout: Duration) -> Self {
        self.wait_timeout = timeout;
        self
    }

    /// Runs `task` on the current Tokio runtime, and returns once every agent has ended.
    /// Cancelling `ctx`, or dropping this future, stops them all.
    ///
    /// If `ctx` has an `AgentState`, that is the root agent, so it keeps its id from run to run.
    ///
    /// A reply that is cut off, malformed or empty, or that the server could not parse, is
    /// explained to the model, which is asked again. Three in a row end the agent with
    /// [`AgentErrorKind::Model`](super::AgentErrorKind::Model). An agent may give an empty reply
    /// while it waits for a sub-agent.
    ///
    /// # Errors
    /// If the root ends without an answer. A sub-agent's failure is reported to its parent.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub async fn run(&self, task: &str, ctx: &ToolContext) -> Result<Outcome, AgentError> {
        supervisor::run(self, task, ctx).await
    }
}

impl fmt::Debug for Team {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Team")
            .field("registry", &self.registry)
            .field("skills", &self.skills.keys())
            .finish_non_exhaustive()
    }
}

/// A prompt and a choice of tools, which an agent can give to a sub-agent by name.
#[derive(Clone, Debug)]
pub struct Skill {
    name: String,
    pub(super) prompt: String,
    pub(super) filter: Filter,
}

impl Skill {
    /// A model lists skills with commas between them, so `name` should have none.
    pub fn new(name: impl Into<String>, prompt: impl Into<String>, filter: Filter) -> Self {
        Self {
            name: name.into(),
            prompt: prompt.into(),
            filter,
        }
    }
}
