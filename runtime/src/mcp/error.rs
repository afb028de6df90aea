//! Why a server could not be run or mounted.

use std::fmt;

/// A server could not be run or mounted. A failed call is a [`ToolError`](crate::ToolError) instead.
#[derive(Clone)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The peer's answer, if that is the error.
    pub(super) refusal: Option<Box<rmcp::ErrorData>>,
}

/// What kind of failure an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An address, URL, token, header, origin or prefix is not acceptable.
    Settings,
    /// A tool, a resource or a prompt cannot be served or registered.
    Tools,
    /// A process or a connection could not be opened, or has ended.
    Connection,
    /// The server wants a token, or another one.
    Unauthorized,
    /// The server did not answer in time.
    Timeout,
    /// The peer answered with an error, broke the protocol or went past a limit.
    Protocol,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            refusal: None,
        }
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(super) fn within(self, context: impl fmt::Display) -> Self {
        Self::new(self.kind, format_args!("{context}: {self}"))
    }
}

/// The innermost cause, which unlike the error itself does not quote the URL.
pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| (*cause).source());
    causes
        .last()
        .map_or_else(|| "no cause is known".to_owned(), ToString::to_string)
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Reads well when `main` returns it.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.message, self.kind)
    }
}

impl std::error::Error for Error {}
