//! The host's end of a call.

use std::hash::{BuildHasher as _, RandomState};
use std::pin::pin;
use std::sync::{Arc, Weak};
use std::time::Duration;

use serde_json::{Map, Value, json};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{sleep, timeout};

use super::link::{self, Place, Session, Unavailable};
use super::wire::{self, Caller, Stop};
use super::{Placement, Sandbox};
use crate::run::{self, Interruption, OUTCOME_UNKNOWN};
use crate::tool::Outcome;
use crate::{ErrorKind, Limits, Tool, ToolContext, ToolError, mcp};

/// Longer than a remote worker takes to kill its own process, and to say so.
const REMOTE_GRACE: Duration = Duration::from_secs(15);
/// A request to stop may overtake the call that it names.
const STOP_AGAIN: Duration = Duration::from_millis(100);

const LOST: &str = "What the worker held is lost: its sessions, processes, temporary files and \
                    other calls. The workspace is kept, and the next call gets a new worker.";

/// Tells the call to stop when its caller stops waiting.
struct CancelOnDrop(ToolContext);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl Sandbox {
    /// `arguments` are valid and approved. `permit` is held until the work has ended.
    pub(crate) async fn call(
        &self,
        tool: &Tool,
        arguments: &Value,
        ctx: &ToolContext,
        limits: &Limits,
        permit: Option<OwnedSemaphorePermit>,
    ) -> Outcome {
        let runtime = link::runtime().ok_or_else(|| run::no_runtime(tool))?;
        let own = Arc::new(CancelOnDrop(ctx.child()));
        let call = Call {
            sandbox: self.clone(),
            tool: tool.clone(),
            ctx: own.0.clone(),
            limits: limits.clone(),
            waiter: Arc::downgrade(&own),
        };
        let arguments = arguments.as_object().cloned().unwrap_or_default();
        // A task, so that a tool is seen to its end even if this future is dropped.
        let task = runtime.spawn(async move {
            let _permit = permit;
            call.make(arguments).await
        });
        (task.await).unwrap_or_else(|error| Err(run::panicked(tool, error.to_string())))
    }
}

struct Call {
    sandbox: Sandbox,
    tool: Tool,
    ctx: ToolContext,
    limits: Limits,
    waiter: Weak<CancelOnDrop>,
}

impl Call {
    async fn make(&self, arguments: Map<String, Value>) -> Outcome {
        let Self {
            sandbox,
            tool,
            ctx,
            limits,
            ..
        } = self;
        // Unique among all the hosts that share a remote worker.
        let key = format!("{:016x}", RandomState::new().hash_one(tool.name()));
        let mut caller = Caller::of(key.clone(), tool, ctx, limits);
        let settled = match &sandbox.0.place {
            Place::Local(settled) => settled.as_ref().ok(),
            Place::Remote(_) => None,
        };
        if let Some(settled) = settled {
            (settled.translate_roots(&mut caller.config))
                .map_err(|fault| self.failure(format_args!("did not run: {fault}.")))?;
        }
        let session = run::bounded(sandbox.0.session(), ctx, None).await;
        let session = session
            .map_err(|_| run::cancelled_before_start(tool))?
            .map_err(|why| self.unavailable(why))?;

        let meta = (wire::META_KEY, json!(caller));
        let mut answer = pin!(
            session
                .channel
                .call(tool.name(), arguments, meta, ctx.clone())
        );
        let interruption = match run::bounded(&mut answer, ctx, tool.timeout()).await {
            Ok(answer) => return self.read(answer, &session),
            Err(Interruption::TimedOut(after)) => run::timed_out(tool, after),
            Err(_) => run::cancelled(tool),
        };
        ctx.cancel();
        let keep_asking = async {
            loop {
                let _ = (session
                    .channel
                    .send(wire::STOP_METHOD, json!(Stop { key: key.clone() })))
                .await;
                sleep(STOP_AGAIN).await;
            }
        };
        let stopped = async {
            tokio::select! {
                answer = answer => self.read(answer, &session),
                never = keep_asking => never,
            }
        };
        let own_grace = settled.map(|settled| settled.local.grace);
        let aftermath = match timeout(own_grace.unwrap_or(REMOTE_GRACE), stopped).await {
            Ok(Err(error)) if error.message().ends_with(LOST) => {
                format!("It did not stop, and the sandbox's worker is gone. {LOST}")
            }
            Ok(Err(error)) if error.kind() == ErrorKind::Sandbox => return Err(error),
            Ok(_) => return Err(interruption),
            Err(_) if own_grace.is_some() => {
                self.mourn(&session);
                session.channel.kill();
                format!("It did not stop, and the sandbox's worker is gone. {LOST}")
            }
            Err(_) => "The remote worker has not said that it stopped.".to_owned(),
        };
        let message = format_args!("{interruption} {aftermath}");
        Err(ToolError::framework(interruption.kind(), message))
    }

    fn read(&self, answer: Result<Value, mcp::Error>, session: &Session) -> Outcome {
        let is_local = self.sandbox.0.placement() != Placement::Remote;
        let what = match answer.map(wire::read) {
            Ok(Some(outcome)) => return outcome,
            Ok(None) => format!("got an unusable answer from the sandbox. {OUTCOME_UNKNOWN}"),
            Err(error) if is_local && !session.channel.is_open() => {
                self.mourn(session);
                format!(
                    "failed because the sandbox's worker is gone: {error}. A crash or too much \
                     memory can cause that. {OUTCOME_UNKNOWN} {LOST}"
                )
            }
            Err(error) => format!("got no result from the sandbox: {error}. {OUTCOME_UNKNOWN}"),
        };
        Err(self.failure(what))
    }

    /// If nobody waits for this call's result, it is left to the next call to tell of the loss.
    fn mourn(&self, session: &Session) {
        if self.waiter.strong_count() > 0 {
            session.mourn();
        }
    }

    fn unavailable(&self, why: Unavailable) -> ToolError {
        self.failure(match why {
            Unavailable::CannotStart(reason) => {
                format!("did not run, because its sandbox is not available: {reason}.")
            }
            Unavailable::EndedUnnoticed => {
                format!("did not run, because the sandbox's worker has ended since the last call. {LOST}")
            }
        })
    }

    fn failure(&self, what: impl std::fmt::Display) -> ToolError {
        run::failure(ErrorKind::Sandbox, &self.tool, what)
    }
}
