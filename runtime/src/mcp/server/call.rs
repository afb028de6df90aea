//! One `tools/call` request: its context, its progress and its cancellation.

use rmcp::RoleServer;
use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::sync::CancellationToken;

use crate::{Progress, ToolContext};

/// A client that reads more slowly than a tool reports misses the oldest reports.
const QUEUED_REPORTS: usize = 256;

/// `work` gets `ctx` with a listener for its progress.
pub(super) async fn call<F: Future>(
    mut ctx: ToolContext,
    request: &RequestContext<RoleServer>,
    work: impl FnOnce(ToolContext) -> F,
) -> F::Output {
    let finished = CancellationToken::new();
    let mut reports = None;
    if let Some(token) = request.meta.get_progress_token() {
        let (reporter, receiver) = broadcast::channel(QUEUED_REPORTS);
        let (unwatched, finished) = (ctx.clone(), finished.clone());
        ctx = ctx.with_progress(move |progress| {
            if !finished.is_cancelled() {
                let _ = reporter.send(progress.clone());
            }
            // The host may have a listener of its own.
            unwatched.report_progress(progress);
        });
        reports = Some((token, receiver));
    }

    let work = async {
        let _finished = finished.drop_guard_ref();
        work(ctx.clone()).await
    };
    let attend = async {
        let relay = async {
            match reports {
                Some((token, reports)) => relay(token, reports, &finished, request).await,
                None => finished.cancelled().await,
            }
        };
        // The call is left to end by itself, so that hooks see how it ended.
        if request.ct.run_until_cancelled(relay).await.is_none() {
            ctx.cancel();
        }
    };
    tokio::join!(biased; attend, work).1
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
