//! Serving one client over a pair of byte streams.

use std::sync::Arc;

use rmcp::model::ServerJsonRpcMessage;
use rmcp::service::ServerInitializeError;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use super::handler::{CancelOnDrop, Handler, Run};
use super::request::Split;
use crate::mcp::lines::{Action, Envelope, LineHandler, Lines};
use crate::mcp::{Error, ErrorKind};

impl Server {
    /// Serves one client in stdio's framing over any pair of streams, such as the halves of a Unix
    /// socket, until `input` ends. Calls that are still running then get 5 seconds to finish.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        let run = Run::new(self)?;
        let _ending = CancelOnDrop(run.clone());
        let (lines, writer) = Lines::new(input, output, Requests(run.clone()));
        let broken = |error: &dyn std::error::Error| {
            Error::new(ErrorKind::Protocol, error).within("the MCP connection failed")
        };
        let served = match rmcp::serve_server(Handler::new(run), lines).await {
            Ok(service) => service.waiting().await.map(drop).map_err(|e| broken(&e)),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(broken(&error)),
        };
        writer.finish().await;
        served
    }
}

/// Answers every faulty line, with the request's id where that can be found.
struct Requests(Arc<Run>);

impl LineHandler<RoleServer> for Requests {
    fn max_line_bytes(&self) -> usize {
        self.0.server.max_request_bytes()
    }

    fn on_line(&mut self, line: &[u8]) -> Action<RoleServer> {
        if line.is_empty() {
            return Action::Ignore;
        }
        match Split::new(line, |_, _| "{}".into()).and_then(Split::parse) {
            Ok(message) => Action::Deliver(message),
            Err(error) => refuse(line, error),
        }
    }

    fn on_long_line(&mut self, start: &[u8]) -> Action<RoleServer> {
        let limit = self.max_line_bytes();
        let message = format!("the request is larger than the limit of {limit} bytes");
        refuse(start, ErrorData::invalid_request(message, None))
    }

    fn on_end(&mut self) {
        self.0.closing.cancel();
    }
}

fn refuse(line: &[u8], error: ErrorData) -> Action<RoleServer> {
    let envelope = Envelope::of(line);
    // Two peers that answer each other's errors would never stop.
    if envelope.is_response {
        return Action::Ignore;
    }
    Action::Reply(ServerJsonRpcMessage::error(error, envelope.id))
}
