//! What the code that `#[tool]` generates refers to. None of it is public API: it changes
//! together with the macros, which are pinned to this crate's version.

#![allow(missing_docs)]

mod invocation;
mod parameter;
mod returned;

pub use inventory;
pub use invocation::Invocation;
pub use parameter::{DefaultValue, Parameter, bare_default, number};
pub use returned::{Failure, Returned, Success};
pub use serde_json::json;

pub use crate::schema::{Arg, Parameters};
pub use crate::tool::{Outcome, Started};

/// Lets `#[tool]` inside `#[tools]` resolve whether or not the user has imported it.
pub mod marker {
    pub use toolwright_macros::tool;
}

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;

use crate::{FromContext, Tool};

pub type Receiver = Arc<dyn Any + Send + Sync>;

pub type DeriveSchema = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

pub type MetadataEntry = (&'static str, fn() -> Value);

/// All that the macro knows about one tool.
pub struct Spec {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub description: &'static str,
    pub tags: &'static [&'static str],
    pub capabilities: &'static [&'static str],
    pub metadata: &'static [MetadataEntry],
    pub flags: Flags,
    pub timeout_ms: Option<u64>,
    pub source: Source,
    /// The function is sync and not `inline`.
    pub blocks: bool,
    pub sees_context: bool,
    pub parameters: fn(&mut Parameters),
    pub output: fn() -> Option<DeriveSchema>,
    /// Decodes the arguments and calls the function. On `None`, the invocation says why not.
    pub start: for<'a> fn(&mut Invocation<'a>) -> Option<Started<'a>>,
}

#[derive(Clone, Copy)]
pub struct Flags {
    pub read_only: bool,
    pub destructive: bool,
    pub idempotent: bool,
    pub taints: bool,
    pub needs_approval: bool,
    pub needs_agent_state: bool,
    pub sandbox_execution: bool,
    pub overridable: bool,
}

impl Flags {
    pub const NONE: Self = Self {
        read_only: false,
        destructive: false,
        idempotent: false,
        taints: false,
        needs_approval: false,
        needs_agent_state: false,
        sandbox_execution: false,
        overridable: false,
    };
}

#[derive(Clone, Copy)]
pub struct Source {
    pub package: Option<&'static str>,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
}

pub struct Registration(pub &'static Spec);

inventory::collect!(Registration);

pub const fn needs_agent_state<T: FromContext>() -> bool {
    T::NEEDS_AGENT_STATE
}

pub fn function_tool(spec: &'static Spec) -> Tool {
    Tool::declared(spec, None)
}

pub fn method_tools<T: Any + Send + Sync>(receiver: T, specs: &[&'static Spec]) -> Vec<Tool> {
    let receiver: Receiver = Arc::new(receiver);
    specs
        .iter()
        .map(|spec| Tool::declared(spec, Some(receiver.clone())))
        .collect()
}

/// The compiler names this function when a tool's future is not `Send`.
#[inline]
pub fn drop_values_that_are_not_send_before_each_await<'a>(
    work: impl Future<Output = Outcome> + Send + 'a,
) -> Started<'a> {
    Started::Pending(Box::pin(work))
}
