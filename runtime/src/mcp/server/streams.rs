//! Serving one client over a pair of byte streams.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::ServerJsonRpcMessage;
use rmcp::service::ServerInitializeError;
use rmcp::{ErrorData, RoleServer};
use tokio::io::{AsyncRead, AsyncWrite};

use super::Server;
use super::handler::Handler;
use super::request::{Split, over_budget};
use super::run::Run;
use super::users::Caller;
use crate::mcp::lines::{Action, Envelope, LineHandler, Lines};
use crate::mcp::{Error, ErrorKind};

const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

impl Server {
    /// Serves one client in stdio's framing over any pair of streams, such as the halves of a Unix
    /// socket, until `input` ends. Calls that are still running then get 5 seconds to finish.
    pub async fn serve_streams(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        self.serve_streams_until(input, output, std::future::pending())
            .await
    }

    pub(super) async fn serve_streams_until(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        self.catalogue().check()?;
        if self.has_users() {
            let rule = "`with_access` and `with_oauth` need HTTP, since a stream has no headers";
            return Err(Error::new(ErrorKind::Settings, rule));
        }
        let run = EndOnDrop(Run::new(self));
        let stop = async {
            stop.await;
            run.0.closing.cancel();
            std::future::pending().await
        };
        tokio::select! {
            served = serve(&run.0, input, output) => served,
            never = stop => never,
        }
    }
}

struct EndOnDrop(Arc<Run>);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.end();
    }
}

async fn serve(
    run: &Arc<Run>,
    input: impl AsyncRead + Send + Unpin + 'static,
    output: impl AsyncWrite + Send + Unpin + 'static,
) -> Result<(), Error> {
    let caller = run.users.anonymous();
    let requests = Requests {
        run: run.clone(),
        caller: caller.clone(),
    };
    let (lines, writer) = Lines::new(input, output, requests);
    let lines = lines.ending_at(run.closing.clone());
    let broken = |error: &dyn std::error::Error| {
        Error::new(ErrorKind::Protocol, error).within("the MCP connection failed")
    };
    let served = match rmcp::serve_server(Handler::new(run.clone(), caller), lines).await {
        Ok(service) => service.waiting().await.map(drop).map_err(|e| broken(&e)),
        Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
        Err(error) => Err(broken(&error)),
    };
    // A call that was waiting for an answer has been told that none will come, and may be undoing its work.
    run.calls.close();
    let _ = tokio::join!(
        writer.finish(),
        tokio::time::timeout(DRAIN_TIMEOUT, run.calls.wait())
    );
    served
}

/// Answers every faulty line, with the request's id where that can be found.
struct Requests {
    run: Arc<Run>,
    caller: Arc<Caller>,
}

impl LineHandler<RoleServer> for Requests {
    fn max_line_bytes(&self) -> usize {
        self.run.server.max_request_bytes()
    }

    fn on_line(&mut self, line: &[u8]) -> Action<RoleServer> {
        if line.is_empty() {
            return Action::Ignore;
        }
        // To stop reading would also hold up the cancellations and answers that could make room.
        let charge = match self
            .caller
            .user
            .budgets
            .request_bytes
            .try_charge(line.len())
        {
            Ok(charge) => charge,
            Err(budget) => {
                return refuse(line, ErrorData::internal_error(over_budget(budget), None));
            }
        };
        match Split::new(line, |_, _| "{}".into()).and_then(|split| split.parse(charge)) {
            Ok(message) => Action::Deliver(message),
            Err(error) => refuse(line, error),
        }
    }

    fn on_long_line(&mut self, start: &[u8]) -> Action<RoleServer> {
        let limit = self.max_line_bytes();
        let message = format!("the request is larger than the limit of {limit} bytes");
        refuse(start, ErrorData::invalid_request(message, None))
    }

    fn on_send(&self, bytes: usize) -> Option<Box<dyn Send>> {
        let charge = self.caller.user.budgets.reply_bytes.charge(bytes);
        (!charge.is_free()).then(|| Box::new(charge) as _)
    }

    fn on_end(&mut self) {
        self.run.closing.cancel();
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
