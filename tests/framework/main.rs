//! The macros, the registry and the call path, through the public API.

mod agreement;
mod aliases;
mod approval;
mod asking;
mod cache;
mod checks;
mod clamping;
mod constraints;
mod contexts;
mod contract;
mod contract_properties;
mod declaring;
mod deferral;
mod execution;
mod faults;
mod formats;
mod groups;
mod hooks;
mod limits;
mod middleware;
mod narrowing;
mod nesting;
mod paging;
mod patch;
mod payloads;
mod policy;
mod rate_limit;
mod recording;
mod registries;
mod repair;
mod replay;
mod retry;
mod returning;
mod run_time_tools;
mod schemas;
mod searching;
mod serde_traps;
mod spans;
mod state;
#[allow(dead_code)]
#[path = "../../runtime/src/strategies.rs"]
mod strategies;

use serde_json::Value;
use toolwright::{Arguments, ErrorKind, Registry, Tool, ToolContext, ToolResult};

fn registry(tools: impl IntoIterator<Item = Tool>) -> Registry {
    let mut registry = Registry::new();
    registry.register_all(tools).unwrap();
    registry
}

async fn call_in(tool: Tool, arguments: impl Into<Arguments<'_>>, ctx: &ToolContext) -> ToolResult {
    let arguments: Arguments<'_> = arguments.into();
    registry([tool.clone()])
        .call(tool.name(), &arguments, ctx)
        .await
}

async fn call(tool: Tool, arguments: impl Into<Arguments<'_>>) -> ToolResult {
    call_in(tool, arguments, &ToolContext::new()).await
}

/// A tool named `echo` that returns its arguments.
fn echo(schema: Value) -> Tool {
    Tool::from_schema("echo", "Echo.", schema, |arguments, _| async {
        Ok(arguments)
    })
    .unwrap()
}

#[track_caller]
fn failure(result: &ToolResult) -> (ErrorKind, &str) {
    assert!(result.is_error(), "{result:?}");
    (result.error().unwrap().kind(), result.text())
}

/// The listed faults, without the heading and the usage line.
#[track_caller]
fn faults(result: &ToolResult) -> Vec<&str> {
    let (kind, text) = failure(result);
    assert_eq!(kind, ErrorKind::InvalidArguments, "{text}");
    text.lines()
        .filter_map(|line| line.strip_prefix("- "))
        .collect()
}
