//! How to reach a server, and how far to trust it.

use std::fmt;
use std::process::Command;
use std::time::Duration;

use super::child::Program;

/// An MCP server whose tools can be [mounted](crate::Registry::mount).
///
/// ```
/// use std::time::Duration;
/// use toolwright::mcp::Remote;
///
/// let remote = Remote::http("https://tools.example.com/mcp")
///     .with_token("a-long-random-secret")
///     .with_call_timeout(Duration::from_secs(120));
/// ```
#[must_use]
pub struct Remote {
    pub(super) place: Place,
    pub(super) headers: Vec<(String, String)>,
    pub(super) connect_timeout: Duration,
    pub(super) call_timeout: Option<Duration>,
    pub(super) trusts_annotations: bool,
    pub(super) skips_unusable: bool,
}

pub(super) enum Place {
    Child(Box<Program>),
    Url(String),
}

impl Remote {
    /// A program to start, which speaks MCP on its standard input and output. Its standard error,
    /// directory and environment are as `command` has them, less `TOOLWRIGHT_MCP_TOKEN` and
    /// `TOOLWRIGHT_MCP_SIGNING_KEY`.
    ///
    /// If it dies, the calls in progress fail and the next one starts it again.
    pub fn command(command: Command) -> Self {
        Self::at(Place::Child(Box::new(Program::new(command))))
    }

    /// A Streamable HTTP server at an `http` or `https` URL.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Place::Url(url.into()))
    }

    fn at(place: Place) -> Self {
        Self {
            place,
            headers: Vec::new(),
            connect_timeout: Duration::from_secs(60),
            call_timeout: None,
            trusts_annotations: false,
            skips_unusable: false,
        }
    }

    /// Sends `Authorization: Bearer <token>` with every HTTP request.
    pub fn with_token(self, token: impl AsRef<str>) -> Self {
        self.with_header("authorization", format!("Bearer {}", token.as_ref().trim()))
    }

    /// Sends a header with every HTTP request. Its value is treated as a secret.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets how long the server may take to start, and again to list its tools: 60 seconds. Zero
    /// means no limit.
    pub fn with_connect_timeout(mut self, timeout: Duration) -> Self {
        self.connect_timeout = timeout;
        self
    }

    /// Sets how long a call may take: 30 seconds, as for any tool. Zero means no limit.
    pub fn with_call_timeout(mut self, timeout: Duration) -> Self {
        self.call_timeout = Some(timeout);
        self
    }

    /// Believes the server when it says that a tool is read-only, not destructive or idempotent.
    /// Otherwise every tool counts as destructive. Its tools taint either way.
    pub fn with_trusted_annotations(mut self) -> Self {
        self.trusts_annotations = true;
        self
    }

    /// Leaves out a tool whose name or entry is unusable, rather than failing the whole mount.
    /// [`Mount::skipped`](super::Mount::skipped) lists them.
    pub fn with_unusable_tools_skipped(mut self) -> Self {
        self.skips_unusable = true;
        self
    }

    /// The program or the origin. Arguments, paths and queries may hold secrets.
    pub(super) fn label(&self) -> String {
        match &self.place {
            Place::Child(program) => program.name.clone(),
            Place::Url(url) => super::http::parse_url(url)
                .map_or_else(|_| "?".to_owned(), |url| url.origin().ascii_serialization()),
        }
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote")
            .field("server", &self.label())
            .finish_non_exhaustive()
    }
}
