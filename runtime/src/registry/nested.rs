//! Tools that call other tools.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Registry, passes};
use crate::call::{Caller, OuterCall};
use crate::context::StateMap;
use crate::platform::catch;
use crate::tool::Role;
use crate::{Filter, Tool};

struct Nesting {
    registry: Registry,
    describe: Box<dyn Fn(&Registry) -> String + Send + Sync>,
}

impl Tool {
    /// Lets this tool call those of `registry`, which it gets as its `State<Registry>`.
    ///
    /// When another registry calls this tool, what that one hides is hidden here too, and the policy
    /// of both applies. A tool that it removes or replaces later is hidden as well. The inner calls' taint and [pending calls](crate::ToolResult::pending_calls)
    /// reach this tool's result. `registry` is taken as it is now, so the tool cannot reach itself.
    ///
    /// `describe` gives text to add to the description, from the tools that its reader may be shown.
    ///
    /// ```
    /// use toolwright::{Registry, State, ToolContext, tool};
    ///
    /// /// Run each check, and name those that fail.
    /// #[tool(register = false)]
    /// async fn check_all(checks: State<Registry>, ctx: &ToolContext) -> Vec<String> {
    ///     let mut failed = Vec::new();
    ///     for name in checks.names() {
    ///         if checks.call(&name, "{}", ctx).await.is_error() {
    ///             failed.push(name);
    ///         }
    ///     }
    ///     failed
    /// }
    ///
    /// let checks = Registry::new();
    /// let tool = check_all_tool().with_registry(&checks, |checks| checks.names().join(", "));
    /// ```
    #[must_use]
    pub fn with_registry(
        self,
        registry: &Registry,
        describe: impl Fn(&Registry) -> String + Send + Sync + 'static,
    ) -> Self {
        let registry = registry.clone().with_pipeline(|all| all.pager = None);
        let nesting = Nesting {
            registry: registry.clone(),
            describe: Box::new(describe),
        };
        self.with_state(registry)
            .with_role(Role::Nesting(Arc::new(nesting)))
    }

    fn nesting(&self) -> Option<&Nesting> {
        match self.role() {
            Role::Nesting(nesting) => nesting.downcast_ref(),
            _ => None,
        }
    }
}

impl Registry {
    /// Passes the tools of another registry that this one does not hide.
    fn unhidden(&self) -> Filter {
        let own = self.clone();
        let filters = self.filters();
        Filter::from_fn(move |tool| {
            let stays = !own.table.withdrawn.contains(tool.name());
            match own.table.tools.get(tool.name()) {
                Some(namesake) => (stays || namesake.is(tool)) && passes(&own.filter, namesake),
                None => stays && passes(&filters, tool),
            }
        })
    }

    /// The registries that this one's tools call, at any depth. Each shows the tools, and reads
    /// arguments, as it does inside this one.
    #[cfg(feature = "recording")]
    pub(crate) fn nested_registries(&self) -> Vec<Registry> {
        let mut all = Vec::new();
        for nesting in self.table.tools.values().filter_map(Tool::nesting) {
            let shown = nesting.registry.filter(&self.unhidden());
            let inner = shown.with_pipeline(|own| {
                own.limits = own.limits.inside(&self.pipeline.limits);
                own.refuses_repair |= self.pipeline.refuses_repair;
            });
            all.extend(inner.nested_registries());
            all.push(inner);
        }
        all
    }

    /// `tool` as this registry's users are told of it.
    pub(crate) fn described<'a>(&self, tool: &'a Tool) -> Cow<'a, Tool> {
        let Some(Nesting { registry, describe }) = tool.nesting() else {
            return Cow::Borrowed(tool);
        };
        let listed = self.table.listed.clone().unwrap_or_default();
        let shown = registry.filter(&self.unhidden().and(listed));
        let more = catch(|| describe(&shown)).unwrap_or_default();
        let description = format!("{}\n\n{more}", tool.description());
        Cow::Owned(tool.clone().with_description(description.trim_end()))
    }
}

impl Caller for Registry {
    fn supply(&self, tool: &Tool, call: OuterCall, state: &mut StateMap) {
        let Some(Nesting { registry, .. }) = tool.nesting() else {
            state.insert(Arc::new(self.clone()));
            return state.insert(Arc::new(call));
        };
        let mut inner = registry.filter(&self.unhidden());
        inner.pipeline = Arc::new(registry.pipeline.inside(&self.pipeline, call));
        state.insert(Arc::new(inner));
    }

    fn has_secret_parameters(&self) -> bool {
        let nests_one = |tool: &Tool| {
            tool.nesting()
                .is_some_and(|nesting| nesting.registry.has_secret_parameters())
        };
        let mut tools = self.table.tools.values();
        tools.any(|tool| tool.has_secret_parameters() || nests_one(tool))
    }
}
