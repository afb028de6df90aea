//! The answers to MCP's requests, whatever transport they came by.

use std::sync::{Arc, Mutex, OnceLock};

use rmcp::model::{
    self, CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult,
    CompleteRequestParams, CompleteResult, CustomRequest, CustomResult, ErrorCode,
    GetPromptRequestParams, GetPromptResponse, InitializeRequestParams, InitializeResult,
    JsonObject, ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult,
    ListToolsResult, PaginatedRequestParams, ReadResourceRequestParams, ReadResourceResponse,
    ServerCapabilities, ServerConfig, ServerResult, SubscribeRequestParams, SubscriptionFilter,
    UnsubscribeRequestParams,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

use super::budget::Charge;
use super::call::{Call, hold_until_sent};
use super::catalogue::{Catalogue, Era};
use super::changes::Position;
use super::lists::{Listing, Page, milliseconds};
use super::primitive::Primitive;
use super::questions::{self, Round};
use super::request::{Payload, UNREAD_REPLIES, attached};
use super::run::Run;
use super::subscriptions::{MAX_SUBSCRIPTIONS, Subscriptions};
use super::users::Caller;
use crate::ToolContext;
use crate::platform::{BoxFuture, lock};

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
///
/// rmcp's task for any request is as large as the largest future here, and is copied several times.
/// So the large ones are boxed.
pub(super) struct Handler {
    run: Arc<Run>,
    client: Arc<Client>,
    /// From the start, so that no change after the first listing is missed.
    started_at: Position,
    /// For each `subscriptions/listen` that is accepted and has yet to start, the count of updates then.
    accepted_at: Mutex<Vec<u64>>,
    /// With the charge for the `initialize` request, whose content rmcp keeps.
    session: OnceLock<(Charge, Option<Payload>)>,
    announcer: OnceLock<AbortOnDropHandle<()>>,
}

/// What a session shares with the task that sends its notices.
struct Client {
    /// The caller of the latest request. The user is always the same, but over HTTP each request
    /// has its own access.
    caller: Mutex<Arc<Caller>>,
    subscriptions: Mutex<Subscriptions>,
}

impl Client {
    fn caller(&self) -> Arc<Caller> {
        lock(&self.caller).clone()
    }
}

/// rmcp's result for a page.
macro_rules! listed {
    ($handler:ident, $request:ident, $result:ident, $page:ident) => {{
        let Page { entries, next_cursor, bytes } = $page;
        $handler.make_room(bytes, &$request).await?;
        Ok($result {
            next_cursor,
            ttl_ms: Some(milliseconds($handler.run.server.list_cache_time)),
            // A shared cache must not give one user's list to another, or to somebody with no token.
            cache_scope: Some(CacheScope::Private),
            ..$result::with_all_items(entries)
        })
    }};
}

/// rmcp's response for a call that has a result of this kind, or a question.
macro_rules! responded {
    ($kind:ident, $answer:expr) => {
        match $answer {
            ServerResult::$kind(result) => Ok(result.into()),
            ServerResult::InputRequiredResult(question) => Ok(question.into()),
            _ => Err(ErrorData::internal_error(
                "the call has another kind of result",
                None,
            )),
        }
    };
}

impl Handler {
    pub(super) fn new(run: Arc<Run>, caller: Arc<Caller>) -> Self {
        Self {
            started_at: run.server.notifier.position(),
            accepted_at: Mutex::default(),
            run,
            client: Arc::new(Client {
                subscriptions: Mutex::new(Subscriptions::new(&caller)),
                caller: Mutex::new(caller),
            }),
            session: OnceLock::new(),
            announcer: OnceLock::new(),
        }
    }

    fn caller(&self, request: &RequestContext<RoleServer>) -> Arc<Caller> {
        let mut latest = lock(&self.client.caller);
        if let Some(own) = attached::<Arc<Caller>>(&request.extensions) {
            *latest = own.clone();
        }
        latest.clone()
    }

    fn listing(
        &self,
        cursor: Option<PaginatedRequestParams>,
        request: &RequestContext<RoleServer>,
    ) -> Result<Listing, ErrorData> {
        let server = &self.run.server;
        Listing::new(
            server.catalogue(),
            self.caller(request),
            &server.limits,
            cursor,
        )
    }

    /// Several may start in any order, so each starts where the earliest was accepted.
    fn start_of_listening(&self) -> Position {
        let mut from = self.started_at;
        let mut accepted_at = lock(&self.accepted_at);
        from.updates = accepted_at.first().copied().unwrap_or(from.updates);
        accepted_at.pop();
        from
    }

    /// Waits until the budget of replies has room for a page.
    async fn make_room(
        &self,
        bytes: usize,
        request: &RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let caller = self.caller(request);
        let wait = self.run.server.limits.transfer_time;
        let room = caller.user.budgets.reply_bytes.reserve(bytes, wait);
        let Some(Some(charge)) = request.ct.run_until_cancelled(room).await else {
            return Err(ErrorData::internal_error(UNREAD_REPLIES, None));
        };
        hold_until_sent(Some(charge), request);
        Ok(())
    }

    async fn call_primitive(
        &self,
        find: impl FnOnce(&Catalogue, &Caller) -> Result<(Primitive, Value), ErrorData>,
        round: Round,
        request: &RequestContext<RoleServer>,
    ) -> Result<ServerResult, ErrorData> {
        let catalogue = self.run.server.catalogue();
        let caller = self.caller(request);
        let (primitive, arguments) = find(&catalogue, &caller)?;
        let call = Call {
            run: self.run.clone(),
            caller,
            catalogue,
            name: primitive.label(),
            primitive: Some(primitive),
            arguments: arguments.to_string().into(),
            era: Era::of(request.protocol_version()),
            _payload: attached(&request.extensions).cloned(),
        };
        questions::answer(call, round, request).await
    }
}

/// Counts work that may run an author's function among the calls in progress, until the client cancels it.
async fn counted<T>(
    work: impl Future<Output = Result<T, ErrorData>>,
    caller: &Caller,
    request: &RequestContext<RoleServer>,
) -> Result<T, ErrorData> {
    let _counted = caller.user.budgets.calls.try_charge(1).map_err(|limit| {
        let busy = format!("The server is busy with {limit} calls. Try again later.");
        ErrorData::internal_error(busy, None)
    })?;
    let outcome = request.ct.run_until_cancelled(work).await;
    outcome.unwrap_or_else(|| Err(ErrorData::internal_error("the request was cancelled", None)))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut offered = ServerCapabilities::builder()
            .enable_tools()
            .enable_tool_list_changed()
            .enable_resources()
            .enable_resources_list_changed()
            .enable_resources_subscribe()
            .enable_prompts()
            .enable_prompts_list_changed()
            .enable_completions()
            .build();
        let catalogue = self.run.server.catalogue();
        if catalogue.resources.is_none() {
            offered.resources = None;
        }
        if catalogue.prompts.is_none() {
            offered.prompts = None;
        }
        if offered.resources.is_none() && offered.prompts.is_none() {
            offered.completions = None;
        }
        let mut info =
            ServerConfig::new(offered).with_server_info(self.run.server.identity.clone());
        info.instructions = self.run.server.instructions.clone();
        info
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let counted = self
            .client
            .caller()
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
        let run = self.run.clone();
        let client = self.client.clone();
        let mut feed = run.server.notifier.feed_from(self.started_at);
        let user_id = client.caller().ctx.user_id().map(str::to_owned);
        let announce = async move {
            while let Some(changes) = feed.next(user_id.as_deref()).await {
                let notices = lock(&client.subscriptions).notices(
                    changes,
                    &run.server.catalogue(),
                    &client.caller(),
                );
                for notice in notices {
                    // An HTTP client may open the stream for these later.
                    let _ = context.peer.send_notification(notice).await;
                }
            }
        };
        self.announcer
            .get_or_init(|| AbortOnDropHandle::new(tokio::spawn(announce)));
    }

    async fn subscribe(
        &self,
        params: SubscribeRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        let catalogue = self.run.server.catalogue();
        let caller = self.caller(&request);
        lock(&self.client.subscriptions).add(&params.uri, &catalogue, &caller)
    }

    async fn unsubscribe(
        &self,
        params: UnsubscribeRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.run.server.catalogue().resources()?;
        lock(&self.client.subscriptions).remove(&params.uri);
        Ok(())
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        let server = &self.run.server;
        let caller = self.client.caller();
        lock(&self.accepted_at).push(server.notifier.position().updates);
        let mut accepted = requested.clone();
        let mut trial = Subscriptions::new(&caller);
        let catalogue = server.catalogue();
        if let Some(uris) = &mut accepted.resource_subscriptions {
            // rmcp compares each that is accepted with each that was asked for.
            if uris.len() > MAX_SUBSCRIPTIONS {
                uris.clear();
            }
            uris.retain(|uri| trial.add(uri, &catalogue, &caller).is_ok());
        }
        Some(accepted)
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let server = &self.run.server;
        let caller = self.caller(subscription.request_context());
        let from = self.start_of_listening();
        let mut subscriptions = Subscriptions::new(&caller);
        for uri in subscription
            .accepted()
            .resource_subscriptions
            .iter()
            .flatten()
        {
            subscriptions.add(uri, &server.catalogue(), &caller)?;
        }
        let mut feed = server.notifier.feed_from(from);
        let announce = async {
            while let Some(changes) = feed.next(caller.ctx.user_id()).await {
                let notices = subscriptions.notices(changes, &server.catalogue(), &caller);
                for notice in notices {
                    // The sink refuses the kinds that the client has not asked for.
                    let _ = subscription.sink().send(notice).await;
                }
            }
        };
        tokio::select! {
            () = Box::pin(announce) => {}
            () = subscription.cancelled() => {}
            () = self.run.closing.cancelled() => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        cursor: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let era = Era::of(request.protocol_version());
        let page = self.listing(cursor, &request)?.tools(era);
        listed!(self, request, ListToolsResult, page)
    }

    async fn list_resources(
        &self,
        cursor: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        let listing = self.listing(cursor, &request)?;
        let caller = self.caller(&request);
        let page = counted(listing.resources(), &caller, &request).await?;
        listed!(self, request, ListResourcesResult, page)
    }

    async fn list_resource_templates(
        &self,
        cursor: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        let page = self.listing(cursor, &request)?.templates()?;
        listed!(self, request, ListResourceTemplatesResult, page)
    }

    async fn list_prompts(
        &self,
        cursor: Option<PaginatedRequestParams>,
        request: RequestContext<RoleServer>,
    ) -> Result<ListPromptsResult, ErrorData> {
        let page = self.listing(cursor, &request)?.prompts()?;
        listed!(self, request, ListPromptsResult, page)
    }

    async fn read_resource(
        &self,
        params: ReadResourceRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let round = Round {
            responses: params.input_responses,
            state: params.request_state,
        };
        let find = |all: &Catalogue, caller: &Caller| all.to_read(params.uri, &caller.permitted());
        responded!(
            ReadResourceResult,
            self.call_primitive(find, round, &request).await?
        )
    }

    async fn get_prompt(
        &self,
        params: GetPromptRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<GetPromptResponse, ErrorData> {
        let round = Round {
            responses: params.input_responses,
            state: params.request_state,
        };
        let sent = params.arguments.unwrap_or_default();
        let find = |all: &Catalogue, caller: &Caller| {
            all.to_render(&params.name, sent, &caller.permitted())
        };
        responded!(
            GetPromptResult,
            self.call_primitive(find, round, &request).await?
        )
    }

    async fn complete(
        &self,
        params: CompleteRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CompleteResult, ErrorData> {
        let catalogue = self.run.server.catalogue();
        let caller = self.caller(&request);
        let completion = Box::pin(catalogue.complete(params, &caller));
        counted(completion, &caller, &request).await
    }

    /// rmcp asks a new handler for this at each request, so the caller is that request's.
    fn get_tool(&self, name: &str) -> Option<model::Tool> {
        let catalogue = self.run.server.catalogue();
        self.client
            .caller()
            .visible(&catalogue.registry)
            .get(name)?;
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
        let mut call = Call {
            run: self.run.clone(),
            caller: self.caller(&request),
            primitive: None,
            catalogue: self.run.server.catalogue(),
            name: params.name.to_string(),
            arguments,
            era: Era::of(request.protocol_version()),
            _payload: Some(payload.clone()),
        };
        call.open_envelope();
        let round = Round {
            responses: params.input_responses,
            state: params.request_state,
        };
        responded!(
            CallToolResult,
            questions::answer(call, round, &request).await?
        )
    }
}
