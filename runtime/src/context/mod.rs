//! What the host gives a tool besides its arguments.

mod agent;
mod cancellation;
mod clock;
mod inject;
mod progress;
mod question;
mod session;
mod state;
mod taint;
mod trace;

pub(crate) use agent::Agent;
pub use agent::AgentState;
pub use inject::FromContext;
pub use progress::Progress;
pub use question::{Answer, AskError, AskErrorKind, Question};
pub(crate) use question::{Asked, Asker};
pub use session::Session;
pub use state::State;
pub(crate) use state::{MissingState, StateMap};
pub use taint::TaintRecord;

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

use cancellation::Cancellation;
use session::SessionState;
use taint::Taint;
use trace::TraceContext;

pub(crate) const USER_ID: &str = "user_id";

/// What travels with a call: typed state, configuration, the user, the agent, the session,
/// cancellation, progress and the taint record. A model can set none of it.
///
/// Cloning is cheap. Clones share their cancellation and their taint record; the `with_`
/// methods change only the context that they are called on.
///
/// ```
/// use toolwright::ToolContext;
///
/// struct Db;
///
/// let ctx = ToolContext::new().with_state(Db).with_config("file_tool_root", "workspace");
/// assert!(ctx.state::<Db>().is_some());
/// assert_eq!(ctx.config("file_tool_root").unwrap(), "workspace");
/// ```
#[derive(Clone, Default)]
pub struct ToolContext {
    supplies: Arc<Supplies>,
    /// From `Tool::with_state`. It is apart from the host's, so that no other tool inherits it.
    pub(crate) tool_state: Option<Arc<StateMap>>,
    call_id: Option<Arc<str>>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    asker: Option<Arc<Asker>>,
    cancellation: Arc<Cancellation>,
    taint: Arc<Taint>,
}

#[derive(Clone, Default)]
struct Supplies {
    state: StateMap,
    /// Shared apart from the rest, since a server adds state at each request.
    config: Arc<Map<String, Value>>,
    /// The `user_id` key of `config`, as text.
    user_id: Option<Arc<str>>,
    /// The values that were given to `with_secret`.
    secrets: Vec<Arc<str>>,
    is_multi_user: bool,
    agent: Option<AgentState>,
    session: Option<Arc<SessionState>>,
    trace: Option<TraceContext>,
}

impl ToolContext {
    /// An empty context.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the value that a [`State<T>`] parameter receives, in place of any other of its type.
    #[must_use]
    pub fn with_state<T: Send + Sync + 'static>(self, state: T) -> Self {
        self.with_shared_state(Arc::new(state))
    }

    /// Like [`with_state`](Self::with_state), for a value that is shared already, or a trait object.
    ///
    /// ```
    /// use std::{fmt::Display, sync::Arc};
    /// use toolwright::ToolContext;
    ///
    /// type Greeting = dyn Display + Send + Sync;
    ///
    /// let ctx = ToolContext::new().with_shared_state::<Greeting>(Arc::new("hello"));
    /// assert_eq!(ctx.state::<Greeting>().unwrap().to_string(), "hello");
    /// ```
    #[must_use]
    pub fn with_shared_state<T: ?Sized + Send + Sync + 'static>(mut self, state: Arc<T>) -> Self {
        if let Some(own) = &mut self.tool_state {
            Arc::make_mut(own).remove::<T>();
        }
        Arc::make_mut(&mut self.supplies).state.insert(state);
        self
    }

    pub(crate) fn with_states(mut self, states: StateMap) -> Self {
        if !states.is_empty() {
            Arc::make_mut(&mut self.supplies).state.extend(states);
        }
        self
    }

    /// The state of type `T`.
    pub fn state<T: ?Sized + Send + Sync + 'static>(&self) -> Option<State<T>> {
        let own = self.tool_state.as_ref().and_then(|own| own.get());
        own.or_else(|| self.supplies.state.get())
    }

    /// Sets a configuration key.
    #[must_use]
    pub fn with_config(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        let key = key.into();
        let value = value.into();
        let supplies = Arc::make_mut(&mut self.supplies);
        if key == USER_ID {
            supplies.user_id = match &value {
                Value::Null => None,
                Value::String(id) => Some(id.as_str().into()),
                id => Some(id.to_string().into()),
            };
        }
        Arc::make_mut(&mut supplies.config).insert(key, value);
        self
    }

    /// Sets a configuration key whose value must not be stored. A recording has `[redacted]` wherever
    /// the value turns up in a call's arguments or result.
    #[must_use]
    pub fn with_secret(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        let value = value.into();
        let secrets = &mut Arc::make_mut(&mut self.supplies).secrets;
        secrets.push(value.as_str().into());
        self.with_config(key, value)
    }

    pub(crate) fn secrets(&self) -> &[Arc<str>] {
        &self.supplies.secrets
    }

    /// The value of a configuration key.
    pub fn config(&self, key: &str) -> Option<&Value> {
        self.supplies.config.get(key)
    }

    /// Every configuration key, with its value.
    pub fn configuration(&self) -> &Map<String, Value> {
        &self.supplies.config
    }

    /// Says on whose behalf tools run. This sets the configuration key `user_id`.
    #[must_use]
    pub fn with_user_id(self, id: impl Into<String>) -> Self {
        self.with_config(USER_ID, id.into())
    }

    /// The configuration key `user_id`. A value such as a number is given as its JSON text.
    pub fn user_id(&self) -> Option<&str> {
        self.supplies.user_id.as_deref()
    }

    /// Whether the user is one of the many that a server tells apart, who must share nothing. It is
    /// for a tool that otherwise keeps one store for whoever calls.
    pub fn is_multi_user(&self) -> bool {
        self.supplies.is_multi_user
    }

    pub(crate) fn for_many_users(mut self) -> Self {
        Arc::make_mut(&mut self.supplies).is_multi_user = true;
        self
    }

    /// Says which agent is calling.
    #[must_use]
    pub fn with_agent_state(mut self, agent: AgentState) -> Self {
        Arc::make_mut(&mut self.supplies).agent = Some(agent);
        self
    }

    /// The agent that is calling.
    pub fn agent_state(&self) -> Option<&AgentState> {
        self.supplies.agent.as_ref()
    }

    /// Sets the id of the call. A batch does this for each of its calls.
    #[must_use]
    pub fn with_call_id(mut self, id: impl AsRef<str>) -> Self {
        self.call_id = Some(id.as_ref().into());
        self
    }

    /// The id that the model gave this call.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }
}

/// Shows no values, since state and configuration may hold secrets.
impl fmt::Debug for ToolContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolContext")
            .field("call_id", &self.call_id)
            .field(
                "config_keys",
                &self.supplies.config.keys().collect::<Vec<_>>(),
            )
            .field("is_cancelled", &self.is_cancelled())
            .field("is_tainted", &self.is_tainted())
            .finish_non_exhaustive()
    }
}
