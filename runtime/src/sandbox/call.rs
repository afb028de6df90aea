//! The host's end of a call.

use std::fmt::Display;
use std::hash::{BuildHasher as _, RandomState};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::Placement;
use super::link::{Link, Place, Session, Unavailable};
use super::wire::{self, Caller, Stop};
use crate::call::failure::{self, OUTCOME_UNKNOWN};
use crate::call::{Job, bounded};
use crate::platform::background;
use crate::result::{Outcome, Receipt};
use crate::{ErrorKind, ToolContext, ToolError, mcp};

/// Longer than a remote worker takes to kill its own process, and to say so.
const REMOTE_GRACE: Duration = Duration::from_secs(15);
/// A request to stop may overtake the call that it names.
const STOP_INTERVAL: Duration = Duration::from_millis(100);

const LOST: &str = "What the worker held is lost: its sessions, processes, temporary files and \
                    other calls. The workspace is kept, and the next call gets a new worker.";

/// Tells the call to stop when its caller stops waiting.
struct CancelOnDrop(ToolContext);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) async fn execute(link: Arc<Link>, job: Job) -> Outcome {
    let tool = job.tool.clone();
    let _cancel = CancelOnDrop(job.ctx.clone());
    // A worker dies with the thread that started it, so that has to be one which lasts.
    let runtime = background()
        .ok_or_else(|| failure::panicked(&tool, "no thread could be started".to_owned()))?;
    // A task, so that a tool is seen to its end even if this future is dropped.
    let task = runtime.spawn(async move { Call { link, job }.run().await });
    task.await
        .unwrap_or_else(|error| Err(failure::panicked(&tool, error.to_string())))
}

/// The answer to a call that may count on a worker which has ended since the caller's last one.
pub(super) fn lost_since_last_call(tool: &str) -> ToolError {
    let what =
        format!("did not run, because the sandbox's worker has ended since the last call. {LOST}");
    failure::of(ErrorKind::Sandbox, tool, what).with_receipt(Receipt::default())
}

struct Call {
    link: Arc<Link>,
    job: Job,
}

impl Call {
    async fn run(&self) -> Outcome {
        let Job { tool, ctx, .. } = &self.job;
        // Unique among all the hosts that share a remote worker.
        let key = format!("{:016x}", RandomState::new().hash_one(tool.name()));
        let mut caller = Caller::new(key.clone(), &self.job);
        if let Place::Local(Ok(local)) = &self.link.place {
            let translated = local.translate_roots(&mut caller.config);
            translated.map_err(|fault| self.failure(format_args!("did not run: {fault}.")))?;
        }
        let session = match ctx.unless_cancelled(pin!(self.link.session())).await {
            Some(Ok(session)) => session,
            Some(Err(Unavailable::CannotStart(reason))) => {
                return Err(self.failure(format_args!(
                    "did not run, because its sandbox is not available: {reason}."
                )));
            }
            Some(Err(Unavailable::UnreportedLoss)) => {
                return Err(lost_since_last_call(tool.name()));
            }
            None => return Err(failure::cancelled(tool.name(), false)),
        };
        caller.epoch = self.link.epoch();
        caller.has_text_arguments = session.takes_text_arguments;
        let arguments = caller.write_arguments(&self.job.arguments);
        let meta = (wire::META_KEY, json!(caller));
        let mut answer = pin!(
            session
                .channel
                .call(tool.name(), arguments, meta, ctx.clone())
        );
        match bounded(&mut answer, tool, ctx).await {
            Ok(answer) => self.read(answer, &session),
            Err(why) => Err(self
                .stop(key, answer, &session, why.into_error(tool, true))
                .await),
        }
    }

    /// Asks the worker to stop the call, and kills a local one that does not.
    async fn stop(
        &self,
        key: String,
        answer: impl Future<Output = Result<Value, mcp::Error>>,
        session: &Session,
        interruption: ToolError,
    ) -> ToolError {
        self.job.ctx.cancel();
        let request = json!(Stop { key });
        let keep_asking = async {
            loop {
                let _ = session
                    .channel
                    .send(wire::STOP_METHOD, request.clone())
                    .await;
                sleep(STOP_INTERVAL).await;
            }
        };
        let stopped = async {
            tokio::select! {
                answer = answer => self.read(answer, session),
                never = keep_asking => never,
            }
        };
        let local_grace = match &self.link.place {
            Place::Local(Ok(resolved)) => Some(resolved.local.grace),
            _ => None,
        };
        let adding = |more: &str| {
            ToolError::framework(interruption.kind(), format_args!("{interruption} {more}"))
        };
        match timeout(local_grace.unwrap_or(REMOTE_GRACE), stopped).await {
            Ok(Err(error)) if error.receipt().is_some() => {}
            Ok(Err(error)) if error.kind() == ErrorKind::Sandbox => return error,
            Ok(_) => return interruption,
            Err(_) if local_grace.is_some() => session.channel.kill(),
            Err(_) => return adding("The remote worker has not said that it stopped."),
        }
        session.report_loss(adding(&format!(
            "It did not stop, and the sandbox's worker is gone. {LOST}"
        )))
    }

    fn read(&self, answer: Result<Value, mcp::Error>, session: &Session) -> Outcome {
        let is_local = self.link.placement() != Placement::Remote;
        match answer.map(wire::read) {
            Ok(Some((outcome, epoch))) => {
                self.link.advance_epoch(epoch);
                match outcome {
                    Err(error) if error.receipt().is_some() => Err(session.report_loss(error)),
                    outcome => outcome,
                }
            }
            Ok(None) => Err(self.failure(format_args!(
                "got an unusable answer from the sandbox. {OUTCOME_UNKNOWN}"
            ))),
            Err(error) if is_local && !session.channel.is_open() => {
                Err(session.report_loss(self.failure(format_args!(
                    "failed because the sandbox's worker is gone: {error}. A crash or too much \
                     memory can cause that. {OUTCOME_UNKNOWN} {LOST}"
                ))))
            }
            Err(error) => Err(self.failure(format_args!(
                "got no result from the sandbox: {error}. {OUTCOME_UNKNOWN}"
            ))),
        }
    }

    fn failure(&self, what: impl Display) -> ToolError {
        failure::of(ErrorKind::Sandbox, self.job.tool.name(), what)
    }
}
