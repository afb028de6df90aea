//! When a request is sent again, and after how long. The model client, the search services and
//! the embedder all follow this policy, and differ only in their numbers.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use super::transport::{Cause, Diagnosis, Failure, Reply};

pub(crate) struct Retry {
    pub(crate) max_attempts: u32,
    /// Doubled for each further attempt, unless the server names a wait.
    pub(crate) first_backoff: Duration,
}

impl Retry {
    /// Repeats `attempt` while that can help. `max_wait` gives the longest wait that the caller
    /// can afford now; a failure that needs a longer one is returned at once.
    pub(crate) async fn run<T, Attempt: Future<Output = Result<T, Failure>>>(
        &self,
        max_wait: impl Fn() -> Duration,
        attempt: impl Fn() -> Attempt,
    ) -> Result<T, Failure> {
        let mut attempts = 0;
        let mut backoff = self.first_backoff;
        loop {
            let failure = match attempt().await {
                Ok(value) => return Ok(value),
                Err(failure) => failure,
            };
            attempts += 1;
            let wait = match &failure {
                Failure::Dropped(_) => backoff,
                // On the first attempt, the address is probably wrong. Later, the server was
                // there a moment ago and may be restarting.
                Failure::Unreachable(_) if attempts > 1 => backoff,
                Failure::Refused(reply, diagnosis) if is_temporary(reply, diagnosis) => {
                    requested_wait(reply, diagnosis).unwrap_or(backoff)
                }
                _ => return Err(failure),
            };
            let max_wait = max_wait();
            if attempts == self.max_attempts || wait > max_wait {
                return Err(failure);
            }
            tokio::time::sleep(with_jitter(wait, max_wait)).await;
            backoff *= 2;
        }
    }
}

/// Whether the same request may succeed later.
pub(super) fn is_temporary(reply: &Reply, diagnosis: &Diagnosis) -> bool {
    if diagnosis.cause != Cause::Unknown {
        return false;
    }
    match reply.header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => is_temporary_status(reply.status),
    }
}

/// OpenAI and Anthropic answer 409 when a lock times out.
pub(super) fn is_temporary_status(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..600)
}

/// The longer of the waits that the headers and the body ask for.
pub(super) fn requested_wait(reply: &Reply, diagnosis: &Diagnosis) -> Option<Duration> {
    retry_after(reply).max(diagnosis.wait)
}

fn retry_after(reply: &Reply) -> Option<Duration> {
    if let Some(milliseconds) = reply.header("retry-after-ms").and_then(seconds) {
        return Some(milliseconds / 1000);
    }
    let date = |name| httpdate::parse_http_date(reply.header(name)?).ok();
    let Some(then) = date("retry-after") else {
        return seconds(reply.header("retry-after")?);
    };
    // By the server's own clock, since ours may differ from it.
    let now = date("date").unwrap_or_else(SystemTime::now);
    Some(then.duration_since(now).unwrap_or_default())
}

pub(crate) fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// Up to a quarter longer, so that clients that failed together do not return together. It is
/// never shorter, which a server would refuse, and leaves half of the spare time for the request.
fn with_jitter(wait: Duration, max_wait: Duration) -> Duration {
    let max_jitter = (wait / 4).min((max_wait - wait) / 2);
    let thousandths = (RandomState::new().hash_one(()) % 1000) as u32;
    wait + max_jitter / 1000 * thousandths
}
