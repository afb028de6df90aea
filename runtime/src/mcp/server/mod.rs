//! Serving tools, resources and prompts.

mod access;
mod budget;
mod call;
mod catalogue;
mod changes;
mod handler;
mod http;
mod limits;
mod lists;
#[cfg(feature = "oauth")]
mod oauth;
mod offer;
mod primitive;
mod progress;
mod questions;
mod request;
mod run;
mod stdio;
mod streams;
mod subscriptions;
mod users;

pub(crate) use self::http::{Admission, accept_until, http_builder};
pub use self::http::{Endpoint, Listener, ResponseBody, Service};
pub use access::{Access, Denied};
pub(crate) use catalogue::content_of;
pub use changes::Notifier;
pub(crate) use handler::Dispatch;
pub use limits::ServerLimits;
#[cfg(feature = "oauth")]
pub use oauth::{Claims, OAuth};
pub(crate) use questions::Unanswered;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ::http::request::Parts;
use rmcp::model::Implementation;
use tokio::sync::watch;

use super::{Error, MIB};
use crate::{Filter, Registry, Session, ToolContext};
use catalogue::Catalogue;
use offer::Offer;
use questions::Signer;

/// Serves tools, resources and prompts to MCP clients. Clones share all three.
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
///
/// # Schemas
///
/// If a `from_schema` tool has `allOf`, `anyOf`, `oneOf`, `not` or `if` at its root, clients of
/// revision 2026-07-28 get that root, normalised. Older clients get one plain object, and get an
/// `outputSchema` only if it describes an object.
///
/// # Limits on one request
///
/// | What | Limit |
/// |---|---|
/// | Its size | Twice the registry's limit on arguments, plus 1 MiB |
/// | Its values, apart from a call's `arguments` object | 50,000 |
/// | Its id, method and progress token | 1,024 bytes each. A longer token gets no progress. |
/// | Progress that the client has not read | The newest 256 reports |
/// | Its headers, with [`bind`](Self::bind) | 64 KiB |
/// | An idle connection, with [`bind`](Self::bind) | 120 seconds |
#[derive(Clone)]
pub struct Server {
    catalogue: watch::Sender<Arc<Catalogue>>,
    /// Held while the catalogue is replaced, so that of two changes neither is lost.
    changing: Arc<Mutex<()>>,
    notifier: Notifier,
    list_cache_time: Duration,
    /// What a client must have declared, to use what passes the filter.
    client_needs: Vec<(Filter, String)>,
    context: ToolContext,
    identity: Implementation,
    instructions: Option<String>,
    limits: ServerLimits,
    access: Option<access::Identify>,
    #[cfg(feature = "oauth")]
    oauth: Option<Arc<OAuth>>,
    approves_from_client: bool,
    signer: Signer,
    /// The session of the calls that have no user. It ends with the last clone.
    session: Option<Arc<Session>>,
    /// Answers calls in place of the registry.
    dispatch: Option<Arc<dyn Dispatch>>,
}

impl Server {
    /// A server of these tools, with this registry's limits and policy. It has no resources and no
    /// prompts: see [`discover`](Self::discover).
    pub fn new(registry: Registry) -> Self {
        Self {
            catalogue: watch::Sender::new(Arc::new(Catalogue::new(Offer::of(registry)))),
            changing: Arc::default(),
            notifier: Notifier::new(),
            list_cache_time: Duration::ZERO,
            client_needs: Vec::new(),
            context: ToolContext::new(),
            identity: super::identity(),
            instructions: None,
            limits: ServerLimits::new(),
            access: None,
            #[cfg(feature = "oauth")]
            oauth: None,
            approves_from_client: false,
            signer: Signer::random(),
            session: Some(Arc::default()),
            dispatch: None,
        }
    }

    /// Sets the state and configuration that tools receive. Each call gets a child of `context`,
    /// so all clients share one taint record, unless [`with_access`](Self::with_access) tells them apart.
    #[must_use]
    pub fn with_context(self, context: ToolContext) -> Self {
        Self { context, ..self }
    }

    /// Serves many users over HTTP. `access` is given the head of each request, with the extensions
    /// that your middleware has added, and says whose it is and what it may use.
    ///
    /// Users share no taint record, cache entry, rate limit, [`Session`] or MCP session. A function
    /// that panics, or takes more than 30 seconds, has not let the request in.
    ///
    /// ```
    /// use toolwright::mcp::{Access, Denied, Server};
    /// use toolwright::{Filter, Registry};
    ///
    /// #[derive(Clone)]
    /// struct User {
    ///     id: String,
    ///     roles: Vec<String>,
    /// }
    ///
    /// let service = Server::new(Registry::new())
    ///     .with_access(|request| async move {
    ///         let user = request.extensions.get::<User>().cloned().ok_or_else(Denied::unauthorized)?;
    ///         Ok(Access::user(&user.id).with_filter(Filter::any_tag(&user.roles)).with_state(user))
    ///     })
    ///     .into_service();
    /// ```
    #[must_use]
    pub fn with_access<F, Fut>(mut self, access: F) -> Self
    where
        F: Fn(Parts) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Access, Denied>> + Send + 'static,
    {
        self.access = Some(Arc::new(move |request| Box::pin(access(request))));
        self
    }

    /// Asks the client's user before each call that needs approval. If the registry has an approver
    /// too, it is asked next, and both must agree.
    ///
    /// This guards users against their models. It does not guard you against a user, whose client
    /// can say yes to anything.
    #[must_use]
    pub fn with_approval_from_client(mut self) -> Self {
        self.approves_from_client = true;
        self
    }

    /// Sets the secret of at least 32 bytes that signs the state which a client carries from a
    /// question to its answer. Replicas need the same one. It starts as a random key.
    pub fn with_signing_key(mut self, key: impl AsRef<[u8]>) -> Result<Self, Error> {
        self.signer = Signer::new(key.as_ref())?;
        Ok(self)
    }

    /// Replaces the limits on what clients may hold and how long they may take.
    #[must_use]
    pub fn with_limits(self, limits: ServerLimits) -> Self {
        Self { limits, ..self }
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

    /// Lets a client keep a list for this long, for that user alone. It starts at zero.
    #[must_use]
    pub fn with_list_cache_time(mut self, time: Duration) -> Self {
        self.list_cache_time = time;
        self
    }

    /// Refuses to run what passes `filter` for a client that has not declared `capability`, such as
    /// `elicitation` or the extension `io.modelcontextprotocol/ui`. So a tool that will have to ask
    /// does not begin its work for a client that cannot answer.
    ///
    /// The client gets error -32021.
    #[must_use]
    pub fn with_required_client_capability(
        mut self,
        filter: Filter,
        capability: impl Into<String>,
    ) -> Self {
        self.client_needs.push((filter, capability.into()));
        self
    }

    /// The handle that tells this server's clients of changes to its resources.
    pub fn notifier(&self) -> Notifier {
        self.notifier.clone()
    }

    pub(crate) fn with_dispatch(self, dispatch: impl Dispatch + 'static) -> Self {
        let dispatch = Some(Arc::new(dispatch) as _);
        Self { dispatch, ..self }
    }

    fn has_oauth(&self) -> bool {
        #[cfg(feature = "oauth")]
        return self.oauth.is_some();
        #[cfg(not(feature = "oauth"))]
        false
    }

    fn has_users(&self) -> bool {
        self.access.is_some() || self.has_oauth()
    }

    fn catalogue(&self) -> Arc<Catalogue> {
        self.catalogue.borrow().clone()
    }

    /// Well above the limit on arguments, so that the registry is the one to explain that limit.
    pub(crate) fn max_request_bytes(&self) -> usize {
        let arguments = self.catalogue.borrow().registry.limits().argument_bytes;
        arguments.saturating_mul(2).saturating_add(MIB)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server")
            .field("name", &self.identity.name)
            .field("registry", &self.catalogue().registry)
            .finish_non_exhaustive()
    }
}
