//! Takes a server's notifications straight off the transport.
//!
//! rmcp would start a task for each. That reorders progress, lets a result overtake it, and piles
//! up tasks under a flood.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions as _, GetMeta as _, JsonRpcMessage,
    ProgressNotificationParam, ProgressToken, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::transport::Transport;
use tokio::sync::{Semaphore, watch};

use crate::platform::catch;
use crate::{Progress, ToolContext};

/// A server's own requests, such as pings, are ignored while this many await their answer.
const UNANSWERED_REQUESTS: usize = 64;

/// Attached to a request, to name the listener for its progress. It is invalid once the call ends.
#[derive(Clone)]
pub(super) struct Caller(pub(super) Weak<ToolContext>);

pub(super) struct Tap<T> {
    transport: T,
    callers: HashMap<ProgressToken, Caller>,
    list_changes: watch::Sender<()>,
    answers: Arc<Semaphore>,
}

impl<T> Tap<T> {
    /// The receiver changes whenever the server says that its tools have.
    pub(super) fn new(transport: T) -> (Self, watch::Receiver<()>) {
        let (list_changes, receiver) = watch::channel(());
        let tap = Self {
            transport,
            callers: HashMap::new(),
            list_changes,
            answers: Arc::new(Semaphore::new(UNANSWERED_REQUESTS)),
        };
        (tap, receiver)
    }

    fn report(&self, notice: &ProgressNotificationParam) {
        let caller = self.callers.get(&notice.progress_token);
        let Some(ctx) = caller.and_then(|caller| caller.0.upgrade()) else {
            return;
        };
        let mut progress = Progress::new(notice.progress);
        if let Some(total) = notice.total {
            progress = progress.with_total(total);
        }
        if let Some(message) = &notice.message {
            progress = progress.with_message(message);
        }
        // One call's listener must not end the connection for the others.
        let _ = catch(|| ctx.report_progress(progress));
    }

    /// Deals with `message` here, or says that rmcp needs it.
    fn passes(&self, message: &ServerJsonRpcMessage) -> bool {
        match message {
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_) => return true,
            JsonRpcMessage::Request(_) => {
                return self.answers.try_acquire().map(|turn| turn.forget()).is_ok();
            }
            JsonRpcMessage::Notification(message) => match &message.notification {
                ServerNotification::SubscriptionsAcknowledgedNotification(_)
                | ServerNotification::CancelledNotification(_) => return true,
                ServerNotification::ProgressNotification(notice) => self.report(&notice.params),
                ServerNotification::ToolListChangedNotification(_) => {
                    self.list_changes.send_replace(());
                }
                _ => {}
            },
        }
        false
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &message
            && let Some(caller) = sent.request.extensions().get::<Caller>()
            && let Some(token) = sent.request.get_meta().get_progress_token()
        {
            if self.callers.len() == self.callers.capacity() {
                self.callers.retain(|_, caller| caller.0.strong_count() > 0);
            }
            self.callers.insert(token, caller.clone());
        }
        let is_answer = matches!(
            message,
            JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)
        );
        let answers = self.answers.clone();
        let sending = self.transport.send(message);
        async move {
            let sent = sending.await;
            answers.add_permits(usize::from(is_answer));
            sent
        }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let message = self.transport.receive().await?;
            if self.passes(&message) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}
