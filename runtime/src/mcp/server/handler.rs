//! The answers to MCP's requests, whatever transport they came by.

use std::sync::{Arc, OnceLock};

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult,
    ErrorCode, InitializeRequestParams, InitializeResult, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use super::catalogue::{Catalogue, Era};
use super::request::RawArguments;
use super::{Server, call, check};
use crate::mcp::Error;
use crate::platform::BoxFuture;
use crate::{ErrorKind, Tool, ToolContext, ToolError};

const MAX_CALLS: usize = 10_000;
const MAX_SESSIONS: usize = 10_000;

/// Answers a server's calls, for a protocol that is built on MCP.
pub(crate) trait Dispatch: Send + Sync {
    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        meta: &'a JsonObject,
        ctx: ToolContext,
    ) -> BoxFuture<'a, Result<CallToolResult, ErrorData>>;

    /// Carries out a request that MCP does not define, and says whether it knew it.
    fn on_custom_request(&self, request: &CustomRequest) -> bool;
}

/// One run of a server: a pair of streams, or an HTTP listener with all its clients.
pub(super) struct Run {
    pub(super) server: Server,
    pub(super) calls: TaskTracker,
    /// Ends the subscriptions, which would otherwise hold up the end of the run.
    pub(super) closing: CancellationToken,
    sessions: Arc<Semaphore>,
}

impl Run {
    pub(super) fn new(server: &Server) -> Result<Arc<Self>, Error> {
        check(&server.catalogue().registry)?;
        Ok(Arc::new(Self {
            server: server.clone().with_context(server.context.child()),
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
            sessions: Arc::new(Semaphore::new(MAX_SESSIONS)),
        }))
    }
}

/// Cancels what is left of a run when the future that serves it ends or is dropped.
pub(super) struct CancelOnDrop(pub(super) Arc<Run>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.closing.cancel();
        self.0.server.context.cancel();
    }
}

/// Lives as long as a session, or on stateless HTTP as long as one request.
pub(super) struct Handler {
    run: Arc<Run>,
    /// Subscribed from the start, so that no change after the first listing is missed.
    changes: watch::Receiver<Arc<Catalogue>>,
    session: OnceLock<OwnedSemaphorePermit>,
    announcer: OnceLock<AbortOnDropHandle<()>>,
}

impl Handler {
    pub(super) fn new(run: Arc<Run>) -> Self {
        Self {
            changes: run.server.catalogue.subscribe(),
            run,
            session: OnceLock::new(),
            announcer: OnceLock::new(),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let tools = ServerCapabilities::builder().enable_tools();
        let mut info = ServerConfig::new(tools.enable_tool_list_changed().build())
            .with_server_info(self.run.server.identity.clone());
        info.instructions = self.run.server.instructions.clone();
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let permit = self.run.sessions.clone().try_acquire_owned().map_err(|_| {
            let message = format!("the server has {MAX_SESSIONS} sessions open; try again later");
            ErrorData::internal_error(message, None)
        })?;
        let _ = self.session.set(permit);
        context.peer.set_peer_info(request.clone());
        self.negotiate_initialize(&request)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let mut changes = self.changes.clone();
        let announce = async move {
            while changes.changed().await.is_ok() {
                // An HTTP client may open the stream for these later.
                let _ = context.peer.notify_tool_list_changed().await;
            }
        };
        self.announcer
            .get_or_init(|| AbortOnDropHandle::new(tokio::spawn(announce)));
    }

    fn accepted_subscription_filter(&self, _: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(SubscriptionFilter::builder().tools_list_changed().build())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.changes.clone();
        let wanted = subscription.accepted().tools_list_changed == Some(true);
        loop {
            tokio::select! {
                Ok(()) = changes.changed(), if wanted => {
                    let _ = subscription.sink().notify_tool_list_changed().await;
                }
                () = subscription.cancelled() => return Ok(()),
                () = self.run.closing.cancelled() => return Ok(()),
            }
        }
    }

    async fn list_tools(
        &self,
        page: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if page
            .and_then(|page| page.cursor)
            .is_some_and(|cursor| !cursor.is_empty())
        {
            let message = "unknown cursor: this server lists all its tools on one page";
            return Err(ErrorData::invalid_params(message, None));
        }
        let catalogue = self.run.server.catalogue();
        let tools = catalogue.listing(Era::of(context.protocol_version()));
        Ok(ListToolsResult::with_all_items(
            tools.values().cloned().collect(),
        ))
    }

    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        let catalogue = self.run.server.catalogue();
        catalogue.entry(name, Era::Stateless).cloned()
    }

    async fn on_custom_request(
        &self,
        request: CustomRequest,
        _: RequestContext<RoleServer>,
    ) -> Result<CustomResult, ErrorData> {
        let dispatch = self.run.server.dispatch.as_ref();
        if dispatch.is_some_and(|dispatch| dispatch.on_custom_request(&request)) {
            return Ok(CustomResult::new(serde_json::json!({})));
        }
        Err(ErrorData::new(
            ErrorCode::METHOD_NOT_FOUND,
            request.method,
            None,
        ))
    }

    async fn call_tool(
        &self,
        params: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Run { server, calls, .. } = &*self.run;
        let _in_progress = calls.token();
        let is_busy = calls.len() > MAX_CALLS;
        let Some(RawArguments(arguments)) = RawArguments::of(&request.extensions) else {
            return Err(ErrorData::invalid_params(
                "the call's params cannot be read",
                None,
            ));
        };
        let (name, request) = (&*params.name, &request);
        let answer = call::run(server.context.child(), request, |ctx| async move {
            if !is_busy && let Some(dispatch) = &server.dispatch {
                return dispatch.call(name, arguments, &request.meta, ctx).await;
            }
            let catalogue = server.catalogue();
            let registry = &catalogue.registry;
            let ctx = ctx.with_call_id(request.id.to_string());
            let result = if is_busy {
                let busy = format!("The server is busy with {MAX_CALLS} calls. Try again later.");
                let busy = ToolError::framework(ErrorKind::Refused, busy);
                let tool = registry.get(name);
                let name = tool.map_or(name, Tool::name);
                Box::pin(registry.pipeline.call(name, tool, Err(busy), &ctx)).await
            } else {
                registry.call(name, &**arguments, &ctx).await
            };
            catalogue.response(name, &result, Era::of(request.protocol_version()))
        });
        // rmcp does not answer a cancelled request.
        let cancelled = || Err(ErrorData::internal_error("the call was cancelled", None));
        answer.await.unwrap_or_else(cancelled).map(Into::into)
    }
}
