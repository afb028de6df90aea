//! Compiles and runs every Rust example in the README and under `docs/`.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
