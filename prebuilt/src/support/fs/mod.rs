//! Confinement to the root, and atomic changes to a file, for every tool that touches files.

pub(crate) mod atomic;
pub(crate) mod errors;
pub(crate) mod lock;
pub(crate) mod lookalike;
#[cfg(any(feature = "files", feature = "query"))]
pub(crate) mod text;
pub(crate) mod workspace;
