//! Streamable HTTP as a tower service, with the checks that come before the protocol.

mod admission;
mod endpoint;
mod identify;
mod listener;
mod post;
mod response;

pub(crate) use admission::Admission;
#[cfg(feature = "oauth")]
pub(super) use admission::bearer_token;
pub use endpoint::Endpoint;
pub use listener::Listener;
pub(crate) use listener::{accept_until, http_builder};
pub use response::ResponseBody;
pub(super) use response::{Refusal, Response, whole};

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, Request, StatusCode};
use http_body_util::Full;
use hyper::body::Body;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use super::handler::Handler;
use super::request::UNREAD_REPLIES;
use super::run::Run;
use super::users::Caller;
use crate::Session;
use crate::mcp::Error;
use crate::platform::print_error;
use post::Post;

const SHUTDOWN_CALL_TIMEOUT: Duration = Duration::from_secs(10);

/// A [`Server`] as a tower service, which speaks Streamable HTTP at whatever path it is mounted.
/// Clones share everything, and dropping the last one cancels the calls in progress.
///
/// It has no TLS, and leaves the limits on connections and headers to your HTTP server.
#[derive(Clone)]
pub struct Service {
    site: Arc<Site>,
    admission: Arc<Admission>,
}

struct Site {
    run: Arc<Run>,
    config: StreamableHttpServerConfig,
    _session: Option<Arc<Session>>,
}

impl Site {
    fn end(&self) {
        self.run.end();
        self.config.cancellation_token.cancel();
    }
}

impl Drop for Site {
    fn drop(&mut self) {
        self.end();
    }
}

impl Server {
    /// Makes this a service for your own HTTP server, such as an axum `Router`.
    ///
    /// If it fails [`check`](Self::check), the reason goes to standard error, and every request gets
    /// status 500.
    pub fn into_service(self) -> Service {
        if let Err(error) = self.catalogue().check() {
            print_error!("toolwright: the MCP service cannot serve its tools: {error}");
        }
        // The body has been read and limited, and `Host` checked, before rmcp gets a request.
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX)
            .with_json_response(true);
        Service {
            site: Arc::new(Site {
                run: Run::new(&self),
                config,
                _session: self.session,
            }),
            admission: Arc::default(),
        }
    }
}

impl Service {
    /// Lets web pages from `origin`, such as `https://app.example.com`, call the server. Requests
    /// from any other page get 403.
    pub fn allow_origin(mut self, origin: &str) -> Result<Self, Error> {
        Arc::make_mut(&mut self.admission).allow_origin(origin)?;
        Ok(self)
    }

    /// Answers under this host name, such as `tools.example.com`, as well as on loopback. A server
    /// that [identifies its callers](Server::with_access) answers under any name.
    #[must_use]
    pub fn allow_host(mut self, host: &str) -> Self {
        Arc::make_mut(&mut self.admission)
            .hosts
            .push(host.to_ascii_lowercase());
        self
    }

    /// Refuses new calls, gives those in progress 10 seconds to finish, and then ends them and every
    /// stream. A graceful shutdown of your HTTP server needs this, since some streams never end by themselves.
    pub async fn shut_down(&self) {
        self.drain().await;
        // The last replies are still on their way to their connections.
        tokio::time::sleep(listener::SHUTDOWN_WRITE_TIMEOUT).await;
        self.site.end();
    }

    async fn drain(&self) {
        let run = &self.site.run;
        run.closing.cancel();
        run.calls.close();
        let _ = tokio::time::timeout(SHUTDOWN_CALL_TIMEOUT, run.calls.wait()).await;
        run.end();
    }

    async fn answer(&self, request: Request<impl Body>) -> Response {
        let (request, body) = request.into_parts();
        let origin = request.headers.get(header::ORIGIN).cloned();
        let answer = match &origin {
            Some(origin) if !self.admission.admits_origin(origin, &request) => {
                return Refusal::new(StatusCode::FORBIDDEN, "This Origin is not allowed.")
                    .into_response();
            }
            Some(_) if request.method == Method::OPTIONS => Ok(preflight(&request)),
            _ => self.admit(request, body).await,
        };
        let mut response = answer.unwrap_or_else(Refusal::into_response);
        if let Some(origin) = origin {
            let exposed = HeaderValue::from_static("mcp-session-id, www-authenticate");
            response.headers_mut().extend([
                (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
                (header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed),
                (header::VARY, HeaderValue::from_static("origin")),
            ]);
        }
        response
    }

    async fn admit(&self, mut request: Parts, body: impl Body) -> Result<Response, Refusal> {
        let run = &self.site.run;
        #[cfg(feature = "oauth")]
        if let Some(oauth) = &run.server.oauth
            && oauth.is_metadata_path(request.uri.path())
        {
            return Ok(oauth.metadata());
        }
        self.check_host_and_token(&request)?;
        let caller = identify::identify(&mut request, run).await?;
        if run.server.catalogue().check().is_err() {
            return Err(Refusal::new(
                StatusCode::INTERNAL_SERVER_ERROR,
                "The definition of a tool, a resource or a prompt is faulty.",
            ));
        }

        let mut message = Vec::new();
        if request.method == Method::POST {
            let post = Post::read(body, &caller, run).await?;
            #[cfg(feature = "oauth")]
            if let Some(oauth) = &run.server.oauth {
                let wanted = post.wanted(&run.server.catalogue(), &caller);
                oauth.check_scopes(wanted.as_ref(), &request)?;
            }
            let unavailable = |why| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, why);
            if post.tool.is_some() && run.closing.is_cancelled() {
                return Err(unavailable("The server is stopping."));
            }
            // An error may quote any part of the message but a call's arguments.
            let room = caller
                .user
                .budgets
                .reply_bytes
                .reserve(post.rest.len(), run.server.limits.transfer_time);
            drop(room.await.ok_or_else(|| unavailable(UNREAD_REPLIES))?);
            request.extensions.insert(post.payload);
            message = post.rest;
        }
        Ok(self.pass_to_protocol(request, message, caller).await)
    }

    fn check_host_and_token(&self, request: &Parts) -> Result<(), Refusal> {
        if !self.admission.admits_bearer(&request.headers) {
            let refusal = Refusal::new(
                StatusCode::UNAUTHORIZED,
                "The bearer token is missing or wrong.",
            );
            return Err(refusal.with_header(header::WWW_AUTHENTICATE, "Bearer"));
        }
        let has_credentials = self.admission.token.is_some() || self.site.run.server.has_users();
        if !has_credentials && !self.admission.admits_host(request) {
            return Err(Refusal::new(
                StatusCode::FORBIDDEN,
                "This Host is not allowed.",
            ));
        }
        Ok(())
    }

    async fn pass_to_protocol(
        &self,
        mut request: Parts,
        message: Vec<u8>,
        caller: Arc<Caller>,
    ) -> Response {
        request.headers.remove(header::AUTHORIZATION);
        request.headers.remove(header::COOKIE);
        request.extensions.insert(caller.clone());
        let request = Request::from_parts(request, Full::new(Bytes::from(message)));

        // One for each request, so that rmcp sees this user's sessions and tools alone.
        let run = self.site.run.clone();
        let own = caller.clone();
        let handler = move || Ok(Handler::new(run.clone(), own.clone()));
        let sessions = caller.user.mcp_sessions.clone();
        let protocol = StreamableHttpService::new(handler, sessions, self.site.config.clone());
        let ends_session = request.method() == Method::DELETE;
        let mut response = protocol.handle(request).await;
        // The official Python client reports rmcp's 202 as a failure.
        if ends_session && response.status() == StatusCode::ACCEPTED {
            *response.status_mut() = StatusCode::NO_CONTENT;
        }
        response::metered(
            response,
            &caller.user.budgets.reply_bytes,
            self.site.run.server.limits.transfer_time,
            (self.site.clone(), caller.user.clone()),
        )
    }
}

impl<B> tower_service::Service<Request<B>> for Service
where
    B: Body<Data: Send, Error: Send> + Send + 'static,
{
    type Response = http::Response<ResponseBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let service = self.clone();
        Box::pin(async move { Ok(service.answer(request).await) })
    }
}

fn preflight(request: &Parts) -> Response {
    let mut response = whole(StatusCode::NO_CONTENT, "text/plain", "");
    let headers = response.headers_mut();
    let methods = HeaderValue::from_static("GET, POST, DELETE");
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    if let Some(asked) = request.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("server", &self.site.run.server)
            .finish_non_exhaustive()
    }
}
