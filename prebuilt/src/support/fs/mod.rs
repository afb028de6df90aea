//! Confinement to the root, and atomic changes to a file, for every tool that touches files.

pub(crate) mod atomic;
pub(crate) mod errors;
#[cfg(feature = "files")]
pub(crate) mod text;
pub(crate) mod workspace;
