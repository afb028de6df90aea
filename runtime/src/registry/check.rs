//! Finding a registry's mistakes ahead of any call.

use super::Registry;
use crate::text::nearest_name;
use crate::{SchemaError, Tool, ToolContext};

impl Registry {
    /// Checks that every schema can be enforced, every default and example fits, and every concurrency limit or
    /// sandbox that was set for one tool applies to a tool. It names each that fails. Call it in a
    /// test or at start-up; otherwise a faulty tool fails at its first use, and a setting for a
    /// misspelt name does nothing. It also names each keyword that a mounted tool leaves to its
    /// server, although such a tool works.
    pub fn check(&self) -> Result<(), SchemaError> {
        let mut errors: Vec<_> = self.check_tools(Tool::check).err().into_iter().collect();
        let mut limited: Vec<_> = self.pipeline.concurrency.keys().collect();
        limited.sort();
        for name in limited {
            errors.extend(self.check_setting("a concurrency limit", name, |_| true));
        }
        if let Some(executor) = &self.pipeline.executor {
            for name in executor.names() {
                errors.extend(self.check_setting("a sandbox", name, |tool| executor.takes(tool)));
            }
        }
        errors
            .into_iter()
            .reduce(SchemaError::and)
            .map_or(Ok(()), Err)
    }

    /// Does what [`check`](Self::check) does, and names each tool that `ctx` lacks state for, or
    /// that has any other parameter which cannot be injected. Give it a context like a real call's.
    /// A tool that runs in a sandbox has its state there, and is passed over.
    ///
    /// ```standalone_crate
    /// use toolwright::{Registry, State, ToolContext, tool};
    ///
    /// struct Db;
    ///
    /// /// Count the tickets.
    /// #[tool]
    /// fn count(db: State<Db>) {}
    ///
    /// let registry = Registry::discover()?;
    /// assert!(registry.check_with(&ToolContext::new()).is_err());
    /// assert!(registry.check_with(&ToolContext::new().with_state(Db)).is_ok());
    /// # Ok::<(), toolwright::NameClash>(())
    /// ```
    pub fn check_with(&self, ctx: &ToolContext) -> Result<(), SchemaError> {
        let injection = self.check_tools(|tool| match self.pipeline.executor_for(tool) {
            Some(_) => Ok(()),
            None => tool.check_context(ctx),
        });
        let errors = self.check().err().into_iter().chain(injection.err());
        errors.reduce(SchemaError::and).map_or(Ok(()), Err)
    }

    pub(crate) fn check_tools(
        &self,
        check: impl Fn(&Tool) -> Result<(), SchemaError>,
    ) -> Result<(), SchemaError> {
        let errors = self
            .tools()
            .into_iter()
            .filter_map(|tool| check(tool).err());
        let errors = errors.chain(self.check_built_in().err());
        errors.reduce(SchemaError::and).map_or(Ok(()), Err)
    }

    /// Tools that are filtered out count too: a setting for one of them is no mistake.
    fn check_setting(
        &self,
        setting: &str,
        name: &str,
        applies: impl Fn(&Tool) -> bool,
    ) -> Option<SchemaError> {
        let all = &self.table.tools;
        let renamed = all
            .values()
            .find(|tool| tool.former_names().iter().any(|former| former == name));
        let problem = match (all.get(name), renamed) {
            (Some(tool), _) if applies(tool) => return None,
            (Some(_), _) => "it does not have `sandbox_execution`".to_owned(),
            (None, Some(tool)) => format!("it is now named '{}'", tool.name()),
            (None, None) if self.table.removed.contains(name) => return None,
            (None, None) => match nearest_name(name, all.keys().map(|name| &**name)) {
                Some(meant) => format!("no tool has that name (did you mean '{meant}'?)"),
                None => "no tool has that name".to_owned(),
            },
        };
        Some(SchemaError::new(
            name,
            format_args!("{setting} is set for it, but {problem}"),
        ))
    }
}
