//! The answers to MCP's requests, whatever transport they came by.

use std::sync::{Arc, OnceLock};

use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, CustomRequest, CustomResult,
    ErrorCode, InitializeRequestParams, InitializeResult, JsonObject, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::budget::Charge;
use super::call::{Call, hold_until_sent};
use super::catalogue::{Catalogue, Era};
use super::questions;
use super::request::{Payload, UNREAD_REPLIES, attached};
use super::run::Run;
use super::users::Caller;
use crate::ToolContext;
use crate::platform::BoxFuture;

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

/// Lives as long as an MCP session, or on stateless HTTP as long as one request.
pub(super) struct Handler {
    run: Arc<Run>,
    /// Of the first request. Later ones are the same user's, and over HTTP have their own access.
    caller: Arc<Caller>,
    /// Subscribed from the start, so that no change after the first listing is missed.
    changes: watch::Receiver<Arc<Catalogue>>,
    /// With the charge for the `initialize` request, whose content rmcp keeps.
    session: OnceLock<(Charge, Option<Payload>)>,
    announcer: OnceLock<AbortOnDropHandle<()>>,
}

impl Handler {
    pub(super) fn new(run: Arc<Run>, caller: Arc<Caller>) -> Self {
        Self {
            changes: run.server.catalogue.subscribe(),
            run,
            caller,
            session: OnceLock::new(),
            announcer: OnceLock::new(),
        }
    }

    fn caller<'a>(&'a self, request: &'a RequestContext<RoleServer>) -> &'a Arc<Caller> {
        attached(&request.extensions).unwrap_or(&self.caller)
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
        let counted = self
            .caller
            .user
            .budgets
            .sessions
            .try_charge(1)
            .map_err(|limit| {
                let message = format!("the server has {limit} sessions open; try again later");
                ErrorData::internal_error(message, None)
            })?;
        // Only the first is counted, and so only the first is kept.
        if self
            .session
            .set((counted, attached(&context.extensions).cloned()))
            .is_ok()
        {
            context.peer.set_peer_info(request.clone());
        }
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
        let caller = self.caller(&context);
        let visible = caller.visible(&catalogue.registry);
        let all = catalogue
            .listing(Era::of(context.protocol_version()))
            .iter();
        let listed: Vec<_> = all
            .filter(|(name, _)| visible.get(name).is_some())
            .collect();
        let bytes = listed.iter().map(|(_, (_, bytes))| bytes).sum();
        let wait = self.run.server.limits.transfer_time;
        let room = caller.user.budgets.reply_bytes.reserve(bytes, wait);
        let Some(Some(charge)) = context.ct.run_until_cancelled(room).await else {
            return Err(ErrorData::internal_error(UNREAD_REPLIES, None));
        };
        hold_until_sent(Some(charge), &context);
        let entries = listed.into_iter().map(|(_, (entry, _))| entry.clone());
        Ok(ListToolsResult::with_all_items(entries.collect()))
    }

    /// rmcp asks a new handler for this at each request, so the caller is that request's.
    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        let catalogue = self.run.server.catalogue();
        self.caller.visible(&catalogue.registry).get(name)?;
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
        let payload = attached::<Payload>(&request.extensions);
        let arguments = payload.and_then(|payload| payload.arguments.clone());
        let (Some(payload), Some(arguments)) = (payload, arguments) else {
            return Err(ErrorData::invalid_params(
                "the call's params cannot be read",
                None,
            ));
        };
        let call = Call {
            run: self.run.clone(),
            caller: self.caller(&request).clone(),
            catalogue: self.run.server.catalogue(),
            name: params.name.to_string(),
            arguments,
            era: Era::of(request.protocol_version()),
            _payload: payload.clone(),
        };
        questions::answer(call, params, &request).await
    }
}
