//! What programs and models depend on, against snapshots.

mod api;
mod prebuilt;
mod snapshot;
mod tools;
