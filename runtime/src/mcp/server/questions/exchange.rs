//! Where a running call leaves its questions, and finds the answers of earlier rounds.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use rmcp::model::{ElicitRequest, ElicitResult, InputResponses};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot};

use super::state::fingerprint;
use super::{elicitation, read};
use crate::context::{Asked, Asker};
use crate::platform::lock;
use crate::{AskError, Question};

/// Tells one question from another.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct QuestionId {
    pub(super) key: String,
    /// A hash of the message and the form, so that an answer is not reused for a changed question.
    fingerprint: String,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Answered {
    pub(super) question: QuestionId,
    pub(super) result: ElicitResult,
}

/// A question that the call is waiting on.
pub(super) struct Open {
    pub(super) id: QuestionId,
    pub(super) request: ElicitRequest,
    pub(super) reply: oneshot::Sender<Asked>,
}

#[derive(Default)]
pub(super) struct Exchange {
    inner: Mutex<Inner>,
    asked: Notify,
}

#[derive(Default)]
struct Inner {
    /// From earlier rounds, and not yet asked for in this one.
    unused: Vec<Answered>,
    used: Vec<Answered>,
    /// What a client has sent before it was asked, as the protocol allows.
    unprompted: InputResponses,
    open: VecDeque<Open>,
    /// Why no more questions can be asked.
    closed: Option<AskError>,
}

impl Exchange {
    pub(super) fn new(earlier: Vec<Answered>, unprompted: InputResponses) -> Arc<Self> {
        let inner = Inner {
            unused: earlier,
            unprompted,
            ..Inner::default()
        };
        Arc::new(Self {
            inner: Mutex::new(inner),
            asked: Notify::new(),
        })
    }

    pub(super) fn asker(self: &Arc<Self>) -> Asker {
        // Weak, so that a question which comes after the call's end is not left waiting.
        let exchange = Arc::downgrade(self);
        Asker::new(move |question| {
            let ended = || AskError::unavailable("the call has ended");
            let exchange = exchange.upgrade().ok_or_else(ended);
            let answer = exchange.and_then(|exchange| exchange.ask(&question));
            async move { answer?.await.map_err(|_| ended())? }
        })
    }

    fn ask(&self, question: &Question) -> Result<oneshot::Receiver<Asked>, AskError> {
        let id = QuestionId {
            key: question.key.clone(),
            fingerprint: fingerprint(question),
        };
        let request = elicitation(question)?;
        let (reply, answer) = oneshot::channel();
        let mut inner = lock(&self.inner);
        if let Some(result) = inner.take_answer(&id, question) {
            let _ = reply.send(Ok(read(result.clone())));
            inner.used.push(Answered {
                question: id,
                result,
            });
        } else if let Some(reason) = &inner.closed {
            return Err(reason.clone());
        } else {
            inner.open.push_back(Open { id, request, reply });
            self.asked.notify_one();
        }
        Ok(answer)
    }

    pub(super) async fn next_question(&self) -> Open {
        loop {
            let next = lock(&self.inner).open.pop_front();
            match next {
                Some(open) if !open.reply.is_closed() => return open,
                Some(_) => {}
                None => self.asked.notified().await,
            }
        }
    }

    /// For a question that the client came back without an answer to.
    pub(super) fn ask_again(&self, open: Open) {
        lock(&self.inner).open.push_front(open);
    }

    /// The answers that a restart would need. `None` if `next` was answered before with different
    /// wording, as when it quotes the time: another restart would only change it again.
    pub(super) fn answers_for_restart(&self, next: &QuestionId) -> Option<Vec<Answered>> {
        let inner = lock(&self.inner);
        let has_changed = inner.unused.iter().any(|old| old.question.key == next.key);
        (!has_changed).then(|| inner.used.iter().chain(&inner.unused).cloned().collect())
    }

    /// Fails the open questions, and all later ones.
    pub(super) fn close(&self, reason: AskError) {
        let mut inner = lock(&self.inner);
        for open in inner.open.drain(..) {
            let _ = open.reply.send(Err(reason.clone()));
        }
        inner.closed = Some(reason);
    }
}

impl Inner {
    fn take_answer(&mut self, id: &QuestionId, question: &Question) -> Option<ElicitResult> {
        if let Some(at) = self.unused.iter().position(|old| old.question == *id) {
            return Some(self.unused.remove(at).result);
        }
        if question.is_approval {
            return None;
        }
        serde_json::from_value(self.unprompted.remove(&id.key)?).ok()
    }
}
