//! Serving a registry.

mod call;
mod catalogue;
mod endpoint;
mod handler;
mod http;
mod request;
mod stdio;
mod streams;

pub(crate) use catalogue::content_of;
pub use endpoint::Endpoint;
pub(crate) use handler::Dispatch;
pub use http::Listener;

use std::fmt;
use std::sync::Arc;

use rmcp::model::Implementation;
use tokio::sync::watch;

use super::{Error, ErrorKind, MIB};
use crate::{Registry, ToolContext};
use catalogue::Catalogue;

/// Serves a registry's tools to MCP clients. Clones share the registry.
///
/// ```no_run
/// use toolwright::mcp::{Endpoint, Server};
/// use toolwright::{Registry, ToolContext};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let server = Server::new(Registry::discover()?)
///     .with_identity("shop", "1.4.0")
///     .with_context(ToolContext::new().with_config("currency", "EUR"));
/// server.bind(Endpoint::loopback(8080)).await?.serve().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Server {
    catalogue: watch::Sender<Arc<Catalogue>>,
    context: ToolContext,
    identity: Implementation,
    instructions: Option<String>,
    /// Answers calls in place of the registry.
    dispatch: Option<Arc<dyn Dispatch>>,
}

impl Server {
    /// A server of these tools, with this registry's limits and policy.
    pub fn new(registry: Registry) -> Self {
        Self {
            catalogue: watch::Sender::new(Arc::new(Catalogue::new(registry))),
            context: ToolContext::new(),
            identity: super::identity(),
            instructions: None,
            dispatch: None,
        }
    }

    /// Sets the state and configuration that tools receive. Each call gets a child of `context`,
    /// so all clients share one taint record.
    #[must_use]
    pub fn with_context(self, context: ToolContext) -> Self {
        Self { context, ..self }
    }

    /// Sets the name and version that clients show. They start as this library's own.
    #[must_use]
    pub fn with_identity(self, name: impl Into<String>, version: impl Into<String>) -> Self {
        Self {
            identity: Implementation::new(name, version),
            ..self
        }
    }

    /// Sets advice on using the tools together, which clients may show to the model.
    #[must_use]
    pub fn with_instructions(self, instructions: impl Into<String>) -> Self {
        Self {
            instructions: Some(instructions.into()),
            ..self
        }
    }

    /// Serves `registry` from now on, and tells the clients that the list has changed. Calls in
    /// progress finish as they began. If a tool fails [`Tool::check`](crate::Tool::check), nothing
    /// changes.
    pub fn set_registry(&self, registry: Registry) -> Result<(), Error> {
        check(&registry)?;
        self.catalogue
            .send_replace(Arc::new(Catalogue::new(registry)));
        Ok(())
    }

    pub(crate) fn with_dispatch(self, dispatch: impl Dispatch + 'static) -> Self {
        let dispatch = Some(Arc::new(dispatch) as _);
        Self { dispatch, ..self }
    }

    fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.borrow().clone()
    }

    /// Well above the limit on arguments, so that the registry is the one to explain that limit.
    fn max_request_bytes(&self) -> usize {
        let arguments = self.catalogue.borrow().registry.limits().argument_bytes;
        arguments.saturating_mul(2).saturating_add(MIB)
    }
}

fn check(registry: &Registry) -> Result<(), Error> {
    registry
        .check_tools(crate::Tool::check_usable)
        .map_err(|error| Error::new(ErrorKind::Tools, error))
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.identity.name)
            .field("registry", &self.catalogue().registry)
            .finish_non_exhaustive()
    }
}
