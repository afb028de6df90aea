//! Streamable HTTP: accepting connections, and the checks that come before the protocol.

use std::convert::Infallible;
use std::fmt;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt as _, Full, LengthLimitError, Limited};
use hyper::body::{Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::model::ServerJsonRpcMessage;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::catalogue::Catalogue;
use super::handler::{CancelOnDrop, Handler, Run};
use super::request::Split;
use super::{Endpoint, Server};
use crate::mcp::lines::Envelope;
use crate::mcp::{Error, ErrorKind};
use crate::platform::{MAX_INLINE_BYTES, run_blocking};

const PATH: &str = "/mcp";
/// Longer than load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_CONNECTION: Duration = Duration::from_secs(120);
const IDLE_SESSION: Duration = Duration::from_secs(30 * 60);
/// How long a session keeps a finished answer, for a client that lost its stream.
const RESUMABLE: Duration = Duration::from_secs(10);
const SHUTDOWN_CALL_TIMEOUT: Duration = Duration::from_secs(10);
const SHUTDOWN_WRITE_TIMEOUT: Duration = Duration::from_millis(500);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

type Post = Request<Full<Bytes>>;
type Response = hyper::Response<BoxBody<Bytes, Infallible>>;

/// A [`Server`] that is bound to its address. Clients wait until it is served.
#[must_use = "nothing is answered until `serve` or `serve_until` is awaited"]
pub struct Listener {
    socket: TcpListener,
    site: Arc<Site>,
}

struct Site {
    endpoint: Endpoint,
    run: Arc<Run>,
    protocol: StreamableHttpService<Handler, LocalSessionManager>,
}

impl Server {
    /// Binds an address, to serve Streamable HTTP at `/mcp`.
    pub async fn bind(&self, mut endpoint: Endpoint) -> Result<Listener, Error> {
        let run = Run::new(self)?;
        let wanted = endpoint.address;
        let unbound = |error| {
            Error::new(ErrorKind::Connection, error)
                .within(format_args!("cannot listen on {wanted}"))
        };
        let socket = TcpListener::bind(wanted).await.map_err(unbound)?;
        endpoint.address = socket.local_addr().map_err(unbound)?;

        let mut config = StreamableHttpServerConfig::default()
            .with_allowed_hosts(endpoint.hosts())
            .with_json_response(true);
        // The body has been read and limited before rmcp gets it.
        config.max_request_body_bytes = usize::MAX;
        let mut sessions = LocalSessionManager::default();
        sessions.session_config.keep_alive = Some(IDLE_SESSION);
        sessions.session_config.completed_cache_ttl = RESUMABLE;
        let shared = run.clone();
        let handler = move || Ok(Handler::new(shared.clone()));
        let site = Arc::new(Site {
            endpoint,
            run,
            protocol: StreamableHttpService::new(handler, Arc::new(sessions), config),
        });
        Ok(Listener { socket, site })
    }
}

impl Listener {
    /// The address that was bound, with its real port.
    pub fn local_addr(&self) -> SocketAddr {
        self.site.endpoint.address
    }

    /// Such as `http://127.0.0.1:8080/mcp`.
    pub fn url(&self) -> String {
        format!("http://{}{PATH}", self.local_addr())
    }

    /// Serves for ever. Dropping the future closes every connection and cancels every call.
    pub async fn serve(self) {
        self.serve_until(std::future::pending()).await;
    }

    /// Serves until `stop` completes. Calls in progress then get 10 seconds to finish, and are
    /// cancelled after that.
    pub async fn serve_until(self, stop: impl Future<Output = ()>) {
        let Self { socket, site } = self;
        let _sessions = site.protocol.config.cancellation_token.drop_guard_ref();
        let ending = CancelOnDrop(site.run.clone());
        let (mut stop, mut connections) = (pin!(stop), JoinSet::new());
        loop {
            tokio::select! {
                () = &mut stop => break,
                Some(_) = connections.join_next() => {}
                accepted = socket.accept() => match accepted {
                    Ok((stream, _)) => drop(connections.spawn(site.clone().serve_connection(stream))),
                    // Most likely no file descriptor is left, until some connection ends.
                    Err(_) => sleep(AFTER_FAILED_ACCEPT).await,
                },
            }
        }
        drop(socket);
        site.run.closing.cancel();
        site.run.calls.close();
        let _ = timeout(SHUTDOWN_CALL_TIMEOUT, site.run.calls.wait()).await;
        drop(ending);
        // A session's stream of notifications never ends by itself.
        let all_closed = async { while connections.join_next().await.is_some() {} };
        let _ = timeout(SHUTDOWN_WRITE_TIMEOUT, all_closed).await;
    }
}

impl Site {
    async fn serve_connection(self: Arc<Self>, stream: TcpStream) {
        // Events are small, and must not wait for the acknowledgement of the one before.
        let _ = stream.set_nodelay(true);
        let service =
            service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(IDLE_CONNECTION)
                .serve_connection(TokioIo::new(stream), service)
        );
        // A connection that fails is its client's loss alone.
        let closing = &self.run.closing;
        if closing.run_until_cancelled(&mut connection).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        let Some(origin) = request.headers().get(header::ORIGIN).cloned() else {
            return self.admit(request).await;
        };
        if !self.endpoint.admits_origin(&origin) {
            return plain(StatusCode::FORBIDDEN, "This Origin is not allowed.\n");
        }
        let mut response = match *request.method() {
            Method::OPTIONS => preflight(&request),
            _ => self.admit(request).await,
        };
        let exposed = HeaderValue::from_static("mcp-session-id, www-authenticate");
        response.headers_mut().extend([
            (header::ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed),
            (header::VARY, HeaderValue::from_static("origin")),
        ]);
        response
    }

    async fn admit(&self, request: Request<Incoming>) -> Response {
        if request.uri().path().trim_end_matches('/') != PATH {
            return plain(StatusCode::NOT_FOUND, "MCP is served at /mcp.\n");
        }
        if !self.endpoint.admits_bearer(request.headers()) {
            let text = "The bearer token is missing or wrong.\n";
            let mut response = plain(StatusCode::UNAUTHORIZED, text);
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
            return response;
        }
        if request.method() != Method::POST {
            return self.protocol.handle(request).await;
        }
        match self.read_post(request).await {
            Ok(request) => self.protocol.handle(request).await,
            Err(refusal) => *refusal,
        }
    }

    async fn read_post(&self, request: Request<Incoming>) -> Result<Post, Box<Response>> {
        let (parts, body) = request.into_parts();
        let limit = self.run.server.max_request_bytes();
        let body = Limited::new(body, limit).collect().await.map_err(|error| {
            if error.is::<LengthLimitError>() {
                let text = format!("The request is larger than the limit of {limit} bytes.\n");
                plain(StatusCode::PAYLOAD_TOO_LARGE, text)
            } else {
                plain(
                    StatusCode::BAD_REQUEST,
                    "The request's body cannot be read.\n",
                )
            }
        })?;
        let body = body.to_bytes();
        let catalogue = self.run.server.catalogue();
        if body.len() <= MAX_INLINE_BYTES {
            return split_post(parts, &body, &catalogue);
        }
        let split = run_blocking(move || split_post(parts, &body, &catalogue)).await;
        split.map_err(|reason| plain(StatusCode::INTERNAL_SERVER_ERROR, reason))?
    }
}

/// Moves a call's arguments from the body to the request's extensions.
fn split_post(mut parts: Parts, body: &[u8], catalogue: &Catalogue) -> Result<Post, Box<Response>> {
    let split = Split::new(body, |name, arguments| {
        catalogue.header_arguments(name, arguments)
    });
    let split = split.map_err(|error| {
        let message = ServerJsonRpcMessage::error(error, Envelope::of(body).id);
        let mut response = plain(
            StatusCode::BAD_REQUEST,
            serde_json::to_vec(&message).unwrap_or_default(),
        );
        let json = HeaderValue::from_static("application/json");
        response.headers_mut().insert(header::CONTENT_TYPE, json);
        response
    })?;
    if let Some(arguments) = split.arguments {
        parts.extensions.insert(arguments);
    }
    Ok(Request::from_parts(
        parts,
        Full::from(split.rest.into_owned()),
    ))
}

fn preflight(request: &Request<Incoming>) -> Response {
    let mut response = plain(StatusCode::NO_CONTENT, "");
    let headers = response.headers_mut();
    let methods = HeaderValue::from_static("GET, POST, DELETE");
    headers.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    if let Some(asked) = request
        .headers()
        .get(header::ACCESS_CONTROL_REQUEST_HEADERS)
    {
        headers.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
    }
    response
}

fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(text.into()).boxed());
    *response.status_mut() = status;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain"));
    response
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("endpoint", &self.site.endpoint)
            .finish_non_exhaustive()
    }
}
