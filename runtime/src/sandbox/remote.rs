//! A worker in a container or on another machine: both ends.

use super::Placement;
use super::worker::Worker;
use crate::Registry;
use crate::mcp::{self, Endpoint, ErrorKind, Listener};

/// A worker that was started elsewhere with [`bind`], or with `serve --http ADDR --worker`.
///
/// If the worker restarts, or loses its sessions because of another host's call, the next call from
/// each host that had used it fails and says so.
///
/// ```
/// use toolwright::Registry;
/// use toolwright::sandbox::Remote;
///
/// let worker = Remote::new("https://worker.example.com/mcp", "a-long-random-secret");
/// let registry = Registry::new().with_sandbox(worker);
/// ```
#[derive(Debug)]
#[must_use]
pub struct Remote(pub(super) mcp::Remote);

impl Remote {
    /// The worker at `url`, which ends in `/mcp`, and the bearer token that it wants.
    pub fn new(url: impl Into<String>, token: impl AsRef<str>) -> Self {
        Self(mcp::Remote::http(url).with_token(token))
    }
}

/// Binds an address, to be the [`Remote`] worker of hosts that have the endpoint's token.
///
/// It offers the tools that `registry` runs in a sandbox, and runs them there, so that this process
/// outlives their crashes. Hooks and approval are left to the host. Fails if the endpoint has no
/// token, or if no tool is sandboxed.
///
/// ```no_run
/// use toolwright::mcp::Endpoint;
/// use toolwright::{Registry, sandbox};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// sandbox::init(Registry::discover);
/// let tools = Registry::discover()?.with_sandbox(sandbox::Local::new("/workspace"));
/// let endpoint = Endpoint::with_token("0.0.0.0:8080".parse()?, std::env::var("TOKEN")?)?;
/// sandbox::bind(&tools, endpoint).await?.serve().await;
/// # Ok(()) }
/// ```
pub async fn bind(registry: &Registry, endpoint: Endpoint) -> Result<Listener, mcp::Error> {
    if !endpoint.has_token() {
        let rule = "a remote worker needs a bearer token, even on loopback";
        return Err(mcp::Error::new(ErrorKind::Settings, rule));
    }
    if registry
        .placements()
        .iter()
        .all(|(_, placement)| *placement == Placement::Host)
    {
        let rule = "a remote worker offers the tools that it runs in a sandbox, and there are \
                    none; give its registry one with `Registry::with_sandbox`";
        return Err(mcp::Error::new(ErrorKind::Settings, rule));
    }
    Worker::relaying(registry).bind(endpoint).await
}
