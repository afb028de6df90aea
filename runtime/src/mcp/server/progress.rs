//! Relaying a call's progress to its client.

use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::broadcast::{self, error::RecvError};
use tokio_util::sync::CancellationToken;

use crate::{Progress, ToolContext};

/// A client that reads more slowly than a tool reports misses the oldest reports.
const QUEUED_REPORTS: usize = 256;

pub(super) struct Relay {
    reports: broadcast::Receiver<Progress>,
    highest: f64,
}

impl Relay {
    /// Gives the context whose reports it relays.
    pub(super) fn new(ctx: ToolContext) -> (Self, ToolContext) {
        let (reporter, reports) = broadcast::channel(QUEUED_REPORTS);
        let watched = ctx.clone().with_progress(move |progress| {
            let _ = reporter.send(progress.clone());
            // The host may have a listener of its own.
            ctx.report_progress(progress);
        });
        let highest = f64::NEG_INFINITY;
        (Self { reports, highest }, watched)
    }

    /// Waits for `work`, and sends every report that was made before it finished.
    pub(super) async fn during<F: Future>(
        &mut self,
        work: F,
        request: &RequestContext<RoleServer>,
    ) -> F::Output {
        let finished = CancellationToken::new();
        let work = async {
            let _finished = finished.drop_guard_ref();
            work.await
        };
        let relay = async {
            while let Some(report) = finished.run_until_cancelled(self.reports.recv()).await {
                match report {
                    Ok(progress) => self.send(progress, request).await,
                    Err(RecvError::Lagged(_)) => {}
                    Err(RecvError::Closed) => return,
                }
            }
            // Counted first, since a thread of the tool may go on reporting. A `Lagged` error uses
            // one more iteration.
            for _ in 0..=self.reports.len().min(QUEUED_REPORTS) {
                if let Ok(progress) = self.reports.try_recv() {
                    self.send(progress, request).await;
                }
            }
        };
        tokio::join!(biased; relay, work).1
    }

    async fn send(&mut self, progress: Progress, request: &RequestContext<RoleServer>) {
        // The protocol says that progress rises, and JSON has only finite numbers.
        let rises = progress.done().is_finite() && progress.done() > self.highest;
        if !rises {
            return;
        }
        let Some(token) = request.meta.get_progress_token() else {
            return;
        };
        self.highest = progress.done();
        let mut notice = ProgressNotificationParam::new(token, self.highest);
        notice.total = progress.total().filter(|total| total.is_finite());
        notice.message = progress.message().map(str::to_owned);
        // A client that has gone shows as a cancellation.
        let _ = request.peer.notify_progress(notice).await;
    }
}
