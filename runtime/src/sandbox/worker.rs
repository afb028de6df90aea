//! The worker's end of a call.

use std::borrow::Cow;
use std::collections::HashMap;
use std::error::Error as _;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use rmcp::ErrorData;
use rmcp::model::{CallToolResult, CustomRequest, JsonObject};

use super::Sandboxes;
use super::call::lost_since_last_call;
use super::wire::{self, Caller, EndSession, Stop};
use crate::call::{Executor, Pipeline, failure};
use crate::context::MissingState;
use crate::mcp::{Dispatch, Server, ServerLimits};
use crate::platform::{BoxFuture, lock};
use crate::{Arguments, ErrorKind, Registry, Session, Tool, ToolContext, ToolError};

/// A host that dies never ends its sessions. Past this, the one that was used longest ago ends.
const MAX_SESSIONS: usize = 100_000;
/// The host has limits of its own on questions, and stops a call that it has given up.
const ANSWER_TIME: Duration = Duration::from_secs(24 * 60 * 60);

/// Makes an MCP server a worker.
pub(super) struct Worker {
    registry: Registry,
    /// The calls in progress, by their keys.
    calls: Mutex<HashMap<String, ToolContext>>,
    /// One for each of the hosts' sessions, by its id there, with the time of its last call.
    sessions: Mutex<HashMap<String, (Session, Instant)>>,
    /// When it started or last lost its sessions, in milliseconds. A host sends the latest that it
    /// has seen, which shows whether it has been told of the loss. This is a time and not an id so
    /// that, of several workers behind one address, each tells a host only once. A restart goes
    /// unnoticed if the clock has been set back past the last epoch.
    epoch: AtomicU64,
}

impl Worker {
    /// The server of a confined process, which runs the tools itself.
    pub(super) fn running_tools(registry: &Registry) -> Server {
        Self::serving(registry, None)
    }

    /// The server of a remote worker, which hands each call to its own sandbox.
    pub(super) fn relaying(registry: &Registry) -> Server {
        Self::serving(
            registry,
            Some(Arc::new(
                Sandboxes::of(registry).cloned().unwrap_or_default(),
            )),
        )
    }

    fn serving(built: &Registry, executor: Option<Arc<dyn Executor>>) -> Server {
        let mut registry = Registry::new();
        for tool in built.tools() {
            if executor
                .as_ref()
                .map_or(tool.sandbox_execution(), |executor| executor.takes(tool))
            {
                // The host enforces the time-out and asks for approval. The tools come from one
                // registry, so their names cannot clash.
                let _ = registry.register(
                    tool.clone()
                        .with_timeout(Duration::ZERO)
                        .with_needs_approval(false),
                );
            }
        }
        // The host has applied its own limits, and repair may have lengthened the arguments since.
        let bytes = built.limits().argument_bytes.saturating_mul(2);
        let registry = registry.with_pipeline(|pipeline| {
            pipeline.limits = built
                .limits()
                .clone()
                .argument_bytes(bytes)
                .argument_depth(usize::MAX);
            pipeline.refuses_repair = true;
            pipeline.serves_another = true;
            // The host does the paging of long results.
            pipeline.pager = None;
            pipeline.executor = executor;
        });
        let server = Server::new(registry.clone()).with_identity(wire::SERVER_NAME, wire::VERSION);
        let limits = ServerLimits::new().bytes_in_flight(usize::MAX);
        server
            .with_limits(limits.answer_time(ANSWER_TIME))
            .with_dispatch(Self {
                registry,
                calls: Mutex::default(),
                sessions: Mutex::default(),
                epoch: now().into(),
            })
    }

    /// Ends only once the tool's work has really ended.
    async fn answer(
        &self,
        name: &str,
        arguments: &str,
        meta: &JsonObject,
        parent: &ToolContext,
    ) -> serde_json::Result<CallToolResult> {
        let caller = Caller::from_request(arguments, meta.get(wire::META_KEY))?;
        let mut pipeline = Pipeline::clone(&self.registry.pipeline);
        caller.apply_limits(&mut pipeline.limits);
        let mut ctx = caller.context(parent);
        if let Some(id) = &caller.session_id {
            ctx = self.in_session(id, ctx);
        }
        let _stoppable = Stoppable::new(self, &caller.key, &ctx);

        let is_meant = |tool: &&Tool| {
            caller
                .module
                .as_ref()
                .is_none_or(|module| module == tool.source().module)
        };
        let tool = self.registry.get(name).filter(is_meant);
        let mut epoch = self.epoch.load(Ordering::SeqCst);
        let missed_a_loss = caller.epoch != 0 && caller.epoch < epoch;
        let arguments = match tool {
            _ if missed_a_loss => Err(lost_since_last_call(name)),
            None => Err(missing_tool(name)),
            Some(tool) => own_arguments(tool, &caller.arguments),
        };
        let (arguments, error) = match arguments {
            Ok(arguments) => (arguments, None),
            Err(error) => ("".into(), Some(error)),
        };
        let outcome = pipeline
            .call(name, tool, arguments, error, &ctx, Some(&self.registry))
            .await
            .into_result();
        // Only an answer that tells of a loss may carry the epoch that follows it.
        if !missed_a_loss && outcome.as_ref().is_err_and(wire::is_loss) {
            epoch = now().max(self.epoch.load(Ordering::SeqCst) + 1);
            self.epoch.fetch_max(epoch, Ordering::SeqCst);
        }
        let outcome = outcome.map_err(|error| explain_missing_state(name, error));
        Ok(wire::write(&outcome, epoch))
    }

    fn in_session(&self, id: &str, ctx: ToolContext) -> ToolContext {
        // Declared before the lock is taken, so that its clean-up runs after that is released.
        let mut _ended = None;
        let mut sessions = lock(&self.sessions);
        if sessions.len() >= MAX_SESSIONS && !sessions.contains_key(id) {
            let oldest = sessions.iter().min_by_key(|(_, (_, used))| *used);
            _ended = oldest
                .map(|(id, _)| id.clone())
                .and_then(|id| sessions.remove(&id));
        }
        let entry = sessions.entry(id.to_owned());
        let (session, used) = entry.or_insert_with(|| (Session::new(), Instant::now()));
        *used = Instant::now();
        ctx.with_session(session)
    }
}

impl Dispatch for Worker {
    fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        meta: &'a JsonObject,
        ctx: ToolContext,
    ) -> BoxFuture<'a, Result<CallToolResult, ErrorData>> {
        Box::pin(async move {
            let answer = self.answer(name, arguments, meta, &ctx).await;
            answer.map_err(|error| ErrorData::invalid_params(error.to_string(), None))
        })
    }

    fn on_custom_request(&self, request: &CustomRequest) -> bool {
        if request.method == wire::STOP_METHOD
            && let Ok(Some(Stop { key })) = request.params_as()
        {
            // The call may have ended, or not yet have begun.
            if let Some(ctx) = lock(&self.calls).get(&key) {
                ctx.cancel();
            }
            return true;
        }
        if request.method == wire::END_SESSION_METHOD
            && let Ok(Some(EndSession { id })) = request.params_as()
        {
            let ended = lock(&self.sessions).remove(&id);
            drop(ended);
            return true;
        }
        false
    }
}

/// Lets a call be stopped by its key, until this is dropped.
struct Stoppable<'a> {
    worker: &'a Worker,
    key: &'a str,
}

impl<'a> Stoppable<'a> {
    fn new(worker: &'a Worker, key: &'a str, ctx: &ToolContext) -> Self {
        lock(&worker.calls).insert(key.to_owned(), ctx.clone());
        Self { worker, key }
    }
}

impl Drop for Stoppable<'_> {
    fn drop(&mut self) {
        lock(&self.worker.calls).remove(self.key);
    }
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_millis() as u64
}

/// The host sends its fixed arguments, which the worker's tool may have fixed too.
fn own_arguments<'a>(tool: &Tool, sent: &'a str) -> Result<Arguments<'a>, ToolError> {
    match tool
        .input_rules()
        .map(|input_rules| input_rules.supplied.taken_from_text(sent))
    {
        Ok(Ok(Cow::Owned(text))) => Ok(text.into()),
        Ok(Ok(Cow::Borrowed(_))) | Err(_) => Ok(sent.into()),
        Ok(Err(name)) => {
            let what = "did not run: the sandbox's worker has fixed an argument to another value.";
            let cause = format!("the host and the worker disagree on `{name}`");
            Err(failure::of(ErrorKind::Sandbox, tool.name(), what).with_source(cause))
        }
    }
}

fn missing_tool(name: &str) -> ToolError {
    let what = "did not run: the sandbox's worker does not have it. The function that is given to \
                `sandbox::init` must register the same tool, under this name and with \
                `sandbox_execution`.";
    failure::of(ErrorKind::Sandbox, name, what)
}

/// The usual advice, to add the state to the context, is of no use here.
fn explain_missing_state(name: &str, error: ToolError) -> ToolError {
    match error
        .source()
        .and_then(|cause| cause.downcast_ref::<MissingState>())
    {
        Some(MissingState(state)) if error.kind() == ErrorKind::MissingState => {
            let what =
                "cannot run in the sandbox: it needs state that the host has not supplied there.";
            let advice = format!(
                "no state of type `{state}`, and a context's state cannot cross. \
                 Attach it with `Tool::with_state` in the function that is given to \
                 `sandbox::init`, or mark the tool `sandbox_execution = false`."
            );
            failure::of(ErrorKind::MissingState, name, what).with_source(advice)
        }
        _ => error,
    }
}
