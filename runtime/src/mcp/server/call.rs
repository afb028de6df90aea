//! One call of a tool, a resource or a prompt: its context, its share of the budgets, and its cancellation.

use std::error::Error as _;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use http::request::Parts;
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, ServerResult};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

use super::budget::Charge;
use super::catalogue::{Catalogue, Era};
use super::primitive::{self, Primitive};
use super::progress::Relay;
use super::request::{Payload, UNREAD_REPLIES};
use super::run::Run;
use super::users::Caller;
use crate::context::Asker;
use crate::mcp::lines::MAX_ID_BYTES;
use crate::mcp::{TRACEPARENT, TRACESTATE};
use crate::platform::{BoxFuture, unique_id};
use crate::registry::{SEARCH_TOOLS, passes};
use crate::{AskError, ErrorKind, Output, Tool, ToolContext, ToolError, ToolResult};

/// A call that takes longer, as one does that waits for a person, stops holding room for its reply.
const RESERVATION_TIME: Duration = Duration::from_secs(1);

/// A call as it came in.
pub(super) struct Call {
    pub(super) run: Arc<Run>,
    pub(super) caller: Arc<Caller>,
    pub(super) catalogue: Arc<Catalogue>,
    /// `None` for a tool. The caller may use it.
    pub(super) primitive: Option<Primitive>,
    /// The tool's name, or the label of the resource or prompt.
    pub(super) name: String,
    pub(super) arguments: Arc<str>,
    pub(super) era: Era,
    pub(super) _payload: Option<Payload>,
}

/// A finished call's reply, with its charge on the budget.
pub(super) struct Reply {
    pub(super) result: Result<ServerResult, ErrorData>,
    pub(super) charge: Option<Charge>,
    /// The call was refused, or failed, for what may have been a question that could not be asked.
    pub(super) lacks_an_answer: bool,
}

/// A call in progress. If this is dropped, the call is dropped and not left to end, so that the
/// pipeline knows that nobody gets its result.
pub(super) struct Running {
    work: BoxFuture<'static, Reply>,
    is_spawned: bool,
    relay: Option<Relay>,
    /// Declared after `work`, so that `work` is dropped first.
    ctx: CancelOnDrop,
}

/// `None` once the call has finished.
struct CancelOnDrop(Option<ToolContext>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if let Some(ctx) = &self.0 {
            ctx.cancel();
        }
    }
}

impl Call {
    /// The tool, if the caller may call it.
    pub(super) fn tool(&self) -> Option<Tool> {
        match &self.primitive {
            Some(primitive) => Some(primitive.function().clone()),
            None => self
                .caller
                .callable(&self.catalogue.registry)
                .get(&self.name)
                .cloned(),
        }
    }

    /// Becomes the call that `call_tool` names, so that all which depends on the tool follows that one.
    pub(super) fn open_envelope(&mut self) {
        if !self.catalogue.registry.has_tool_search() {
            return;
        }
        let callable = self.caller.callable(&self.catalogue.registry);
        if let Some((tool, arguments)) = callable.inner_call(&self.name, &self.arguments) {
            self.name = tool.name().to_owned();
            self.arguments = arguments.into();
        }
    }

    /// Fails if the client has not declared all that the server requires for this.
    pub(super) fn check_client(
        &self,
        request: &RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        for (filter, name) in &self.run.server.client_needs {
            if !self.tool().is_some_and(|tool| passes(filter, &tool)) {
                continue;
            }
            let declared = json!(request.client_capabilities());
            // The id of an extension always has a slash.
            let (given, needed) = if name.contains('/') {
                (
                    &declared["extensions"][name],
                    json!({"extensions": {name: {}}}),
                )
            } else {
                (&declared[name], json!({name: {}}))
            };
            if given.is_null() {
                let needed = serde_json::from_value(needed).unwrap_or_default();
                return Err(ErrorData::missing_required_client_capability(needed));
            }
        }
        Ok(())
    }

    fn response(&self, name: &str, result: &ToolResult) -> Result<ServerResult, ErrorData> {
        match &self.primitive {
            Some(primitive) => primitive.response(result, &self.catalogue),
            None => self
                .catalogue
                .response(name, result, self.era)
                .map(ServerResult::CallToolResult),
        }
    }

    pub(super) fn start(
        self: Arc<Self>,
        mut asker: Asker,
        request: &RequestContext<RoleServer>,
    ) -> Running {
        asker.approves = self.run.server.approves_from_client;
        let ctx = self.caller.ctx.child().asking(Some(asker));
        let mut ctx = continue_trace(ctx, request);
        let mut relay = None;
        if request
            .meta
            .get_progress_token()
            .is_some_and(|token| token.0.to_string().len() <= MAX_ID_BYTES)
        {
            let (own, watched) = Relay::new(ctx);
            (relay, ctx) = (Some(own), watched);
        }
        let mut meta = JsonObject::new();
        match self.run.server.dispatch {
            Some(_) => meta.clone_from(&request.meta),
            // A tool may use the id as a key, so one user must not be able to choose another's.
            None if self.run.server.has_users() => ctx = ctx.with_call_id(unique_id()),
            None => ctx = ctx.with_call_id(request.id.to_string()),
        }
        Running {
            work: Box::pin(self.answer(meta, ctx.clone())),
            is_spawned: false,
            relay,
            ctx: CancelOnDrop(Some(ctx)),
        }
    }

    async fn answer(self: Arc<Self>, meta: JsonObject, ctx: ToolContext) -> Reply {
        let _in_progress = self.run.calls.token();
        let budgets = &self.caller.user.budgets;
        let callable = match &*self.name {
            // A search also finds tools whose scopes the caller lacks, so that the client can
            // request those.
            SEARCH_TOOLS if self.catalogue.registry.has_tool_search() => {
                self.caller.visible(&self.catalogue.registry)
            }
            _ => self.caller.callable(&self.catalogue.registry),
        };
        let (registry, tool) = match &self.primitive {
            Some(primitive) => (&self.catalogue.uncut, Some(primitive.function())),
            None => (&callable, callable.get(&self.name)),
        };
        let name = tool.map_or(&*self.name, Tool::name);
        let response = |result: &ToolResult| self.response(name, result);

        let busy = async |with: String| {
            let busy = format!("The server is busy with {with}. Try again later.");
            let busy = ToolError::framework(ErrorKind::Refused, busy);
            Reply::from(response(
                &registry
                    .pipeline
                    .call(
                        name,
                        tool,
                        (&*self.arguments).into(),
                        Some(busy),
                        &ctx,
                        None,
                    )
                    .await,
            ))
        };
        let _counted = match budgets.calls.try_charge(1) {
            Ok(counted) => counted,
            Err(limit) => return Box::pin(busy(format!("{limit} calls"))).await,
        };
        if let Some(dispatch) = &self.run.server.dispatch {
            let result = dispatch.call(name, &self.arguments, &meta, ctx).await;
            return result.map(ServerResult::CallToolResult).into();
        }

        // While clients leave replies unread, calls wait here, so that they do not add to the
        // backlog.
        let expected = self.catalogue.last_reply_bytes(tool);
        let wait = self.run.server.limits.transfer_time;
        let Some(mut charge) = budgets.reply_bytes.reserve(expected, wait).await else {
            return Box::pin(busy("replies that have not been read".to_owned())).await;
        };
        let mut work = pin!(registry.call_found(name, tool, (&*self.arguments).into(), &ctx));
        let mut result = None;
        if !charge.is_free() {
            result = tokio::time::timeout(RESERVATION_TIME, &mut work).await.ok();
        }
        let mut result = match result {
            Some(result) => result,
            None => {
                charge.set(0);
                work.await
            }
        };
        if self.primitive.is_some() {
            primitive::limit(&mut result, self.run.server.limits.resource_bytes);
        }
        let bytes = result.output().map_or(result.text().len(), Output::size);
        self.catalogue.set_last_reply_bytes(tool, bytes);
        if let Err(limit) = charge.try_set(bytes) {
            if self.primitive.is_some() {
                return Err(ErrorData::internal_error(UNREAD_REPLIES, None)).into();
            }
            let lost = format!(
                "Error: Tool '{name}' has run, but its result of {bytes} bytes was dropped: \
                 more than {limit} bytes of replies were waiting to be read."
            );
            let lost = CallToolResult::error(vec![ContentBlock::text(lost)]);
            return Ok(ServerResult::CallToolResult(lost)).into();
        }
        Reply {
            result: response(&result),
            charge: Some(charge),
            lacks_an_answer: result.error().is_some_and(lacks_an_answer),
        }
    }
}

fn lacks_an_answer(error: &ToolError) -> bool {
    let mut causes = std::iter::successors(error.source(), |cause| (*cause).source());
    error.kind() == ErrorKind::Refused || causes.any(|cause| cause.is::<AskError>())
}

/// The request's `_meta` comes first, since a proxy may have put a trace of its own in the headers.
fn continue_trace(ctx: ToolContext, request: &RequestContext<RoleServer>) -> ToolContext {
    let meta = |key| request.meta.get(key).and_then(Value::as_str);
    let header = |name| {
        let headers = &request.extensions.get::<Parts>()?.headers;
        headers.get(name)?.to_str().ok()
    };
    match (meta(TRACEPARENT), header(TRACEPARENT)) {
        (Some(parent), _) => ctx.with_trace_context(parent, meta(TRACESTATE)),
        (None, Some(parent)) => ctx.with_trace_context(parent, header(TRACESTATE)),
        (None, None) => ctx,
    }
}

impl Running {
    /// Goes on with the call, and relays its progress, until it has finished or `event` has come.
    /// `None` if the client cancels.
    pub(super) async fn until<E>(
        &mut self,
        event: impl Future<Output = E>,
        request: &RequestContext<RoleServer>,
    ) -> Option<Result<Reply, E>> {
        let step = async {
            tokio::select! {
                biased;
                reply = &mut self.work => Ok(reply),
                event = event => Err(event),
            }
        };
        let outcome = match &mut self.relay {
            Some(relay) => {
                let step = Box::pin(relay.during(step, request));
                request.ct.run_until_cancelled(step).await?
            }
            None => request.ct.run_until_cancelled(step).await?,
        };
        if outcome.is_ok() {
            self.ctx.0 = None;
        }
        Some(outcome)
    }

    pub(super) fn has_waited(&self) -> bool {
        self.is_spawned
    }

    /// Lets the call go on while no request waits for it.
    pub(super) fn spawned(mut self) -> Self {
        if !std::mem::replace(&mut self.is_spawned, true) {
            let task = AbortOnDropHandle::new(tokio::spawn(self.work));
            self.work = Box::pin(async { task.await.unwrap_or_else(|_| Reply::cancelled()) });
        }
        self
    }

    /// Lets the call end by itself, although nobody will read its result.
    pub(super) async fn finish(mut self) {
        drop((&mut self.work).await);
        self.ctx.0 = None;
    }

    /// Drops the call, and lets its hooks know that it will be made again.
    pub(super) fn stop_for_restart(self) {
        if let Some(asker) = self.ctx.0.as_ref().and_then(ToolContext::asker) {
            asker.set_restarting();
        }
    }
}

impl Reply {
    /// rmcp does not send this.
    pub(super) fn cancelled() -> Self {
        Err(ErrorData::internal_error("the call was cancelled", None)).into()
    }
}

impl From<Result<ServerResult, ErrorData>> for Reply {
    fn from(result: Result<ServerResult, ErrorData>) -> Self {
        Self {
            result,
            charge: None,
            lacks_an_answer: false,
        }
    }
}

/// Keeps a reply's charge until rmcp gives the reply to the transport, which makes a charge of its own.
pub(super) fn hold_until_sent(charge: Option<Charge>, request: &RequestContext<RoleServer>) {
    if let Some(charge) = charge.filter(|charge| !charge.is_free()) {
        let sent = request.ct.clone();
        tokio::spawn(async move {
            sent.cancelled().await;
            drop(charge);
        });
    }
}
