//! Confinement to the root, and atomic changes to a file, for every tool that touches files.

pub(crate) mod atomic;
pub(crate) mod errors;
pub(crate) mod workspace;
