//! The host's end of a call.

use std::fmt::Display;
use std::hash::{BuildHasher as _, RandomState};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::link::{Connection, Link, Place, Unavailable};
use super::wire::{self, Caller, Stop};
use super::{Placement, questions};
use crate::call::failure::{self, OUTCOME_UNKNOWN};
use crate::call::{Job, bounded_run};
use crate::platform::{background, catch};
use crate::result::{Outcome, Receipt};
use crate::{ErrorKind, ToolContext, ToolError, mcp};

/// Longer than a remote worker takes to kill its own process, and to say so.
const REMOTE_GRACE: Duration = Duration::from_secs(15);
/// A request to stop may overtake the call that it names.
const STOP_INTERVAL: Duration = Duration::from_millis(100);

/// A listener that falls this far behind misses reports.
const QUEUED_REPORTS: usize = 4096;

const LOST: &str = "What the worker held is lost: its sessions, processes, temporary files and \
                    other calls. The workspace is kept, and the next call gets a new worker.";

/// Tells the call to stop when its caller stops waiting.
struct CancelOnDrop(ToolContext);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) async fn execute(link: Arc<Link>, mut job: Job) -> Outcome {
    let tool = job.tool.clone();
    let ctx = CancelOnDrop(job.ctx.clone());
    // The host's listener runs here, since on the background thread it could hold up every timer.
    let (reporter, mut reports) = mpsc::channel(QUEUED_REPORTS);
    let (relayed, questions) = questions::relay(&job.ctx);
    let mut questions = pin!(async {
        questions.await;
        std::future::pending::<()>().await
    });
    job.ctx = relayed.with_progress(move |progress| drop(reporter.try_send(progress)));
    // A worker dies with the thread that started it, so that has to be one which lasts.
    let no_thread = || failure::panicked(&tool, "no thread could be started".to_owned());
    let runtime = background().ok_or_else(no_thread)?;
    // A task, so that the tool is supervised until it ends, even if this future is dropped.
    let mut task = runtime.spawn(async move {
        let call = Call { link, job };
        let outcome = call.run().await;
        // Afterwards, so that the notification of the session's end cannot arrive before the call.
        call.link.follow_session(&call.job.ctx);
        outcome
    });
    let report = |progress| drop(catch(|| ctx.0.report_progress(progress)));
    let ended = loop {
        tokio::select! {
            ended = &mut task => break ended,
            Some(progress) = reports.recv() => report(progress),
            () = &mut questions => {}
        }
    };
    while let Ok(progress) = reports.try_recv() {
        report(progress);
    }
    ended.unwrap_or_else(|error| Err(failure::panicked(&tool, error.to_string())))
}

/// The answer to a call that may depend on state in a worker which has ended since the caller's
/// last one.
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
        let connection = match ctx.unless_cancelled(pin!(self.link.connection())).await {
            Some(Ok(connection)) => connection,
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
        let (arguments, meta) = caller.into_request(&connection.worker_version);
        let mut params =
            CallToolRequestParams::new(tool.name().to_owned()).with_arguments(arguments);
        let stop = json!(Stop { key });
        let mut answer = pin!(async {
            loop {
                // Only a call that may be asked to come back needs to keep its arguments.
                let sent = match ctx.asker() {
                    Some(_) => params.clone(),
                    None => std::mem::replace(&mut params, CallToolRequestParams::new("")),
                };
                let meta = (wire::META_KEY, meta.clone());
                let result = connection.channel.call(sent, meta, ctx.clone()).await?;
                if ctx.asker().is_none() || !questions::answer(&result, &mut params, ctx).await {
                    return Ok(result);
                }
                // Stopped first, or the tool would think that the user had dismissed the question.
                if ctx.is_cancelled() {
                    connection
                        .channel
                        .send(wire::STOP_METHOD, stop.clone())
                        .await?;
                }
            }
        });
        match bounded_run(&mut answer, tool, ctx, Some(ctx)).await {
            Ok(answer) => self.read(answer, &connection),
            Err(why) => Err(self
                .stop(&stop, answer, &connection, why.into_error(tool))
                .await),
        }
    }

    /// Asks the worker to stop the call, and kills a local one that does not.
    async fn stop(
        &self,
        request: &Value,
        answer: impl Future<Output = Result<Value, mcp::Error>>,
        connection: &Connection,
        interruption: ToolError,
    ) -> ToolError {
        self.job.ctx.cancel();

        let keep_asking = async {
            loop {
                let _ = connection
                    .channel
                    .send(wire::STOP_METHOD, request.clone())
                    .await;
                sleep(STOP_INTERVAL).await;
            }
        };
        let stopped = async {
            tokio::select! {
                answer = answer => self.read(answer, connection),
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
            // The worker is gone already.
            Ok(Err(error)) if wire::is_loss(&error) => {}
            Ok(Err(error)) if error.kind() == ErrorKind::Sandbox => return error,
            Ok(_) => return interruption,
            Err(_) if local_grace.is_some() => connection.channel.kill(),
            Err(_) => return adding("The remote worker has not said that it stopped."),
        }
        connection.report_loss(adding(&format!(
            "It did not stop, and the sandbox's worker is gone. {LOST}"
        )))
    }

    fn read(&self, answer: Result<Value, mcp::Error>, connection: &Connection) -> Outcome {
        let is_local = self.link.placement() != Placement::Remote;
        match answer.map(wire::read) {
            Ok(Some((outcome, epoch))) => {
                self.link.advance_epoch(epoch);
                match outcome {
                    Err(error) if wire::is_loss(&error) => Err(connection.report_loss(error)),
                    outcome => outcome,
                }
            }
            Ok(None) => Err(self.failure(format_args!(
                "got an unusable answer from the sandbox. {OUTCOME_UNKNOWN}"
            ))),
            Err(error) if is_local && !connection.channel.is_open() => {
                Err(connection.report_loss(self.failure(format_args!(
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
