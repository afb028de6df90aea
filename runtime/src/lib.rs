//! Write a Rust function, add [`#[tool]`](tool), and any model can call it correctly.
//!
//! ```standalone_crate
//! use toolwright::{Registry, ToolContext, tool};
//!
//! /// Repeat a word.
//! #[tool(read_only)]
//! async fn repeat(word: &str, #[arg(default = 2, max = 5)] times: usize) -> String {
//!     word.repeat(times)
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), toolwright::NameClash> {
//! let tools = Registry::discover()?;
//! let ctx = ToolContext::new();
//!
//! let repaired = tools.call("repeat", r#"{"word": "ha", "times": "3"}"#, &ctx).await;
//! assert_eq!(repaired.text(), "hahaha");
//!
//! let refused = tools.call("repeat", r#"{"wrod": "ha", "times": 9}"#, &ctx).await;
//! assert_eq!(refused.text(), r#"Error: Tool 'repeat' received invalid arguments:
//! - times: must be at most 5, got 9
//! - word: required, but missing
//! - wrod: unknown parameter (did you mean "word"?)
//! Usage: repeat(word: string, times?: integer 0..5 = 2)"#);
//! # Ok(()) }
//! ```
//!
//! The signature is the only source of truth, and three promises follow from it:
//!
//! 1. What the schema advertises is enforced, at any depth, before the function runs.
//! 2. A model's mistake costs at most one retry. Harmless ones are [repaired](RepairKind); the rest
//!    get one message that lists every fault.
//! 3. A tool cannot take its host down. Errors, panics, time-outs and floods of output all come
//!    back as a [`ToolResult`].
//!
//! # Features
//!
//! Only `pin-inventory` is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | `cli::run`, a command line for any registry. It includes `contract` and `recording`. |
//! | `contract` | `Registry::contract`, to find the changes that break callers |
//! | `inspect` | The `inspect` command of `cli`: a local web page to try the tools in |
//! | `mcp` | Both of the next two |
//! | `mcp-client` | `Registry::mount`, to use the tools of a Model Context Protocol server |
//! | `mcp-server` | `mcp::Server`, to serve a registry over that protocol. It brings no HTTP client and no TLS library. |
//! | `oauth` | `mcp::OAuth`, to let in the bearers of an issuer's access tokens |
//! | `pin-inventory` | Holds `inventory` below 0.3.26, whose macro makes Rust 1.95 warn in your crate. Turn it off if another dependency needs a later version. |
//! | `recording` | `recording`, to write calls to a file and replay them as a test |
//! | `sandbox` | `sandbox`, to run tools in a confined process or on another machine |
//! | `tool-search` | `Registry::search`, and `with_tool_search` for a model to find tools among very many |
//! | `tracing` | A span for each call, with OpenTelemetry's GenAI attribute names |

#![cfg_attr(docsrs, feature(doc_cfg))]
// Some of the core is there for the optional modules alone. A full build finds what is really unused.
#![cfg_attr(
    not(all(feature = "inspect", feature = "sandbox", feature = "tool-search")),
    allow(dead_code, unused_imports, unused_macros)
)]
#![warn(clippy::print_stderr)]

// docs/architecture.md has the order in which these may use each other.
mod arguments;
mod ask;
mod call;
#[cfg(feature = "cli")]
pub mod cli;
mod context;
#[cfg(feature = "contract")]
pub mod contract;
#[cfg(feature = "inspect")]
mod inspect;
mod json;
mod limits;
#[cfg(any(feature = "mcp-client", feature = "mcp-server"))]
pub mod mcp;
mod platform;
pub mod policy;
pub mod provider;
#[cfg(feature = "recording")]
pub mod recording;
mod registry;
mod result;
#[cfg(feature = "sandbox")]
pub mod sandbox;
mod schema;
#[cfg(test)]
mod strategies;
mod text;
mod tool;
mod validator;

#[doc(hidden)]
#[path = "private/mod.rs"]
pub mod __private;

pub use arguments::{Arguments, Patch};
pub use context::{
    AgentState, Answer, AskError, AskErrorKind, FromContext, Progress, Question, Session, State,
    TaintRecord, ToolContext,
};
pub use limits::Limits;
pub use provider::{Conversation, Provider, ToolCall, process_tool_invocations};
#[cfg(feature = "tool-search")]
pub use registry::Ranker;
pub use registry::{
    NameClash, Registry, execute_tool, execute_tool_with_validation, get_tool_by_name,
    get_tool_names, needs_agent_state, register_tool, set_global_registry,
};
pub use result::{
    Block, ErrorKind, Fault, Image, Output, PendingCall, Repair, RepairKind, Structured, ToolError,
    ToolResult,
};
pub use schema::SchemaError;
pub use tool::{Filter, Tool, Toolset};
pub use toolwright_macros::{tool, tools};
