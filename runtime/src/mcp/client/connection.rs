//! One connection to a server: the handshake, requests, and what it means when they fail.

use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ClientConfig, ClientRequest, ErrorCode, GetExtensions as _, GetMeta as _,
    ProtocolVersion, ServerPeerInfo, SubscriptionFilter,
};
use rmcp::service::{
    ClientInitializeError, ClientLifecycleMode, PeerRequestOptions, RunningService, Subscription,
    serve_client_with_lifecycle,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleClient, ServiceError};
use serde_json::{Map, Value};
use tokio::sync::watch;

use super::child::Process;
use super::http;
use super::tap::{Caller, Tap};
use crate::ToolContext;
use crate::mcp::outgoing::Outgoing;
use crate::mcp::{Error, ErrorKind, TRACEPARENT, TRACESTATE, identity};
use crate::text::shorten;

const MAX_QUOTED_CHARS: usize = 2000;

pub(super) struct Connection {
    service: RunningService<RoleClient, ClientConfig>,
    list_changes: watch::Receiver<()>,
    pub(super) process: Option<Process>,
}

/// Which handshake to use.
#[derive(Clone, Copy)]
pub(super) enum Handshake {
    /// `Discover`, and then `Initialize` if that is refused or 10 seconds pass.
    Either,
    Discover,
    Initialize,
}

pub(super) struct FailedHandshake {
    pub(super) error: Error,
    /// What a new process of the same server may accept.
    pub(super) alternative: Option<Handshake>,
}

impl Connection {
    pub(super) async fn open(
        transport: impl Transport<RoleClient> + 'static,
        process: Option<Process>,
        handshake: Handshake,
    ) -> Result<Self, FailedHandshake> {
        let preferred_versions = vec![ProtocolVersion::V_2026_07_28];
        let older = ProtocolVersion::LATEST_WITH_INITIALIZE;
        let config = ClientConfig::new(ClientCapabilities::default(), identity())
            .with_protocol_version(older.clone());
        let lifecycle = match handshake {
            Handshake::Initialize => ClientLifecycleMode::Initialize,
            Handshake::Discover => ClientLifecycleMode::Discover { preferred_versions },
            Handshake::Either => ClientLifecycleMode::Auto {
                preferred_versions,
                legacy_version: Some(older),
            },
        };
        let (tap, list_changes) = Tap::new(transport);
        match serve_client_with_lifecycle(config, tap, lifecycle).await {
            Ok(service) => Ok(Self {
                service,
                list_changes,
                process,
            }),
            Err(error) => {
                // A server that is slow to start reads both handshakes, and uses the revision of
                // the first.
                let was_slow = matches!(&error, ClientInitializeError::JsonRpcError(error)
                    if error.code == ErrorCode::UNSUPPORTED_PROTOCOL_VERSION);
                let error = with_cause(failed_handshake(error), process.as_ref()).await;
                let alternative = match error.kind() {
                    // Some older servers exit when the first request is not `initialize`.
                    ErrorKind::Connection => Some(Handshake::Initialize),
                    _ => was_slow.then_some(Handshake::Discover),
                };
                Err(FailedHandshake { error, alternative })
            }
        }
    }

    pub(super) fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
            && !self.process.as_ref().is_some_and(Process::has_ended)
    }

    pub(super) fn server_info(&self) -> Option<Arc<ServerPeerInfo>> {
        self.service.peer_info()
    }

    /// A request on behalf of a call, whose context receives the progress reports.
    pub(super) async fn call(
        &self,
        request: impl Into<ClientRequest>,
        mut meta: Map<String, Value>,
        ctx: ToolContext,
    ) -> Result<Value, Error> {
        for (key, value) in [
            (TRACEPARENT, ctx.traceparent()),
            (TRACESTATE, ctx.tracestate()),
        ] {
            meta.extend(value.map(|value| (key.to_owned(), value.into())));
        }
        let ctx = Arc::new(ctx);
        let mut request: ClientRequest = request.into();
        request
            .extensions_mut()
            .insert(Caller(Arc::downgrade(&ctx)));
        request.get_meta_mut().extend(meta.into());
        self.request(request).await
    }

    /// The result as plain JSON, so that one odd tool or block does not spoil the rest. Dropping
    /// the future cancels the request.
    pub(super) async fn request(&self, request: ClientRequest) -> Result<Value, Error> {
        let answer = async {
            let options = PeerRequestOptions::no_options();
            let handle = self.service.send_cancellable_request(request, options);
            Outgoing::new(handle.await?).response().await
        };
        match answer.await {
            Ok(result) => {
                serde_json::to_value(result).map_err(|error| Error::new(ErrorKind::Protocol, error))
            }
            Err(error) => Err(self.explain(error).await),
        }
    }

    pub(super) async fn watch_list(&self) -> Result<ListWatch<'_>, Error> {
        let needs_subscription = self.server_info().is_some_and(|info| {
            let tools = info.capabilities.tools.as_ref();
            !info.protocol_version.has_initialize()
                && tools.is_some_and(|tools| tools.list_changed == Some(true))
        });
        let mut watch = ListWatch {
            connection: self,
            changes: self.list_changes.clone(),
            subscription: None,
        };
        if needs_subscription {
            let filter = SubscriptionFilter::builder().tools_list_changed().build();
            match self.service.listen(filter).await {
                Ok(subscription) => watch.subscription = Some(subscription),
                Err(error) => return Err(self.explain(error).await),
            }
        }
        watch.changes.mark_unchanged();
        Ok(watch)
    }

    async fn explain(&self, error: ServiceError) -> Error {
        let error = match error {
            ServiceError::McpError(error) => refusal(&error),
            ServiceError::TransportSend(failure) => http::explain(&*failure.error),
            ServiceError::TransportClosed => closed(),
            other => Error::new(ErrorKind::Protocol, other),
        };
        with_cause(error, self.process.as_ref()).await
    }
}

/// The server's announcements that its tools have changed.
pub(super) struct ListWatch<'a> {
    connection: &'a Connection,
    changes: watch::Receiver<()>,
    /// The [`Tap`] consumes the notifications, so this only waits for the stream to end.
    subscription: Option<Subscription>,
}

impl ListWatch<'_> {
    pub(super) async fn next(&mut self) -> Result<(), Error> {
        let ended = async {
            match &mut self.subscription {
                Some(subscription) => while let Ok(Some(_)) = subscription.next().await {},
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            changed = self.changes.changed() => if changed.is_ok() { return Ok(()) },
            () = ended => {}
        }
        Err(self.connection.explain(ServiceError::TransportClosed).await)
    }
}

pub(super) fn closed() -> Error {
    Error::new(ErrorKind::Connection, "it closed the connection")
}

/// For a child process, prefer its own reason, such as the exit status.
async fn with_cause(error: Error, process: Option<&Process>) -> Error {
    match process {
        Some(process) if error.kind() == ErrorKind::Connection => process.cause_of_end().await,
        _ => error,
    }
}

fn refusal(error: &ErrorData) -> Error {
    let code = error.code.0;
    let message = shorten(&error.message, MAX_QUOTED_CHARS);
    let mut refused = Error::new(
        ErrorKind::Protocol,
        format_args!("it answered with error {code}: {message}"),
    );
    refused.refusal = Some(Box::new(error.clone()));
    refused
}

fn failed_handshake(error: ClientInitializeError) -> Error {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => failed_handshake(*fallback),
        ClientInitializeError::ConnectionClosed(_) => closed(),
        ClientInitializeError::TransportError { error, .. } => http::explain(&*error.error),
        ClientInitializeError::JsonRpcError(error) => refusal(&error),
        other => Error::new(
            ErrorKind::Protocol,
            shorten(&other.to_string(), MAX_QUOTED_CHARS),
        )
        .within("the handshake failed"),
    }
}
