//! The Model Context Protocol, in both directions: serve a registry, or mount a server's tools.
//!
//! A [`Server`] speaks stdio and Streamable HTTP, on every revision up to 2026-07-28. Its calls go
//! through [`Registry::call`](crate::Registry::call), with the registry's limits and policy.
//!
//! ```no_run
//! use toolwright::{Registry, mcp};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! mcp::Server::new(Registry::discover()?).serve_stdio().await?;
//! # Ok(()) }
//! ```
//!
//! [`Registry::mount`](crate::Registry::mount) adds the tools of a [`Remote`] server to a registry.

mod client;
mod content;
mod error;
mod lines;
mod server;

pub(crate) use client::Channel;
pub use client::{Mount, Remote, SkippedTool};
pub(crate) use content::{add_block, text_of};
pub use error::{Error, ErrorKind};
pub(crate) use server::{Dispatch, content_of};
pub use server::{Endpoint, Listener, Server};

/// Where the `serve` command finds its bearer token.
pub(crate) const TOKEN_VARIABLE: &str = "TOOLWRIGHT_MCP_TOKEN";

const MIB: usize = 1024 * 1024;

/// How this library introduces itself to a peer.
fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
