//! What the code that `#[tool]` generates refers to. None of it is public API: it changes
//! together with the macros, which are pinned to this crate's version.

#![allow(missing_docs)]

mod parameter;
#[cfg(feature = "mcp-server")]
mod primitive;
mod returned;

pub use inventory;
pub use parameter::{DefaultText, DefaultValue, bare_default, number};
#[cfg(feature = "mcp-server")]
pub use primitive::{
    Found, PromptRegistration, Read, ResourceRegistration, function_prompt, function_resource,
    messages, not_found,
};
pub use returned::{Failure, Returned, Success};
pub use serde_json::json;

pub use crate::arguments::{Invocation, Patch, Started, parsed_default};
pub use crate::result::Outcome;
pub use crate::schema::{Arg, Parameter, Parameters};
pub use crate::tool::{
    DeriveSchema, Flags, Injected, PutAllToolsOfATypeInOneToolsBlock, Registration, Source, Spec,
};

/// Lets `#[tool]` inside `#[tools]` resolve whether or not the user has imported it.
pub mod marker {
    pub use toolwright_macros::tool;
}

use crate::Tool;

pub fn function_tool(spec: &'static Spec) -> Tool {
    Tool::declared(spec, None)
}

/// The compiler names this function when a tool's future is not `Send`.
#[inline]
pub fn drop_values_that_are_not_send_before_each_await<'a>(
    work: impl Future<Output = Outcome> + Send + 'a,
) -> Started<'a> {
    Started::Pending(Box::pin(work))
}
