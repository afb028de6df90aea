//! Serving one client over a pair of byte streams.

use std::sync::Arc;

use rmcp::model::ServerJsonRpcMessage;
use rmcp::service::ServerInitializeError;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use super::handler::{CancelOnDrop, Handler, Run};
use crate::mcp::lines::{Envelope, Fault, Judge, Lines, Reaction};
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

impl Judge<RoleServer> for Requests {
    fn longest_line(&self) -> usize {
        self.0.server.longest_request()
    }

    fn react(&mut self, fault: Fault<'_>) -> Reaction<RoleServer> {
        let (line, error) = match fault {
            Fault::Unreadable { line: [], .. } => return Reaction::Ignore,
            Fault::TooLong { start, limit } => {
                let message = format!("the request is larger than the limit of {limit} bytes");
                (start, ErrorData::invalid_request(message, None))
            }
            Fault::Unreadable { line, reason } if reason.is_data() => {
                let message = "the line is not one JSON-RPC 2.0 message";
                (line, ErrorData::invalid_request(message, None))
            }
            Fault::Unreadable { line, reason } => {
                let message = format!("the line cannot be read as JSON: {reason}");
                (line, ErrorData::parse_error(message, None))
            }
        };
        match Envelope::of(line) {
            // Two peers that answer each other's errors would never stop.
            envelope if envelope.is_response => Reaction::Ignore,
            envelope => Reaction::Reply(ServerJsonRpcMessage::error(error, envelope.id)),
        }
    }

    fn saw_end(&mut self) {
        self.0.closing.cancel();
    }
}
