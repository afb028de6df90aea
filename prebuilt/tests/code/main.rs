//! The tools that run code, with real bash, Python and Chromium.
//!
//! Pages come only from a test's own loopback servers, and every host name goes to a resolver of
//! the test's own.
#![cfg(target_os = "linux")]

mod browser;
mod catalogue;
mod leftovers;
mod python;
mod served;
#[expect(dead_code, reason = "the web tests use the rest")]
#[path = "../web/server.rs"]
mod server;
#[path = "../tools/signature.rs"]
mod signature;
mod support;
mod terminal;
mod users;
mod waiting;
