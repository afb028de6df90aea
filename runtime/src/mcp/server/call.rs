//! One `tools/call` request: its context, its progress and its cancellation.

use rmcp::RoleServer;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::sync::CancellationToken;

use crate::{Progress, ToolContext};

/// A client that reads more slowly than a tool reports misses the oldest reports.
const QUEUED_REPORTS: usize = 256;

/// Runs `work` with `ctx`, and relays its progress. If the client cancels, `work` is dropped and not
/// left to end, so that the pipeline knows that nobody gets its result.
pub(super) async fn run<F: Future>(
    ctx: ToolContext,
    request: &RequestContext<RoleServer>,
    work: impl FnOnce(ToolContext) -> F,
) -> Option<F::Output> {
    let output = match request.meta.get_progress_token() {
        Some(token) => {
            let work = Box::pin(with_progress(ctx.clone(), token, request, work));
            request.ct.run_until_cancelled(work).await
        }
        None => request.ct.run_until_cancelled(work(ctx.clone())).await,
    };
    if output.is_none() {
        ctx.cancel();
    }
    output
}

async fn with_progress<F: Future>(
    ctx: ToolContext,
    token: ProgressToken,
    request: &RequestContext<RoleServer>,
    work: impl FnOnce(ToolContext) -> F,
) -> F::Output {
    let (reporter, reports) = broadcast::channel(QUEUED_REPORTS);
    let finished = CancellationToken::new();
    let watched = ctx.clone().with_progress({
        let finished = finished.clone();
        move |progress| {
            if !finished.is_cancelled() {
                let _ = reporter.send(progress.clone());
            }
            // The host may have a listener of its own.
            ctx.report_progress(progress);
        }
    });
    let work = async {
        let _finished = finished.drop_guard_ref();
        work(watched).await
    };
    tokio::join!(biased; relay(token, reports, &finished, request), work).1
}

/// Sends every report that was made before the call finished.
async fn relay(
    token: ProgressToken,
    mut reports: broadcast::Receiver<Progress>,
    finished: &CancellationToken,
    request: &RequestContext<RoleServer>,
) {
    let mut highest = f64::NEG_INFINITY;
    loop {
        let report = tokio::select! {
            biased;
            report = reports.recv() => report,
            () = finished.cancelled() => return,
        };
        let progress = match report {
            // The protocol says that progress rises, and JSON has only finite numbers.
            Ok(progress) if progress.done().is_finite() && progress.done() > highest => progress,
            Ok(_) | Err(RecvError::Lagged(_)) => continue,
            Err(RecvError::Closed) => return,
        };
        highest = progress.done();
        let mut notice = ProgressNotificationParam::new(token.clone(), highest);
        notice.total = progress.total().filter(|total| total.is_finite());
        notice.message = progress.message().map(str::to_owned);
        // A client that has gone shows as a cancellation.
        let _ = request.peer.notify_progress(notice).await;
    }
}
