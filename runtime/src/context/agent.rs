//! Who is calling.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The agent on whose behalf a tool runs. A parameter of this type is injected. Cloning is cheap.
///
/// ```
/// use toolwright::{AgentState, ToolContext};
///
/// let agent = AgentState::new("agent_0000beef", "researcher").with_task("Find the bug");
/// let ctx = ToolContext::new().with_agent_state(agent);
/// assert_eq!(ctx.agent_state().unwrap().name(), "researcher");
/// ```
#[derive(Clone, Debug)]
pub struct AgentState(pub(crate) Arc<Agent>);

/// Its field names are part of what a host sends to a sandbox's worker.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Agent {
    id: String,
    name: String,
    parent_id: Option<String>,
    task: String,
    context: Map<String, Value>,
}

impl AgentState {
    /// An agent with no parent and no task.
    pub fn new(id: impl Into<String>, name: impl Into<String>) -> Self {
        Self(Arc::new(Agent {
            id: id.into(),
            name: name.into(),
            ..Agent::default()
        }))
    }

    /// Makes this a sub-agent of another.
    #[must_use]
    pub fn with_parent_id(mut self, id: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).parent_id = Some(id.into());
        self
    }

    /// Says what the agent was asked to do.
    #[must_use]
    pub fn with_task(mut self, task: impl Into<String>) -> Self {
        Arc::make_mut(&mut self.0).task = task.into();
        self
    }

    /// Adds a value of the host's own.
    #[must_use]
    pub fn with_context(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.0)
            .context
            .insert(key.into(), value.into());
        self
    }

    /// The agent's id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The agent's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The id of the agent that started this one.
    pub fn parent_id(&self) -> Option<&str> {
        self.0.parent_id.as_deref()
    }

    /// What the agent was asked to do.
    pub fn task(&self) -> &str {
        &self.0.task
    }

    /// A value that [`with_context`](Self::with_context) added.
    pub fn context(&self, key: &str) -> Option<&Value> {
        self.0.context.get(key)
    }
}
