//! Parameters that come from the context rather than from the model.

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
    note = "to take a value added with `ToolContext::with_state`, write `toolwright::State<T>`, which is not axum's `State`",
    note = "`T` must be `Send + Sync`: for a trait object, declare `trait Name: Send + Sync`",
    note = "for a type of your own, implement `FromContext`"
)]
pub trait FromContext: Sized {
    /// Whether this fails without an [`AgentState`]. It is what
    /// [`needs_agent_state`](crate::needs_agent_state) reports.
    const NEEDS_AGENT_STATE: bool = false;

    /// Builds the value. An error stops the call with
    /// [`ErrorKind::MissingState`](crate::ErrorKind::MissingState), and the model reads its message.
    ///
    /// It is also tried before an approver is asked, and by
    /// [`Registry::check_with`](crate::Registry::check_with), so it should change nothing.
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError>;
}

impl FromContext for AgentState {
    const NEEDS_AGENT_STATE: bool = true;

    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        let missing = "it needs agent state, which the host must add with \
                       `ToolContext::with_agent_state`";
        Ok(ctx.agent_state().ok_or(missing)?.clone())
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
