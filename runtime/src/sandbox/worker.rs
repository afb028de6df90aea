//! The worker's end of a call.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rmcp::model::CustomRequest;
use serde::Deserialize as _;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;

use super::Sandboxes;
use super::wire::{self, Caller, Stop};
use crate::mcp::Server;
use crate::run;
use crate::tool::Outcome;
use crate::{ErrorKind, Limits, Registry, Tool, ToolContext, ToolError, ToolResult};

/// Room for the notice of a cut, which the host would otherwise cut out again.
const NOTICE_BYTES: usize = 192;

/// Makes an MCP server a worker.
pub(crate) struct Worker {
    registry: Registry,
    /// The calls in progress, by their keys.
    calls: Mutex<HashMap<String, ToolContext>>,
}

impl Worker {
    /// The server of a confined process, which runs the tools itself.
    pub(super) fn running_tools(registry: &Registry) -> Server {
        Self::serving(registry, Sandboxes::default(), Tool::sandbox_execution)
    }

    /// The server of a remote worker, which hands each call to its own sandbox.
    pub(super) fn relaying(registry: &Registry) -> Server {
        let sandboxes = registry.policy.sandboxes();
        Self::serving(registry, sandboxes.clone(), |tool| {
            sandboxes.of(tool).is_some()
        })
    }

    fn serving(built: &Registry, sandboxes: Sandboxes, offers: impl Fn(&Tool) -> bool) -> Server {
        let mut registry = Registry::new().with_limits(built.limits().clone());
        *registry.policy.sandboxes_mut() = sandboxes;
        for tool in built.tools().into_iter().filter(|tool| offers(tool)) {
            // The host keeps the time. No name can clash, since they come from one registry.
            let _ = registry.register(tool.clone().with_timeout(Duration::ZERO));
        }
        let worker = Self {
            registry: registry.clone(),
            calls: Mutex::default(),
        };
        let server =
            Server::new(registry).with_identity(wire::SERVER_NAME, env!("CARGO_PKG_VERSION"));
        server.with_worker(worker)
    }

    /// Takes on a call, from the `_meta` of its request.
    pub(crate) fn accept(
        &self,
        meta: &Map<String, Value>,
        parent: &ToolContext,
    ) -> serde_json::Result<Job<'_>> {
        let caller = meta.get(wire::META_KEY).map(Caller::deserialize);
        let mut caller = caller.transpose()?.unwrap_or_default();
        let (key, module) = (std::mem::take(&mut caller.key), caller.module.take());
        let mut limits = self.registry.limits().clone();
        if let Some((text, images)) = caller.result_bytes {
            limits = limits.result_bytes(text).image_bytes(images);
        }
        let ctx = caller.into_context(parent);
        self.calls().insert(key.clone(), ctx.clone());
        Ok(Job {
            worker: self,
            key,
            module,
            limits,
            ctx,
        })
    }

    /// Says whether `request` was one to stop a call, which may have ended or not yet have begun.
    pub(crate) fn stop(&self, request: &CustomRequest) -> bool {
        let (wire::STOP_METHOD, Ok(Some(Stop { key }))) = (&*request.method, request.params_as())
        else {
            return false;
        };
        self.calls().get(&key).inspect(|ctx| ctx.cancel());
        true
    }

    fn calls(&self) -> MutexGuard<'_, HashMap<String, ToolContext>> {
        self.calls.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A call that can be stopped until this is dropped.
pub(crate) struct Job<'a> {
    worker: &'a Worker,
    key: String,
    module: Option<String>,
    limits: Limits,
    pub(crate) ctx: ToolContext,
}

impl Job<'_> {
    /// Gives the `result` of the response, once the tool's work has really ended.
    pub(crate) async fn run(&self, name: &str, arguments: Value, ctx: ToolContext) -> Value {
        let mut result = ToolResult::from(self.attempt(name, arguments, &ctx).await);
        let mut limits = self.limits.clone();
        if result.text().len() > limits.result_bytes {
            limits.result_bytes = limits.result_bytes.saturating_sub(NOTICE_BYTES);
        }
        result.limit(&limits);
        wire::write(&result.into_result())
    }

    async fn attempt(&self, name: &str, arguments: Value, ctx: &ToolContext) -> Outcome {
        let registry = &self.worker.registry;
        let is_meant = |tool: &&Tool| {
            (self.module.as_ref()).is_none_or(|module| module == tool.source().module)
        };
        let tool = registry.get(name).filter(is_meant).ok_or_else(|| {
            let message = format_args!(
                "Tool '{name}' did not run: the sandbox's worker does not have it. The function \
                 that is given to `sandbox::init` must register the same tool, under this name and \
                 with `sandbox_execution`."
            );
            ToolError::framework(ErrorKind::Sandbox, message)
        })?;
        if let Some(sandbox) = registry.policy.sandboxes().of(tool) {
            return sandbox
                .call(tool, &arguments, ctx, &self.limits, None)
                .await;
        }
        // Blocking work outlives a cancelled call, and holds the permit until it ends.
        let work = Arc::new(Semaphore::new(1));
        let permit = work.clone().try_acquire_owned().ok();
        let outcome = registry.run_here(tool, &arguments, ctx, permit).await;
        let _ = work.acquire().await;
        outcome.map_err(|error| explain_missing_state(tool, error))
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        self.worker.calls().remove(&self.key);
    }
}

/// The usual advice, to add the state to the context, is of no use here.
fn explain_missing_state(tool: &Tool, error: ToolError) -> ToolError {
    let advice = ", which the host must add with `ToolContext::with_state`";
    let need = error.message().split_once("cannot run: ");
    match need.and_then(|(_, need)| need.strip_suffix(advice)) {
        Some(need) if error.kind() == ErrorKind::MissingState => {
            let what = format_args!(
                "cannot run in the sandbox: {need}, and a context's state cannot cross. Attach it \
                 with `Tool::with_state` in the function that is given to `sandbox::init`, or mark \
                 the tool `sandbox_execution = false`."
            );
            run::failure(ErrorKind::MissingState, tool, what)
        }
        _ => error,
    }
}
