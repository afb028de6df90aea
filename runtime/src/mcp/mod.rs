//! The Model Context Protocol, in both directions: serve a registry, or mount a server's tools.
//!
//! With `mcp-server`, a `Server` speaks stdio and Streamable HTTP, on every revision up to 2026-07-28.
//! Its calls go through [`Registry::call`](crate::Registry::call), with the registry's limits and policy.
//!
//! ```no_run
//! use toolwright::{Registry, mcp};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! mcp::Server::new(Registry::discover()?).serve_stdio().await?;
//! # Ok(()) }
//! ```
//!
//! With `mcp-client`, `Registry::mount` adds the tools of a `Remote` server to a registry.

#[cfg(feature = "mcp-client")]
mod client;
mod content;
mod error;
mod lines;
mod outgoing;
#[cfg(feature = "mcp-server")]
mod server;

#[cfg(feature = "mcp-client")]
pub(crate) use client::Channel;
#[cfg(feature = "mcp-client")]
pub use client::{Mount, Remote, SkippedTool};
pub(crate) use content::{add_block, text_of};
pub use error::{Error, ErrorKind};
#[cfg(feature = "mcp-server")]
pub use server::{Access, Denied, Endpoint, Listener, ResponseBody, Server, ServerLimits, Service};
#[cfg(feature = "oauth")]
pub use server::{Claims, OAuth};
#[cfg(feature = "mcp-server")]
pub(crate) use server::{Dispatch, Unanswered, content_of};

/// Where the `serve` command finds its bearer token.
pub(crate) const TOKEN_VARIABLE: &str = "TOOLWRIGHT_MCP_TOKEN";
/// Where it finds its signing key.
pub(crate) const KEY_VARIABLE: &str = "TOOLWRIGHT_MCP_SIGNING_KEY";

/// Keys of a request's `_meta`, and HTTP headers.
const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";

const MIB: usize = 1024 * 1024;

/// How this library introduces itself to a peer.
fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
