//! Host code that runs before and after every call.

use super::prepare::Target;
use super::state::Request;
use super::{Call, Next, Rest, failure};
use crate::platform::{BoxFuture, catch_async};
use crate::{ToolError, ToolResult};

/// Watches, refuses or rewrites calls. Add one with
/// [`Registry::with_hook`](crate::Registry::with_hook).
///
/// If `before` panics, the tool does not run. If `after` panics, the result is withheld. A result
/// that `after` replaces keeps its taint, its repairs and whether it ends the run.
///
/// When the caller drops a call, `after` runs immediately until its first wait. It then continues
/// as a task on the caller's runtime, and is lost if that shuts down. An `after` that was in
/// progress starts again, so an audit log should key its records by call id.
///
/// ```
/// use toolwright::ToolResult;
/// use toolwright::policy::{Call, Decision, Hook};
///
/// struct Audit;
///
/// impl Hook for Audit {
///     async fn before(&self, call: &mut Call<'_>) -> Decision {
///         match call.arguments()["path"].as_str() {
///             Some(".env") => Decision::refuse("that file holds secrets"),
///             _ => Decision::Allow,
///         }
///     }
///
///     async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
///         eprintln!("{} took {:?}, failed: {}", call.name(), call.elapsed(), result.is_error());
///     }
/// }
/// ```
pub trait Hook: Send + Sync + 'static {
    /// Runs once the arguments are repaired and valid, and may change them.
    fn before(&self, _call: &mut Call<'_>) -> impl Future<Output = Decision> + Send {
        async { Decision::Allow }
    }

    /// Runs after every call, whatever became of it: an unknown tool, bad arguments and a refusal
    /// come here too. It may replace the result, which is cut to size only afterwards.
    ///
    /// If the caller drops the call, this still runs, with a
    /// [`Cancelled`](crate::ErrorKind::Cancelled) result. One that was in progress starts again.
    fn after(&self, _call: &Call<'_>, _result: &mut ToolResult) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// The answer of a hook or an approver. `true` and `false` convert to it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Decision {
    /// The call may go on.
    Allow,
    /// The tool must not run. The model reads the reason.
    Refuse(String),
    /// The tool must not run yet. The result has a [`PendingCall`](crate::PendingCall), for
    /// [`Registry::resume`](crate::Registry::resume). After a hook has said this, the later hooks, the
    /// middleware and the approver still have their turn, and can refuse.
    Defer,
}

impl Decision {
    /// Refuses with a reason that the model will read.
    pub fn refuse(reason: impl Into<String>) -> Self {
        Self::Refuse(reason.into())
    }
}

impl From<bool> for Decision {
    fn from(allowed: bool) -> Self {
        if allowed {
            Self::Allow
        } else {
            Self::refuse("the call was not approved")
        }
    }
}

/// [`Hook`] as a trait object.
pub(crate) trait DynHook: Send + Sync {
    fn before<'a>(&'a self, call: &'a mut Call<'_>) -> BoxFuture<'a, Decision>;

    fn after<'a>(&'a self, call: &'a Call<'_>, result: &'a mut ToolResult) -> BoxFuture<'a, ()>;
}

// The hook is entered only when the future is polled, which is where panics are caught.
impl<H: Hook> DynHook for H {
    fn before<'a>(&'a self, call: &'a mut Call<'_>) -> BoxFuture<'a, Decision> {
        Box::pin(async move { Hook::before(self, call).await })
    }

    fn after<'a>(&'a self, call: &'a Call<'_>, result: &'a mut ToolResult) -> BoxFuture<'a, ()> {
        Box::pin(async move { Hook::after(self, call, result).await })
    }
}

impl<'a> Target<'a> {
    #[inline(always)]
    pub(super) fn run_hooks(self, call: &'a mut Call<'_>) -> Rest<'a> {
        if self.pipeline.hooks.is_empty() {
            return Next::first(self).start(call);
        }
        Rest::pending(async move {
            match self.before(call).await {
                Ok(()) => Next::first(self).start(call).wait().await,
                Err(error) => error.into(),
            }
        })
    }

    async fn before(self, call: &mut Call<'_>) -> Result<(), ToolError> {
        for hook in &self.pipeline.hooks {
            self.validate(call).await?;
            enforce(call.request, hook.before(call)).await?;
            call.keep_resumed_arguments();
        }
        Ok(())
    }
}

/// Waits for a hook's or the approver's decision. One that panics has not allowed the call.
pub(super) async fn enforce(
    request: &Request<'_>,
    decision: impl Future<Output = Decision> + Unpin,
) -> Result<(), ToolError> {
    let tool = request.name;
    let has_run = request.has_run();
    match request
        .context
        .unless_cancelled(catch_async(decision))
        .await
    {
        Some(Ok(Decision::Allow)) => Ok(()),
        Some(Ok(Decision::Defer)) => {
            request.want_deferral();
            Ok(())
        }
        Some(Ok(Decision::Refuse(reason))) => Err(failure::refused(request, reason)),
        Some(Err(panic)) => Err(failure::host_panicked(tool, has_run, panic)),
        None => Err(failure::cancelled(tool, has_run)),
    }
}
