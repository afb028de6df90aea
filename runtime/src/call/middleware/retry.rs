//! Trying a call again.

use std::hash::{BuildHasher as _, RandomState};
use std::time::Duration;

use super::{Call, Middleware, Next};
use crate::platform::sleep;
use crate::{ErrorKind, ToolResult};

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(10);

/// Repeats a call that failed with an error marked [`retryable`](crate::ToolError::retryable), or
/// that timed out if its tool is `read_only` or `idempotent`. Nothing else is repeated.
///
/// If a tool passes on the error of a call that it made itself, it is retried only if it marks that
/// error `retryable` again. If a later attempt is refused, the refusal says that the tool has
/// already run.
///
/// ```
/// use toolwright::policy::Retry;
/// use toolwright::{Filter, Registry};
///
/// let registry = Registry::new().with_middleware_for(Filter::any_tag(["web"]), Retry::new(3));
/// ```
#[derive(Clone, Debug)]
pub struct Retry {
    attempts: u32,
    backoff: Duration,
}

impl Retry {
    /// Makes up to `attempts` in all, each with the tool's whole time-out. Zero counts as one.
    pub fn new(attempts: u32) -> Self {
        let backoff = FIRST_BACKOFF;
        Self { attempts, backoff }
    }

    /// Sets the wait before the second attempt: 100 ms. Each later one is twice as long, up to 10
    /// seconds or this, whichever is more. Every wait is shortened by up to half, at random, so that
    /// calls which failed together do not return together.
    #[must_use]
    pub fn with_backoff(self, backoff: Duration) -> Self {
        Self { backoff, ..self }
    }
}

impl Middleware for Retry {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        let mut backoff = self.backoff;
        for _ in 1..self.attempts {
            let result = next.run(call).await;
            if !may_repeat(call, &result) {
                return result;
            }
            sleep(jittered(backoff)).await;
            backoff = backoff.saturating_mul(2).min(MAX_BACKOFF.max(self.backoff));
        }
        next.run(call).await
    }
}

fn may_repeat(call: &Call<'_>, result: &ToolResult) -> bool {
    let (Some(error), Some(tool)) = (result.error(), call.tool()) else {
        return false;
    };
    let is_harmless = tool.is_read_only() || tool.is_idempotent();
    error.is_retryable() || (error.kind() == ErrorKind::Timeout && is_harmless)
}

fn jittered(backoff: Duration) -> Duration {
    let thousandths = (RandomState::new().hash_one(()) % 500) as u32;
    backoff - backoff / 1000 * thousandths
}
