//! Changing a tool after it is made. Other clones of it stay as they were.

use std::any::TypeId;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Definition, Tool, portable_name};
use crate::SchemaError;
use crate::schema::Schema;

macro_rules! flag_setters {
    ($($setter:ident sets $flag:ident for $getter:ident,)*) => {$(
        #[doc = concat!("Sets [`", stringify!($getter), "`](Self::", stringify!($getter), ").")]
        #[must_use]
        pub fn $setter(self, $flag: bool) -> Self {
            self.adjust(|tool| tool.flags.$flag = $flag)
        }
    )*};
}

impl Tool {
    pub(super) fn adjust(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Renames it. Fails unless the name matches `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`.
    pub fn with_name(self, name: impl Into<String>) -> Result<Self, SchemaError> {
        let name = portable_name(name.into())?;
        Ok(self.adjust(|tool| {
            let former = std::mem::replace(&mut tool.name, name);
            tool.former_names.push(former);
        }))
    }

    /// Puts `prefix` directly before its name, so pass `"shop_"` to get `shop_stock`.
    pub fn with_prefix(self, prefix: &str) -> Result<Self, SchemaError> {
        let name = format!("{prefix}{}", self.name());
        self.with_name(name)
    }

    /// Sets its title.
    #[must_use]
    pub fn with_title(self, title: impl Into<String>) -> Self {
        self.adjust(|tool| tool.title = Some(title.into()))
    }

    /// Replaces its description.
    #[must_use]
    pub fn with_description(self, description: impl Into<String>) -> Self {
        self.adjust(|tool| tool.description = description.into())
    }

    /// Replaces its tags.
    #[must_use]
    pub fn with_tags(self, tags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.adjust(|tool| tool.tags = tags.into_iter().map(Into::into).collect())
    }

    /// Replaces its capabilities.
    #[must_use]
    pub fn with_capabilities(
        self,
        capabilities: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.adjust(|tool| tool.capabilities = capabilities.into_iter().map(Into::into).collect())
    }

    /// Sets one key of its metadata.
    #[must_use]
    pub fn with_metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.adjust(|tool| drop(tool.metadata.insert(key.into(), value.into())))
    }

    /// Sets how long a call may take. Zero means no limit.
    #[must_use]
    pub fn with_timeout(self, timeout: Duration) -> Self {
        self.adjust(|tool| tool.timeout = Some(timeout).filter(|timeout| !timeout.is_zero()))
    }

    /// Describes its result. Results are not checked against the schema.
    #[must_use]
    pub fn with_output_schema(self, schema: Value) -> Self {
        self.adjust(|tool| tool.output_override = Some(Arc::new(Schema::new(schema))))
    }

    /// Gives this tool alone a value for its [`State<T>`](crate::State), whatever the context has.
    #[must_use]
    pub fn with_state<T: Send + Sync + 'static>(self, state: T) -> Self {
        self.adjust(|tool| {
            let own = Arc::make_mut(tool.state.get_or_insert_default());
            own.insert(TypeId::of::<T>(), Arc::new(state));
        })
    }

    /// Turns repair off for this tool alone, as `#[tool(repair = false)]` does, or on again. See
    /// [`Registry::with_repair`](crate::Registry::with_repair).
    #[must_use]
    pub fn with_repair(self, repair: bool) -> Self {
        self.adjust(|tool| tool.flags.refuses_repair = !repair)
    }

    /// Sets [`is_destructive`](Self::is_destructive).
    #[must_use]
    pub fn with_destructive(self, destructive: bool) -> Self {
        self.adjust(|tool| tool.flags.destructive = Some(destructive))
    }

    flag_setters! {
        with_read_only sets read_only for is_read_only,
        with_idempotent sets idempotent for is_idempotent,
        with_overridable sets overridable for is_overridable,
        with_taints sets taints for taints,
        with_needs_approval sets needs_approval for needs_approval,
        with_sandbox_execution sets sandbox_execution for sandbox_execution,
    }
}
