//! Limiting how often each user may call.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::{Call, Middleware, Next};
use crate::ToolResult;
use crate::platform::Instant;

/// Lets each [user](crate::ToolContext::user_id) make so many calls in any one period, of all the
/// tools that it wraps together. Calls with no user id count as one user's. A call past the limit is
/// [refused](crate::ErrorKind::Refused), is told when to try again, and does not count.
///
/// ```
/// use std::time::Duration;
/// use toolwright::Registry;
/// use toolwright::policy::RateLimit;
///
/// let registry = Registry::new().with_middleware(RateLimit::new(100, Duration::from_secs(60)));
/// ```
pub struct RateLimit {
    calls: usize,
    period: Duration,
    history: Mutex<History>,
}

/// The calls of the last period. Nothing older is kept, so a user who has left takes no memory.
#[derive(Default)]
struct History {
    /// The user of each call, oldest first.
    order: VecDeque<Option<String>>,
    times: HashMap<Option<String>, VecDeque<Instant>>,
}

impl RateLimit {
    /// Allows `calls` in any `period`.
    pub fn new(calls: usize, period: Duration) -> Self {
        let history = Mutex::default();
        Self {
            calls,
            period,
            history,
        }
    }

    /// Counts a call, or says how long it is until there is room for one.
    fn admit(&self, user: Option<String>) -> Result<(), Duration> {
        let mut history = self.history.lock().unwrap_or_else(PoisonError::into_inner);
        let History { order, times } = &mut *history;
        let now = Instant::now();
        while let Some(oldest) = order.front()
            && let Some(own) = times.get_mut(oldest)
            && own.front().is_some_and(|time| now - *time >= self.period)
        {
            own.pop_front();
            if own.is_empty() {
                times.remove(oldest);
            }
            order.pop_front();
        }
        let own = times.get(&user);
        if own.map_or(0, VecDeque::len) >= self.calls {
            let since = own.and_then(VecDeque::front).map(|oldest| now - *oldest);
            return Err(self.period.saturating_sub(since.unwrap_or_default()));
        }
        times.entry(user.clone()).or_default().push_back(now);
        order.push_back(user);
        Ok(())
    }
}

impl Middleware for RateLimit {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        let Err(wait) = self.admit(call.context().user_id().map(str::to_owned)) else {
            return next.run(call).await;
        };
        let seconds = wait.as_secs_f64().ceil();
        let Self { calls, period, .. } = self;
        call.refuse(format_args!(
            "the rate limit of {calls} in {period:?} is used up. Try again in {seconds} s."
        ))
    }
}

impl fmt::Debug for RateLimit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RateLimit")
            .field("calls", &self.calls)
            .field("period", &self.period)
            .finish_non_exhaustive()
    }
}
