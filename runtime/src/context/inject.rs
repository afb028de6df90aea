//! Parameters that come from the context rather than from the model.

use std::any::type_name;
use std::ops::Deref;
use std::sync::Arc;

use super::{AgentState, ToolContext};
use crate::ToolError;

/// A type that a tool can take from its [`ToolContext`], as a parameter marked `#[inject]`.
///
/// ```
/// use toolwright::{FromContext, ToolContext, ToolError, tool};
///
/// struct UserId(String);
///
/// impl FromContext for UserId {
///     fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
///         Ok(UserId(ctx.user_id().ok_or("nobody is signed in")?.to_owned()))
///     }
/// }
///
/// /// Say who is signed in.
/// #[tool]
/// fn whoami(#[inject] user: UserId) -> String {
///     user.0
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be injected into a tool",
    label = "does not implement `FromContext`",
    note = "write `State<{Self}>` to take a value added with `ToolContext::with_state`, or implement `FromContext`"
)]
pub trait FromContext: Sized {
    /// Whether this fails without an [`AgentState`]. It is what
    /// [`needs_agent_state`](crate::needs_agent_state) reports.
    const NEEDS_AGENT_STATE: bool = false;

    /// Builds the value. An error stops the call with
    /// [`ErrorKind::MissingState`](crate::ErrorKind::MissingState), and the model reads its message.
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError>;
}

/// The value of type `T` that was given to [`ToolContext::with_state`]. A parameter of this type
/// is injected.
#[derive(Debug, Default)]
pub struct State<T>(pub(super) Arc<T>);

impl<T> State<T> {
    /// For calling a tool's function directly, as a test does.
    pub fn new(value: T) -> Self {
        Self(Arc::new(value))
    }
}

impl<T> Clone for State<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for State<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Send + Sync + 'static> FromContext for State<T> {
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        ctx.state().ok_or_else(|| {
            let cause = MissingState(format!("state of type `{}`", type_name::<T>()));
            missing(&cause.0, "with_state").with_source(cause)
        })
    }
}

impl FromContext for AgentState {
    const NEEDS_AGENT_STATE: bool = true;

    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        ctx.agent_state()
            .cloned()
            .ok_or_else(|| missing("agent state", "with_agent_state"))
    }
}

impl FromContext for ToolContext {
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        Ok(ctx.clone())
    }
}

#[diagnostic::do_not_recommend]
impl<T: FromContext> FromContext for Option<T> {
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        Ok(T::from_context(ctx).ok())
    }
}

/// The cause of a [`State`]'s rejection: what was asked for.
#[derive(Debug)]
pub(crate) struct MissingState(String);

impl std::fmt::Display for MissingState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for MissingState {}

fn missing(what: &str, method: &str) -> ToolError {
    ToolError::new(format_args!(
        "it needs {what}, which the host must add with `ToolContext::{method}`"
    ))
}
