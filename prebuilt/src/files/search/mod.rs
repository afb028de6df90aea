//! The two searches, and what they share.

mod gitignore;
mod glob;
mod lines;
pub(super) mod literal;
mod matcher;
pub(super) mod pattern;
mod scan;
