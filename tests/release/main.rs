//! What programs and models depend on, against snapshots.

mod api;
mod prebuilt;
mod reference;
mod snapshot;
mod tools;
mod typescript;
