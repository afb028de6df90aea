//! The Model Context Protocol, in both directions: serve tools, resources and prompts, or mount a server's.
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
mod primitives;
#[cfg(feature = "mcp-server")]
mod server;

#[cfg(feature = "mcp-client")]
pub(crate) use client::Channel;
#[cfg(feature = "mcp-client")]
pub use client::{Mount, Remote, SkippedTool};
pub(crate) use content::{add_block, text_of};
pub use error::{Error, ErrorKind};
#[cfg(feature = "mcp-server")]
pub use primitives::{Completion, Contents, Instance, Message, Prompt, Resource};
#[cfg(feature = "mcp-server")]
#[doc(hidden)]
pub use primitives::{PromptRegistration, ResourceRegistration};
#[cfg(feature = "mcp-server")]
pub(crate) use primitives::{Rejection, UNKNOWN_BYTES};
#[cfg(feature = "mcp-server")]
pub use server::{
    Access, Denied, Endpoint, Listener, Notifier, ResponseBody, Server, ServerLimits, Service,
};
#[cfg(feature = "mcp-server")]
pub(crate) use server::{Admission, Dispatch, Unanswered, accept_until, content_of, http_builder};
#[cfg(feature = "oauth")]
pub use server::{Claims, OAuth};

/// ```
/// use toolwright::mcp::prompt;
///
/// /// Review a piece of code.
/// #[prompt]
/// fn review(code: &str, #[arg(default = false)] strict: bool) -> String {
///     let manner = if strict { "strictly" } else { "kindly" };
///     format!("Review this {manner}:\n{code}")
/// }
/// ```
///
#[cfg(feature = "mcp-server")]
pub use toolwright_macros::prompt;
/// ```
/// use toolwright::mcp::resource;
///
/// /// The capital of a country.
/// #[resource("atlas://countries/{code}/capital")]
/// fn capital(#[arg(max_len = 2)] code: &str) -> Option<&'static str> {
///     (code == "PT").then_some("Lisbon")
/// }
/// ```
///
#[cfg(feature = "mcp-server")]
pub use toolwright_macros::resource;

/// Where the `serve` command finds its bearer token.
pub(crate) const TOKEN_VARIABLE: &str = "TOOLWRIGHT_MCP_TOKEN";
/// Where it finds its signing key.
pub(crate) const KEY_VARIABLE: &str = "TOOLWRIGHT_MCP_SIGNING_KEY";

/// Keys of a request's `_meta`, and HTTP headers.
const TRACEPARENT: &str = "traceparent";
const TRACESTATE: &str = "tracestate";

const MIB: usize = 1024 * 1024;

/// A mounted server's URI as a gateway shows it: the prefix is its first segment.
fn prefixed_uri(prefix: &str, uri: &str) -> String {
    match split_scheme(uri) {
        (scheme, rest) if !prefix.is_empty() => format!("{scheme}{prefix}/{rest}"),
        _ => uri.to_owned(),
    }
}

/// The scheme with its `:` or `://`, and the rest.
fn split_scheme(uri: &str) -> (&str, &str) {
    let colon = uri.find(':').map_or(0, |at| at + 1);
    uri.split_at(colon + if uri[colon..].starts_with("//") { 2 } else { 0 })
}

/// How this library introduces itself to a peer.
fn identity() -> rmcp::model::Implementation {
    rmcp::model::Implementation::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
}
