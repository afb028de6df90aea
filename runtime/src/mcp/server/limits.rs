//! The bounds on what a server keeps and waits for.

use std::time::Duration;

use crate::mcp::MIB;

/// The bounds that a [`Server`](super::Server) puts on its clients. Those on one call are the
/// registry's [`Limits`](crate::Limits).
///
/// ```
/// use toolwright::Registry;
/// use toolwright::mcp::{Server, ServerLimits};
///
/// let server = Server::new(Registry::new()).with_limits(ServerLimits::new().users(100_000));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct ServerLimits {
    pub(super) bytes_in_flight: usize,
    pub(super) users: usize,
    pub(super) resource_bytes: usize,
    pub(super) page_size: Option<usize>,
    pub(super) idle_time: Duration,
    pub(super) answer_time: Duration,
    pub(super) transfer_time: Duration,
}

/// A cap on durations, since adding a huge one to an `Instant` overflows.
const MAX_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);

impl ServerLimits {
    /// The defaults, which each method states.
    pub const fn new() -> Self {
        Self {
            bytes_in_flight: 256 * MIB,
            users: 10_000,
            resource_bytes: 16 * MIB,
            page_size: None,
            idle_time: Duration::from_secs(30 * 60),
            answer_time: Duration::from_secs(10 * 60),
            transfer_time: Duration::from_secs(120),
        }
    }

    /// The most bytes of unanswered requests and unread replies: 256 MiB, half for each. One user
    /// may take a quarter. A message that is alone always fits, and one of up to 4 KiB is not counted.
    pub fn bytes_in_flight(mut self, bytes: usize) -> Self {
        self.bytes_in_flight = bytes;
        self
    }

    /// The most users that are kept: 10,000. The one who has been idle longest is evicted. A user
    /// with a request in progress or an open MCP session stays, even past this limit.
    pub fn users(mut self, count: usize) -> Self {
        self.users = count;
        self
    }

    /// The largest resource, and the largest prompt: 16 MiB. A larger one is an error, and is never cut.
    pub fn resource_bytes(mut self, bytes: usize) -> Self {
        self.resource_bytes = bytes;
        self
    }

    /// The most entries on a page of any list. Until this is set, a page has 1,000 resources or
    /// prompts, and all tools are on one page, since some clients read only the first.
    pub fn page_size(mut self, entries: usize) -> Self {
        self.page_size = Some(entries.max(1));
        self
    }

    /// How long an idle user is kept, and an idle MCP session: 30 minutes.
    pub fn idle_time(mut self, time: Duration) -> Self {
        self.idle_time = time.min(MAX_TIME);
        self
    }

    /// How long a client has to answer a question: 10 minutes.
    pub fn answer_time(mut self, time: Duration) -> Self {
        self.answer_time = time.min(MAX_TIME);
        self
    }

    /// How long an HTTP client has to send a request, and again to read a reply: 120 seconds.
    pub fn transfer_time(mut self, time: Duration) -> Self {
        self.transfer_time = time.min(MAX_TIME);
        self
    }
}

impl Default for ServerLimits {
    fn default() -> Self {
        Self::new()
    }
}
