//! What a step of the pipeline gives.
//!
//! Steps are plain functions, each of which ends by calling the next. Only one that has to wait
//! makes a future, so a step with nothing to do costs one test, and no state.

use crate::ToolResult;
use crate::platform::BoxFuture;
use crate::result::Outcome;

/// The result of a step and all those after it.
pub(super) enum Rest<'a> {
    Ready(Outcome),
    Pending(BoxFuture<'a, ToolResult>),
}

impl<'a> Rest<'a> {
    #[inline]
    pub(super) fn pending(work: impl Future<Output = ToolResult> + Send + 'a) -> Self {
        Self::Pending(Box::pin(work))
    }

    pub(super) async fn wait(self) -> ToolResult {
        match self {
            Self::Ready(outcome) => outcome.into(),
            Self::Pending(work) => work.await,
        }
    }
}
