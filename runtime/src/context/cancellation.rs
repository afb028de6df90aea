//! Cancellation, which flows from a context to its children and never back.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::Poll;

use tokio::sync::Notify;

use super::ToolContext;
use super::clock::Pauses;

#[derive(Default)]
pub(super) struct Cancellation {
    fired: AtomicBool,
    waiters: Notify,
    pub(super) pauses: Mutex<Pauses>,
    parent: Option<Arc<Cancellation>>,
}

impl ToolContext {
    /// Cancels this context, its clones and its children, for good. Calls in progress end with
    /// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and no new one starts.
    pub fn cancel(&self) {
        self.cancellation.fired.store(true, Ordering::SeqCst);
        self.cancellation.waiters.notify_waiters();
    }

    /// Whether work should stop. Inside a tool, this also turns true when the call times out or
    /// its caller stops waiting. A blocking tool checks it between steps.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.scopes()
            .any(|scope| scope.fired.load(Ordering::SeqCst))
    }

    /// Completes once [`is_cancelled`](Self::is_cancelled) is true.
    pub async fn cancelled(&self) {
        // Made before the flags are read, so that no cancellation falls between the two.
        let mut signals: Vec<_> = self
            .scopes()
            .map(|scope| Box::pin(scope.waiters.notified()))
            .collect();
        poll_fn(|cx| {
            let fired = self.is_cancelled()
                || signals
                    .iter_mut()
                    .any(|signal| signal.as_mut().poll(cx).is_ready());
            if fired {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }

    /// A clone that can be cancelled by itself, and is also cancelled when this one is.
    #[must_use]
    pub fn child(&self) -> Self {
        let mut child = self.clone();
        let parent = Some(self.cancellation.clone());
        child.cancellation = Arc::new(Cancellation {
            parent,
            ..Cancellation::default()
        });
        child
    }

    /// Waits for `work`, unless this context is cancelled first.
    #[inline]
    pub(crate) fn unless_cancelled<F: Future + Unpin>(
        &self,
        mut work: F,
    ) -> impl Future<Output = Option<F::Output>> {
        // Boxed and made late, since most work is ready at once and listening allocates.
        let mut cancelled = None;
        poll_fn(move |cx| {
            if self.is_cancelled() {
                return Poll::Ready(None);
            }
            if let Poll::Ready(output) = Pin::new(&mut work).poll(cx) {
                return Poll::Ready(Some(output));
            }
            let cancelled = cancelled.get_or_insert_with(|| Box::pin(self.cancelled()));
            cancelled.as_mut().poll(cx).map(|()| None)
        })
    }

    #[inline]
    pub(super) fn scopes(&self) -> impl Iterator<Item = &Cancellation> {
        std::iter::successors(Some(&*self.cancellation), |scope| scope.parent.as_deref())
    }
}
