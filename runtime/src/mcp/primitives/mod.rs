//! Resources and prompts: MCP's primitives beside tools. Each has a [`Tool`] for its function, which
//! is filtered and called as any other is.

mod completion;
mod prompt;
mod resource;
mod router;
mod uri;

pub(crate) use completion::Completers;
pub use completion::Completion;
pub use prompt::{Message, Prompt, PromptRegistration};
pub(crate) use prompt::{Prompts, roles};
pub use resource::{Contents, Instance, Resource, ResourceRegistration};
pub(crate) use resource::{UNKNOWN_BYTES, media_type_of};
pub(crate) use router::Resources;
pub(crate) use uri::normalised;

use std::fmt;

use serde_json::{Value, json};

use crate::platform::{BoxFuture, catch_async};
use crate::{ErrorKind, Tool, ToolContext, ToolError};

/// The cause of an error that is the request's fault, and not the server's.
#[derive(Debug)]
pub(crate) enum Rejection {
    NotFound,
    /// A mounted server has refused the arguments, in these words.
    Invalid(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotFound => "not found",
            Self::Invalid(message) => message,
        })
    }
}

impl std::error::Error for Rejection {}

impl From<Rejection> for ToolError {
    fn from(rejection: Rejection) -> Self {
        Self::plain(&rejection).with_source(rejection)
    }
}

/// What the entries of all lists have.
fn entry(function: &Tool) -> Value {
    let mut entry = json!({"name": own_name(function), "title": function.title()});
    if !function.description().is_empty() {
        entry["description"] = function.description().into();
    }
    function.mcp().add_to(&mut entry);
    entry
}

/// The name without the `resource:` or `prompt:` prefix.
pub(crate) fn own_name(function: &Tool) -> &str {
    function.aliases().first().map_or("", String::as_str)
}

/// Runs what lists or completes for `function`, within its time-out. Policy does not see this: a rate
/// limit would be used up by keystrokes.
async fn assist<T>(
    function: &Tool,
    ctx: &ToolContext,
    start: impl FnOnce(ToolContext) -> BoxFuture<'static, Result<T, ToolError>>,
) -> Result<T, ToolError> {
    let work = std::pin::pin!(async { start(ctx.child()).await });
    let limit = function.timeout().unwrap_or(std::time::Duration::MAX);
    match tokio::time::timeout(limit, catch_async(work)).await {
        Ok(Ok(outcome)) => outcome.map_err(ToolError::returned_by_tool),
        Ok(Err(panic)) => Err(crate::call::failure::panicked(function, panic)),
        Err(_) => {
            let what = format_args!("timed out after {} ms.", limit.as_millis());
            Err(crate::call::failure::of(
                ErrorKind::Timeout,
                function.name(),
                what,
            ))
        }
    }
}

/// The methods that resources and prompts share.
macro_rules! common_methods {
    ($primitive:ident) => {
        impl $primitive {
            /// Its name.
            pub fn name(&self) -> &str {
                super::own_name(&self.function)
            }

            /// What clients are told about it. It may be empty.
            pub fn description(&self) -> &str {
                self.function.description()
            }

            /// Labels for [`Filter`](crate::Filter)s. Never sent to a client.
            pub fn tags(&self) -> &[String] {
                self.function.tags()
            }

            /// Suggests values for `parameter` while a user types it. Enums and booleans need no
            /// such function. A client gets the first 100, in the order given.
            #[must_use]
            pub fn with_completion<F, Fut>(mut self, parameter: impl Into<String>, complete: F) -> Self
            where
                F: Fn(super::Completion, ToolContext) -> Fut + Send + Sync + 'static,
                Fut: Future<Output = Result<Vec<String>, ToolError>> + Send + 'static,
            {
                self.completers.add(Some(parameter.into()), complete);
                self
            }
        }

        super::common_methods! {
            $primitive:
            with_title(title: impl Into<String>);
            with_description(description: impl Into<String>);
            with_tags(tags: impl IntoIterator<Item = impl Into<String>>);
            with_capabilities(capabilities: impl IntoIterator<Item = impl Into<String>>);
            with_timeout(timeout: std::time::Duration);
            with_taints(taints: bool);
            with_icon(url: impl AsRef<str>);
            with_mcp_meta(key: impl Into<String>, value: impl Into<Value>);
        }
    };
    ($primitive:ident: $($setter:ident($($argument:ident: $ty:ty),*);)*) => {
        impl $primitive {$(
            #[doc = concat!("Like [`Tool::", stringify!($setter), "`].")]
            #[must_use]
            pub fn $setter(mut self, $($argument: $ty),*) -> Self {
                self.function = self.function.$setter($($argument),*);
                self
            }
        )*}
    };
}

use common_methods;
