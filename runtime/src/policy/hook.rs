//! Host code that runs before and after every call.

use std::pin::Pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Decision, Policy, enforce};
use crate::unwind::catch_async;
use crate::{ErrorKind, Registry, Repair, Tool, ToolContext, ToolError, ToolResult};

/// Watches, refuses or rewrites calls. Add one with [`Registry::with_hook`].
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
    fn after(&self, _call: &Call<'_>, _result: &mut ToolResult) -> impl Future<Output = ()> + Send {
        async {}
    }
}

/// A call, as a [`Hook`] sees it.
#[derive(Debug)]
pub struct Call<'a> {
    name: &'a str,
    context: &'a ToolContext,
    started: Instant,
    pub(crate) tool: Option<&'a Tool>,
    pub(crate) arguments: Value,
    pub(crate) repairs: Vec<Repair>,
    pub(crate) is_rewritten: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn new(name: &'a str, tool: Option<&'a Tool>, context: &'a ToolContext) -> Self {
        let started = Instant::now();
        Self {
            name,
            context,
            started,
            tool,
            arguments: Value::Null,
            repairs: Vec::new(),
            is_rewritten: false,
        }
    }

    /// The name that was called.
    pub fn name(&self) -> &'a str {
        self.name
    }

    /// The tool of that name. Only [`Hook::after`] can find that there is none.
    pub fn tool(&self) -> Option<&'a Tool> {
        self.tool
    }

    /// The caller's context.
    pub fn context(&self) -> &'a ToolContext {
        self.context
    }

    /// The arguments after repair. Null if the tool is unknown or they could not be read.
    pub fn arguments(&self) -> &Value {
        &self.arguments
    }

    /// The arguments, to be changed. They are validated again afterwards.
    pub fn arguments_mut(&mut self) -> &mut Value {
        self.is_rewritten = true;
        &mut self.arguments
    }

    /// The time since the call reached the registry, any wait for approval included.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Registry {
    /// Adds a hook. A call passes the hooks in the order that they were added, and its result
    /// passes them in reverse.
    #[must_use]
    pub fn with_hook(mut self, hook: impl Hook) -> Self {
        self.policy.hooks.push(StoredHook(Arc::new(hook)));
        self
    }
}

type Boxed<'a, T> = Pin<Box<dyn Future<Output = T> + Send + 'a>>;

/// [`Hook`] as a trait object.
trait DynHook: Send + Sync {
    fn before<'a>(&'a self, call: &'a mut Call<'_>) -> Boxed<'a, Decision>;

    fn after<'a>(&'a self, call: &'a Call<'_>, result: &'a mut ToolResult) -> Boxed<'a, ()>;
}

// The hook is entered only when the future is polled, which is where panics are caught.
impl<H: Hook> DynHook for H {
    fn before<'a>(&'a self, call: &'a mut Call<'_>) -> Boxed<'a, Decision> {
        Box::pin(async move { Hook::before(self, call).await })
    }

    fn after<'a>(&'a self, call: &'a Call<'_>, result: &'a mut ToolResult) -> Boxed<'a, ()> {
        Box::pin(async move { Hook::after(self, call, result).await })
    }
}

#[derive(Clone)]
pub(crate) struct StoredHook(Arc<dyn DynHook>);

impl StoredHook {
    pub(crate) async fn consult(&self, tool: &Tool, call: &mut Call<'_>) -> Result<(), ToolError> {
        enforce(tool, call.context(), self.0.before(call)).await
    }
}

impl Policy {
    pub(crate) fn hooks(&self) -> &[StoredHook] {
        &self.hooks
    }

    pub(crate) async fn review(&self, call: &Call<'_>, result: &mut ToolResult) {
        for hook in self.hooks.iter().rev() {
            let (repairs, is_tainted) = (result.repairs.clone(), result.is_tainted);
            // The hook may have been about to redact the result, so none of it is passed on.
            if let Err(panic) = catch_async(hook.0.after(call, result)).await {
                let message =
                    "The call ended, but its result was lost to an internal error in the host.";
                *result = ToolError::framework(ErrorKind::Panic, message)
                    .with_source(panic)
                    .into();
            }
            (result.repairs, result.is_tainted) = (repairs, is_tainted);
        }
    }
}
