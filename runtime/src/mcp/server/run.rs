//! One run of a server: a pair of streams, or an HTTP service with all its clients.

use std::sync::{Arc, Once};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::Server;
use super::questions::WaitingCalls;
use super::users::Users;

const MIN_SWEEP_INTERVAL: Duration = Duration::from_millis(10);

pub(super) struct Run {
    pub(super) server: Server,
    pub(super) users: Users,
    pub(super) waiting: WaitingCalls,
    pub(super) calls: TaskTracker,
    /// Ends the subscriptions and the open questions, which would otherwise hold up the end of the run.
    pub(super) closing: CancellationToken,
    sweeper: Once,
}

impl Run {
    pub(super) fn new(server: &Server) -> Arc<Self> {
        let mut server = server.clone().with_context(server.context.child());
        // Its tasks may outlive the server, and must not keep the session from ending.
        if let Some(session) = server.session.take()
            && server.context.session_id().is_none()
        {
            server.context = server.context.with_session(&session);
        }
        Arc::new(Self {
            users: Users::new(server.context.clone(), &server.limits),
            server,
            waiting: WaitingCalls::default(),
            calls: TaskTracker::new(),
            closing: CancellationToken::new(),
            sweeper: Once::new(),
        })
    }

    /// Evicts idle users from now on. A service may be built outside a runtime, so this comes later.
    pub(super) fn start_sweeping(self: &Arc<Self>) {
        self.sweeper.call_once(|| {
            let run = self.clone();
            let interval = MIN_SWEEP_INTERVAL.max(run.server.limits.idle_time / 30);
            tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
                loop {
                    tokio::time::sleep(interval).await;
                    run.users.evict_idle();
                }
            }));
        });
    }

    /// Cancels what is left.
    pub(super) fn end(&self) {
        self.closing.cancel();
        self.server.context.cancel();
        self.users.end_sessions();
    }
}
