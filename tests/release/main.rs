//! What programs and models depend on, against snapshots.

mod api;
mod snapshot;
mod tools;
