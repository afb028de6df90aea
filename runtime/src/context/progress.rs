//! Reports from a running tool to its host.

use std::sync::Arc;

use super::ToolContext;

/// How far a tool has come.
///
/// ```
/// use toolwright::{Progress, ToolContext};
///
/// let ctx = ToolContext::new().with_progress(|progress| println!("{}", progress.done()));
/// ctx.report_progress(Progress::new(3).with_total(10).with_message("reading"));
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    done: f64,
    total: Option<f64>,
    message: Option<String>,
    call_id: Option<Arc<str>>,
}

impl Progress {
    /// `done` is in any unit, and should rise from one report to the next.
    pub fn new(done: impl Into<f64>) -> Self {
        Self {
            done: done.into(),
            total: None,
            message: None,
            call_id: None,
        }
    }

    /// Says what `done` will be at the end.
    #[must_use]
    pub fn with_total(self, total: impl Into<f64>) -> Self {
        Self {
            total: Some(total.into()),
            ..self
        }
    }

    /// Says what is going on, for a person to read.
    #[must_use]
    pub fn with_message(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()),
            ..self
        }
    }

    /// How much is done.
    pub fn done(&self) -> f64 {
        self.done
    }

    /// How much there is to do, if that is known.
    pub fn total(&self) -> Option<f64> {
        self.total
    }

    /// What is going on.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// The id of the call that reported this.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }
}

impl ToolContext {
    /// Sets the listener for progress reports. `listener` runs on the tool's thread, so it should
    /// be quick.
    #[must_use]
    pub fn with_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.progress = Some(Arc::new(listener));
        self
    }

    /// Tells the host how far the call has come. Does nothing if nobody listens, or once the
    /// call is cancelled or has timed out.
    pub fn report_progress(&self, progress: Progress) {
        if let Some(listener) = &self.progress
            && !self.is_cancelled()
        {
            listener(Progress {
                call_id: self.call_id.clone(),
                ..progress
            });
        }
    }
}
