//! The program's own registry, for code that would rather not pass one around.

use std::sync::{PoisonError, RwLock};

use super::{NameClash, Registry};
use crate::{Arguments, Output, Tool, ToolContext, ToolError, ToolResult};

/// Empty until first use. A call in progress keeps the registry that it started with.
static GLOBAL: RwLock<Option<Registry>> = RwLock::new(None);

pub(crate) fn global() -> Registry {
    let current = GLOBAL
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .clone();
    current.unwrap_or_else(|| update(|registry| registry.clone()))
}

fn update<T>(change: impl FnOnce(&mut Registry) -> T) -> T {
    let discover = || Registry::discover().unwrap_or_else(|clash| panic!("{clash}"));
    change(
        GLOBAL
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .get_or_insert_with(discover),
    )
}

/// Replaces the global registry, to give it a filter, limits or a policy.
///
/// Until this is called, the global registry is [`Registry::discover`] plus what
/// [`register_tool`] adds. If discovery finds two tools with one name, every function that uses the
/// global registry panics with the [`NameClash`].
pub fn set_global_registry(registry: Registry) {
    *GLOBAL.write().unwrap_or_else(PoisonError::into_inner) = Some(registry);
}

/// Adds a tool to the [global registry](set_global_registry). See [`Registry::register`].
pub fn register_tool(tool: Tool) -> Result<(), NameClash> {
    update(|registry| registry.register(tool))
}

/// The sorted names of the tools in the [global registry](set_global_registry).
pub fn get_tool_names() -> Vec<String> {
    global().names()
}

/// The tool of this name in the [global registry](set_global_registry).
pub fn get_tool_by_name(name: &str) -> Option<Tool> {
    global().get(name).cloned()
}

/// Whether the [global registry](set_global_registry) has this tool, and it cannot run without an
/// [`AgentState`](crate::AgentState).
pub fn needs_agent_state(name: &str) -> bool {
    global().get(name).is_some_and(Tool::needs_agent_state)
}

/// Calls a tool of the [global registry](set_global_registry) for a program. It validates as
/// [`execute_tool_with_validation`] does, and gives a `Result`.
pub async fn execute_tool<'a>(
    name: &str,
    arguments: impl Into<Arguments<'a>>,
    ctx: &ToolContext,
) -> Result<Output, ToolError> {
    execute_tool_with_validation(name, arguments, ctx)
        .await
        .into_result()
}

/// Calls a tool of the [global registry](set_global_registry) for a model. See [`Registry::call`].
pub async fn execute_tool_with_validation<'a>(
    name: &str,
    arguments: impl Into<Arguments<'a>>,
    ctx: &ToolContext,
) -> ToolResult {
    let arguments: Arguments<'_> = arguments.into();
    global().call(name, &arguments, ctx).await
}
