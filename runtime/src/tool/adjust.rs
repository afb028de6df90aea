//! Changing a tool after it is made. Other clones of it stay as they were.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{Definition, Tool, portable_name};
use crate::SchemaError;
use crate::schema::Schema;

impl Tool {
    pub(super) fn adjust(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Renames it. Fails unless the name matches `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`.
    pub fn with_name(self, name: impl Into<String>) -> Result<Self, SchemaError> {
        let name = portable_name(name.into())?;
        Ok(self.adjust(|tool| {
            tool.aliases.retain(|alias| *alias != name);
            let former = std::mem::replace(&mut tool.name, name.into());
            tool.former_names.push(former.to_string());
        }))
    }

    /// Puts `prefix` directly before its name and its aliases, so pass `"shop_"` to get `shop_stock`.
    pub fn with_prefix(self, prefix: &str) -> Result<Self, SchemaError> {
        let name = format!("{prefix}{}", self.name());
        let prefixed = |alias| portable_name(format!("{prefix}{alias}"));
        let aliases = self
            .aliases()
            .iter()
            .map(prefixed)
            .collect::<Result<_, _>>()?;
        self.adjust(|tool| tool.aliases = aliases).with_name(name)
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
    ///
    /// Other tools that it calls do not get the value.
    #[must_use]
    pub fn with_state<T: Send + Sync + 'static>(self, state: T) -> Self {
        self.with_shared_state(Arc::new(state))
    }

    /// Like [`with_state`](Self::with_state), for a value that is shared already, or a trait object.
    #[must_use]
    pub fn with_shared_state<T: ?Sized + Send + Sync + 'static>(self, state: Arc<T>) -> Self {
        self.adjust(|tool| Arc::make_mut(tool.state.get_or_insert_default()).insert(state))
    }
}
