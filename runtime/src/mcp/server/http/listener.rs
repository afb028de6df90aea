//! An HTTP server of our own, for a program that has none.

use std::convert::Infallible;
use std::fmt;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::{Request, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Endpoint, Refusal, Response, Service};
use crate::mcp::{Error, ErrorKind, Server};

const PATH: &str = "/mcp";
/// Longer than load balancers keep an idle connection, so that they are the ones to close it.
const IDLE_CONNECTION: Duration = Duration::from_secs(120);
/// For a request's headers, and in each direction for what the budget does not count.
const BUFFER_BYTES: usize = 64 * 1024;
pub(super) const SHUTDOWN_WRITE_TIMEOUT: Duration = Duration::from_millis(500);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(50);

/// A [`Server`] that is bound to its address. Clients wait until it is served.
#[must_use = "nothing is answered until `serve` or `serve_until` is awaited"]
pub struct Listener {
    socket: TcpListener,
    endpoint: Endpoint,
    service: Service,
}

impl Server {
    /// Binds an address, to serve Streamable HTTP at `/mcp`.
    pub async fn bind(&self, mut endpoint: Endpoint) -> Result<Listener, Error> {
        self.catalogue().check()?;
        endpoint.check_against(self)?;
        let wanted = endpoint.address;
        let unbound = |error| {
            Error::new(ErrorKind::Connection, error)
                .within(format_args!("cannot listen on {wanted}"))
        };
        let socket = TcpListener::bind(wanted).await.map_err(unbound)?;
        endpoint.address = socket.local_addr().map_err(unbound)?;
        let mut service = self.clone().into_service();
        service.admission = Arc::new(endpoint.admission());
        Ok(Listener {
            socket,
            endpoint,
            service,
        })
    }
}

/// Ends the service when the future that serves it ends or is dropped.
struct EndOnDrop<'a>(&'a Service);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.site.end();
    }
}

impl Listener {
    /// The address that was bound, with its real port.
    pub fn local_addr(&self) -> SocketAddr {
        self.endpoint.address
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
        let Self {
            socket, service, ..
        } = self;
        let _ending = EndOnDrop(&service);
        let serve = |stream| serve_connection(service.clone(), stream);
        let mut connections = accept_until(socket, stop, serve).await;
        service.drain().await;
        // A session's stream of notifications never ends by itself.
        let all_closed = async { while connections.join_next().await.is_some() {} };
        let _ = timeout(SHUTDOWN_WRITE_TIMEOUT, all_closed).await;
    }
}

/// Serves each connection on a task of its own, and gives back those that are still open at `stop`.
pub(crate) async fn accept_until<F: Future<Output = ()> + Send + 'static>(
    socket: TcpListener,
    stop: impl Future<Output = ()>,
    serve: impl Fn(TcpStream) -> F,
) -> JoinSet<()> {
    let mut stop = pin!(stop);
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            () = &mut stop => return connections,
            Some(_) = connections.join_next() => {}
            accepted = socket.accept() => match accepted {
                Ok((stream, _)) => {
                    // Events are small, and must not wait for the acknowledgement of the one before.
                    let _ = stream.set_nodelay(true);
                    connections.spawn(serve(stream));
                }
                // Most likely no file descriptor is left, until some connection ends.
                Err(_) => sleep(AFTER_FAILED_ACCEPT).await,
            },
        }
    }
}

pub(crate) fn http_builder() -> http1::Builder {
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_CONNECTION)
        .max_buf_size(BUFFER_BYTES);
    builder
}

async fn serve_connection(service: Service, stream: TcpStream) {
    let routed =
        service_fn(|request| async { Ok::<_, Infallible>(route(&service, request).await) });
    let mut connection = pin!(http_builder().serve_connection(TokioIo::new(stream), routed));
    // A failed connection affects only its own client.
    let closing = &service.site.run.closing;
    if closing.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

async fn route(service: &Service, request: Request<Incoming>) -> Response {
    let path = request.uri().path();
    let is_served = path.trim_end_matches('/') == PATH;
    #[cfg(feature = "oauth")]
    let is_served = is_served
        || service
            .site
            .run
            .server
            .oauth
            .as_ref()
            .is_some_and(|oauth| oauth.is_metadata_path(path));
    if !is_served {
        return Refusal::new(StatusCode::NOT_FOUND, "MCP is served at /mcp.").into_response();
    }
    service.answer(request).await
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener")
            .field("endpoint", &self.endpoint)
            .finish_non_exhaustive()
    }
}
