//! Why an operation on a memory store failed.

use std::error::Error;
use std::fmt::{self, Display};

pub(super) type Result<T, E = MemoryError> = std::result::Result<T, E>;

/// A failure of a [`Memory`](super::Memory) or a [`Graph`](super::Graph).
#[derive(Clone, Debug)]
pub struct MemoryError {
    kind: MemoryErrorKind,
    message: String,
}

/// What sort of failure a [`MemoryError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryErrorKind {
    /// A value is empty, too long, or otherwise cannot be stored.
    Invalid,
    /// An id names nothing in this scope or graph.
    NotFound,
    /// The store is locked, full, damaged or out of reach.
    Unavailable,
    /// A later release wrote the store.
    NewerFormat,
    /// The store's vectors come from another embedder.
    OtherEmbedder,
    /// The embedder failed, or refused a text.
    Embedding,
}

impl MemoryError {
    /// What sort of failure this is.
    pub fn kind(&self) -> MemoryErrorKind {
        self.kind
    }

    pub(super) fn new(kind: MemoryErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self { kind, message }
    }

    pub(super) fn invalid(message: impl Into<String>) -> Self {
        Self::new(MemoryErrorKind::Invalid, message)
    }

    pub(super) fn not_found(what: &str, id: impl Display) -> Self {
        Self::new(MemoryErrorKind::NotFound, format!("{what} not found: {id}"))
    }

    pub(super) fn unavailable(cause: impl Display) -> Self {
        let message = format!("memory store is unavailable: {cause}");
        Self::new(MemoryErrorKind::Unavailable, message)
    }

    pub(super) fn embedding(cause: impl Display) -> Self {
        let message = format!("embedding failed: {cause}");
        Self::new(MemoryErrorKind::Embedding, message)
    }
}

impl Display for MemoryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for MemoryError {}
