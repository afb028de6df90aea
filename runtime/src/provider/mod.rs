//! Tools in the wire formats of model providers, as plain data that fits any SDK or HTTP client.
//!
//! [`Registry::definitions`](crate::Registry::definitions) describes the tools, a
//! [`Conversation`] reads the model's replies, whole or streamed, and
//! [`process_tool_invocations`] runs the calls in them and appends the results.
//!
//! ```standalone_crate
//! use serde_json::json;
//! use toolwright::{Conversation, Provider, Registry, ToolContext, tool};
//!
//! /// Add two numbers.
//! #[tool(read_only)]
//! fn add(a: i32, b: i32) -> i64 {
//!     i64::from(a) + i64::from(b)
//! }
//!
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let registry = Registry::discover()?;
//! let mut conversation = Conversation::new(Provider::Anthropic);
//! conversation.push_user("What is 2 + 3?");
//! assert_eq!(conversation.request(&registry)?["tools"][0]["name"], "add");
//!
//! let reply = conversation.push_reply(&json!({
//!     "content": [{"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"a": 2, "b": 3}}],
//!     "stop_reason": "tool_use",
//! }))?;
//! let ctx = ToolContext::new();
//! registry.process_tool_invocations(reply.calls(), &mut conversation, &ctx).await;
//!
//! assert_eq!(
//!     conversation.messages()[2]["content"][0],
//!     json!({"type": "tool_result", "tool_use_id": "toolu_1", "content": "5"}),
//! );
//! # Ok(())
//! # }
//! ```

mod batch;
mod call;
mod conversation;
mod deferred;
mod definitions;
mod dialect;
mod format;
mod raw;
mod reply;
mod rules;
mod stream;

pub use batch::process_tool_invocations;
pub use call::ToolCall;
pub use conversation::Conversation;
pub use definitions::{DefinitionError, NonStrictTool};
pub use dialect::{Provider, UnknownProvider};
pub(crate) use format::{description, mcp};
pub use reply::{Reply, ReplyError, ReplyErrorKind};
pub use stream::ReplyStream;
