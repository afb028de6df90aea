//! The tools that are a part of a registry, and the list that a model is given.
//!
//! No filter hides a built-in tool, since it reaches only what the registry's filters pass.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Registry, passes};
use crate::tool::Role;
use crate::{Output, SchemaError, State, Tool, ToolContext, ToolError};

pub(crate) const SEARCH_TOOLS: &str = "search_tools";

/// A read-only tool whose function is given the registry that calls it.
pub(super) fn built_in<A, Fut>(
    name: &str,
    description: &str,
    schema: Value,
    run: fn(A, State<Registry>, ToolContext) -> Fut,
) -> Tool
where
    A: DeserializeOwned + Send + 'static,
    Fut: Future<Output = Result<Output, ToolError>> + Send + 'static,
{
    let handler = move |arguments, ctx: ToolContext| async move {
        let registry = ctx.state().ok_or("only its registry can call this tool")?;
        run(serde_json::from_value(arguments)?, registry, ctx).await
    };
    let tool = Tool::from_schema(name, description, schema, handler);
    let tool = tool.expect("a built-in tool has a sound schema");
    tool.with_read_only(true).with_role(Role::BuiltIn)
}

impl Registry {
    pub(super) fn with_built_in(mut self, tool: Tool) -> Self {
        let all = &mut Arc::make_mut(&mut self.table).built_in;
        all.retain(|known| known.name() != tool.name());
        all.push(tool);
        self
    }

    pub(crate) fn has_tool_search(&self) -> bool {
        self.table.listed.is_some()
    }

    /// Whether a model is given `tool` without searching for it.
    pub(crate) fn lists(&self, tool: &Tool) -> bool {
        let listed = self.table.listed.as_ref();
        listed.is_none_or(|listed| passes(listed, tool))
    }

    /// The tools that a model is given, sorted by name.
    pub(crate) fn listed_tools(&self) -> Vec<&Tool> {
        let all = self.table.tools.values();
        let listed = all.filter(|tool| self.lists(tool) && passes(&self.filter, tool));
        let mut listed: Vec<_> = listed.chain(&self.table.built_in).collect();
        listed.sort_unstable_by_key(|tool| tool.name());
        listed
    }

    /// Fails if a tool has taken the name of a built-in one.
    pub(crate) fn check_built_in(&self) -> Result<(), SchemaError> {
        let mut names = self.table.built_in.iter().map(Tool::name);
        match names.find(|name| self.table.registered(name).is_some()) {
            Some(name) => Err(SchemaError::new(
                name,
                "tool search or result paging needs this name; rename the tool or prefix it",
            )),
            None => Ok(()),
        }
    }
}

/// The result of `search_tools`.
#[derive(Serialize, Deserialize)]
pub(crate) struct Found {
    pub(crate) tools: Vec<FoundTool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) note: Option<String>,
}

/// Deferred loading looks for the first two fields, in this order.
#[derive(Serialize, Deserialize)]
pub(crate) struct FoundTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) input_schema: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<Value>,
}
