//! The tools that run code, with real bash, Python and Chromium.
//!
//! Pages come only from a test's own loopback servers, and every host name goes to a resolver of
//! the test's own.
#![cfg(target_os = "linux")]

mod catalogue;
mod leftovers;
mod python;
#[path = "../tools/signature.rs"]
mod signature;
mod support;
mod terminal;
