//! The function behind a tool.

use std::sync::Arc;

use serde_json::Value;

use super::{Injected, Spec, Tool};
use crate::arguments::{InputRules, Invocation, Receiver, Started};
use crate::json::Cursor;
use crate::platform::BoxFuture;
use crate::result::Outcome;
use crate::schema::Parameters;
use crate::{Output, ToolContext, ToolError};

#[derive(Clone)]
pub(super) enum Body {
    Declared(&'static Spec, Option<Receiver>),
    Dynamic(Arc<dyn Fn(Value, ToolContext) -> BoxFuture<'static, Outcome> + Send + Sync>),
}

impl Body {
    pub(super) fn dynamic<F, Fut, T>(handler: F) -> Self
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        Self::Dynamic(Arc::new(move |arguments, ctx| {
            let work = handler(arguments, ctx);
            Box::pin(async {
                work.await
                    .map(Into::into)
                    .map_err(ToolError::returned_by_tool)
            })
        }))
    }
}

impl Tool {
    /// Whether its function, decoders and checks belong on the blocking pool.
    #[inline(always)]
    pub(crate) fn blocks(&self) -> bool {
        self.0.blocks
    }

    /// The context for one run, which a time-out can cancel without touching the caller's.
    /// A tool that cannot look at it needs none.
    #[inline(always)]
    pub(crate) fn own_context(&self, ctx: &ToolContext) -> Option<Box<ToolContext>> {
        match self.0.body {
            Body::Declared(spec, _) if !spec.sees_context => None,
            _ => Some(self.child_context(ctx)),
        }
    }

    #[inline(never)]
    fn child_context(&self, ctx: &ToolContext) -> Box<ToolContext> {
        let mut own = ctx.child();
        own.tool_state = self.0.state.clone();
        own.into()
    }

    pub(super) fn injected(&self) -> &'static [Injected] {
        match self.0.body {
            Body::Declared(spec, _) => spec.injected,
            Body::Dynamic(_) => &[],
        }
    }

    pub(crate) fn injects(&self) -> bool {
        !self.injected().is_empty()
    }

    /// Builds each injected parameter and drops it. An error is the first one's rejection.
    pub(crate) fn try_injecting(&self, ctx: &ToolContext) -> Result<(), ToolError> {
        let own = self.child_context(ctx);
        self.injected()
            .iter()
            .try_for_each(|one| (one.try_with)(&own))
    }

    /// The value that each `#[arg(default)]` has now, which for `now()` differs from the schema's.
    pub(crate) fn current_defaults(&self) -> Vec<(&'static str, Value)> {
        let (Body::Declared(spec, _), Ok(input_rules)) = (&self.0.body, self.input_rules()) else {
            return Vec::new();
        };
        let mut defaults = Parameters::defaults(spec.parameters);
        defaults.retain(|(name, _)| !input_rules.supplied.covers(name));
        defaults
    }

    /// Decodes the arguments and calls the function, on this thread.
    #[inline(always)]
    pub(crate) fn start<'a>(
        &'a self,
        input_rules: &'a InputRules,
        arguments: Cursor<'a>,
        ctx: &'a ToolContext,
    ) -> Started<'a> {
        match &self.0.body {
            Body::Declared(spec, receiver) => {
                let mut call =
                    Invocation::new(input_rules, arguments, Some(ctx), receiver.as_ref());
                (spec.start)(&mut call).unwrap_or_else(|| call.into_failure(self.name()))
            }
            Body::Dynamic(handler) => {
                let mut arguments = arguments.to_value();
                input_rules.supplied.add_to(&mut arguments);
                Started::Pending(handler(arguments, ctx.clone()))
            }
        }
    }
}
