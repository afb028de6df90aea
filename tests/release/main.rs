//! What programs and models depend on, against snapshots.

mod api;
mod features;
mod first_release;
mod prebuilt;
mod reference;
mod released;
mod snapshot;
mod tools;
mod typescript;
