//! The span of work that a tool may keep things for, such as a shell or a browser.

use std::fmt;
use std::sync::{Arc, Mutex};

use super::ToolContext;
use crate::platform::{catch, lock, unique_id};

type CleanUp = Box<dyn FnOnce() + Send>;

/// A conversation, an agent's run or a user's activity on a server. It ends when this is dropped,
/// which runs the clean-up that tools have registered.
///
/// ```
/// use toolwright::{Session, ToolContext};
///
/// let session = Session::new();
/// let ctx = ToolContext::new().with_session(&session);
///
/// let (closed, has_closed) = std::sync::mpsc::channel();
/// ctx.on_session_end(move || closed.send(()).unwrap());
/// drop(session);
/// assert!(has_closed.try_recv().is_ok());
/// ```
#[must_use = "a session ends when it is dropped"]
pub struct Session(Arc<SessionState>);

pub(super) struct SessionState {
    id: String,
    /// `None` once the session has ended.
    clean_ups: Mutex<Option<Vec<CleanUp>>>,
}

impl Session {
    /// Starts a session.
    pub fn new() -> Self {
        Self(Arc::new(SessionState {
            id: unique_id(),
            clean_ups: Mutex::new(Some(Vec::new())),
        }))
    }

    pub(crate) fn end(&self) {
        let clean_ups = lock(&self.0.clean_ups).take();
        clean_ups.into_iter().flatten().rev().for_each(run);
    }
}

/// One that panics must not keep the others from running.
fn run(clean_up: CleanUp) {
    let _ = catch(clean_up);
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.end();
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Session").field(&self.0.id).finish()
    }
}

impl ToolContext {
    /// Makes the calls with this context part of `session`, in place of any other.
    #[must_use]
    pub fn with_session(mut self, session: &Session) -> Self {
        Arc::make_mut(&mut self.supplies).session = Some(session.0.clone());
        self
    }

    /// The unique id of the [`Session`]. A tool uses it as the key for what it keeps between calls.
    pub fn session_id(&self) -> Option<&str> {
        Some(&self.supplies.session.as_ref()?.id)
    }

    /// Runs `clean_up` when the session ends, or now if it has ended. Without a session it never runs.
    ///
    /// Register once for each thing to clean up, not at every call. The latest runs first, on the
    /// thread that ends the session, so each should be quick.
    pub fn on_session_end(&self, clean_up: impl FnOnce() + Send + 'static) {
        let Some(session) = &self.supplies.session else {
            return;
        };
        if let Some(clean_ups) = &mut *lock(&session.clean_ups) {
            return clean_ups.push(Box::new(clean_up));
        }
        run(Box::new(clean_up));
    }
}
