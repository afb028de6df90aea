//! A local web page for a server's tools, resources and prompts. The page is in `page/`.
//!
//! Whoever can use it can run the tools. So it listens on loopback, every request needs the random
//! token, and a request under another host name or from another origin is refused.

mod calls;
mod describe;
mod dialects;
mod history;
mod http;
mod outcome;
mod routes;
mod summary;

use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

use crate::mcp::{Server, accept_until, http_builder};
use crate::{Session, ToolContext};
use calls::Calls;
use history::History;

/// How long cancelled calls get to clean up.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Inspector {
    socket: TcpListener,
    address: SocketAddr,
    site: Arc<Site>,
    /// Tools keep their shells and browsers for as long as the inspector runs.
    session: Session,
}

struct Site {
    server: Server,
    context: ToolContext,
    token: String,
    /// The command line that started it, less `inspect`.
    program: Vec<String>,
    calls: Calls,
    history: History,
}

impl Inspector {
    pub(crate) async fn bind(server: Server, port: u16, program: Vec<String>) -> io::Result<Self> {
        let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let mut token = [0; 24];
        getrandom::fill(&mut token).map_err(|error| io::Error::other(error.to_string()))?;
        let session = Session::new();
        let mut context = server.context().child();
        if context.session_id().is_none() {
            context = context.with_session(&session);
        }
        let history = History::default();
        Ok(Self {
            address: socket.local_addr()?,
            socket,
            site: Arc::new(Site {
                server: server.observed_by(history.clone()),
                context,
                token: URL_SAFE_NO_PAD.encode(token),
                program,
                calls: Calls::default(),
                history,
            }),
            session,
        })
    }

    pub(crate) fn url(&self) -> String {
        format!("http://{}/?token={}", self.address, self.site.token)
    }

    pub(crate) async fn serve_until(self, stop: impl Future<Output = ()>) {
        let serve = |stream| {
            let site = self.site.clone();
            async move {
                let answer = service_fn(|request| async {
                    Ok::<_, Infallible>(routes::answer(&site, request).await)
                });
                // A failed connection affects only its own client.
                let _ = http_builder()
                    .serve_connection(TokioIo::new(stream), answer)
                    .await;
            }
        };
        let _connections = accept_until(self.socket, stop, serve).await;
        self.site.context.cancel();
        let _ = tokio::time::timeout(SHUTDOWN_TIMEOUT, self.site.calls.all_ended()).await;
        drop(self.session);
    }
}
