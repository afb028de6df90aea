//! What comes back from a call.

mod attach;
mod error;
mod finite;
mod output;
mod pending;
mod repair;
mod structured;

pub(crate) use attach::{link_text, not_shown};
pub(crate) use error::Receipt;
pub use error::{ErrorKind, Fault, ToolError};
pub use output::{Block, Image, Output};
pub use pending::PendingCall;
pub(crate) use pending::{PENDING_VERSION, StoredCall, StoredTaint};
pub use repair::{Repair, RepairKind};
pub use structured::Structured;

use std::sync::Arc;

use crate::Limits;

#[doc(hidden)]
pub type Outcome = Result<Output, ToolError>;

/// The outcome of a call, ready to be shown to a model whether it succeeded or not.
#[derive(Clone, Debug)]
#[must_use]
pub struct ToolResult {
    pub(crate) outcome: Outcome,
    pub(crate) repairs: Vec<Repair>,
    pub(crate) is_tainted: bool,
    is_cut: bool,
    /// The tool ended the run, although policy may have replaced its output since.
    pub(crate) ends_run: bool,
    /// Behind one pointer, since nearly every result has none.
    pub(crate) pending: Option<Arc<Vec<PendingCall>>>,
}

impl ToolResult {
    /// Whether the call failed, in the framework or in the tool.
    pub fn is_error(&self) -> bool {
        self.outcome.is_err()
    }

    /// What the model is to read.
    #[inline]
    pub fn text(&self) -> &str {
        match &self.outcome {
            Ok(output) => output.as_text(),
            Err(error) => error.text(),
        }
    }

    /// What the tool returned, if it succeeded.
    pub fn output(&self) -> Option<&Output> {
        self.outcome.as_ref().ok()
    }

    /// Why the call failed, if it did.
    pub fn error(&self) -> Option<&ToolError> {
        self.outcome.as_ref().err()
    }

    /// The call, if it was [deferred](ErrorKind::Deferred), for the host to store and resume.
    pub fn pending(&self) -> Option<&PendingCall> {
        self.pending_calls().first()
    }

    /// Every deferred call. A tool that [calls others](crate::Tool::with_registry) may leave several.
    pub fn pending_calls(&self) -> &[PendingCall] {
        self.pending.as_deref().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn add_pending(&mut self, calls: impl IntoIterator<Item = PendingCall>) {
        for call in calls {
            Arc::make_mut(self.pending.get_or_insert_default()).push(call);
        }
    }

    /// Puts `text` in place of all that is written.
    pub(crate) fn replace_text(&mut self, text: String) {
        match &mut self.outcome {
            Ok(output) => output.replace_text(text),
            Err(error) => error.replace_text(text),
        }
    }

    /// What was repaired in the arguments. The model is not told.
    ///
    /// Only the first 1,000 repairs are listed.
    pub fn repairs(&self) -> &[Repair] {
        &self.repairs
    }

    /// Whether this came from a tool that `taints`, and so may hold untrusted text.
    pub fn is_tainted(&self) -> bool {
        self.is_tainted
    }

    /// Whether the middle of its text was left out, to keep it within [`Limits::result_bytes`].
    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    /// Whether the tool asked to end the agent's run. See [`Output::ending_run`].
    pub fn ends_run(&self) -> bool {
        self.ends_run || self.output().is_some_and(Output::ends_run)
    }

    /// The outcome alone, for programs.
    pub fn into_result(self) -> Result<Output, ToolError> {
        self.outcome
    }

    #[inline]
    pub(crate) fn limit(&mut self, limits: &Limits) {
        if matches!(&self.outcome, Ok(output) if output.is_within(limits)) {
            return;
        }
        self.is_cut |= self.text().len() > limits.result_bytes;
        match &mut self.outcome {
            Ok(output) => output.limit(limits),
            Err(error) => error.limit(limits),
        }
    }
}

impl From<Result<Output, ToolError>> for ToolResult {
    #[inline]
    fn from(outcome: Result<Output, ToolError>) -> Self {
        Self {
            outcome,
            repairs: Vec::new(),
            is_tainted: false,
            is_cut: false,
            ends_run: false,
            pending: None,
        }
    }
}

impl From<Output> for ToolResult {
    fn from(output: Output) -> Self {
        Ok(output).into()
    }
}

impl From<ToolError> for ToolResult {
    fn from(error: ToolError) -> Self {
        Err(error).into()
    }
}
