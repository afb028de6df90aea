//! Who a request comes from, and what it may use.

use std::fmt;
use std::sync::Arc;

use http::StatusCode;
use http::request::Parts;
use serde_json::{Map, Value};

use crate::Filter;
use crate::context::StateMap;
use crate::platform::BoxFuture;

pub(super) type Identify =
    Arc<dyn Fn(Parts) -> BoxFuture<'static, Result<Access, Denied>> + Send + Sync>;

/// What one request gets: its user, its tools and its state. See
/// [`Server::with_access`](super::Server::with_access).
#[derive(Clone)]
#[must_use]
pub struct Access {
    pub(super) user_id: String,
    pub(super) filter: Filter,
    pub(super) state: StateMap,
    pub(super) config: Map<String, Value>,
}

impl Access {
    /// This user, with every tool. `id` becomes the [user id](crate::ToolContext::user_id), which keys
    /// all that users must not share. It must not be empty, and must never pass to another person.
    pub fn user(id: impl Into<String>) -> Self {
        Self {
            user_id: id.into(),
            filter: Filter::default(),
            state: StateMap::default(),
            config: Map::new(),
        }
    }

    /// Keeps only the tools that pass `filter`. To this request, the others do not exist.
    pub fn with_filter(mut self, filter: Filter) -> Self {
        self.filter = self.filter.and(filter);
        self
    }

    /// Adds the value that a [`State<T>`](crate::State) parameter receives, in place of the server's.
    pub fn with_state<T: Send + Sync + 'static>(self, state: T) -> Self {
        self.with_shared_state(Arc::new(state))
    }

    /// Like [`with_state`](Self::with_state), for a value that is shared already, or a trait object.
    pub fn with_shared_state<T: ?Sized + Send + Sync + 'static>(mut self, state: Arc<T>) -> Self {
        self.state.insert(state);
        self
    }

    /// Sets a configuration key, such as a `file_tool_root` of the user's own. It cannot change the
    /// user id.
    pub fn with_config(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.config.insert(key.into(), value.into());
        self
    }
}

/// Shows no values, since state and configuration may hold secrets.
impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access")
            .field("user_id", &self.user_id)
            .field("filter", &self.filter)
            .finish_non_exhaustive()
    }
}

/// Why a request is not let in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denied {
    pub(super) status: StatusCode,
    reason: &'static str,
}

impl Denied {
    /// The caller is not known: HTTP 401.
    pub fn unauthorized() -> Self {
        Self {
            status: StatusCode::UNAUTHORIZED,
            reason: "The request's credentials are missing or wrong.",
        }
    }

    /// The caller is known, and may not use this server: HTTP 403.
    pub fn forbidden() -> Self {
        Self {
            status: StatusCode::FORBIDDEN,
            reason: "This user may not use the server.",
        }
    }

    /// The caller cannot be checked now, as when a database is down: HTTP 503.
    pub fn unavailable() -> Self {
        Self {
            status: StatusCode::SERVICE_UNAVAILABLE,
            reason: "The request's credentials cannot be checked now. Try again later.",
        }
    }
}

impl fmt::Display for Denied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.reason)
    }
}

impl std::error::Error for Denied {}
