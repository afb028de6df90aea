//! The fetching and search tools, against servers on the loopback address.
//!
//! No test sends anything elsewhere. Every host name goes to a resolver of the test's own, other
//! addresses are only ever given to `GuardedClient::check`, which does not connect, and every search
//! tool has a base URL and credentials, or runs in a program whose environment names a local
//! metadata server.

mod catalogue;
mod config;
mod fetch;
mod search;
mod secrets;
mod server;
#[path = "../tools/signature.rs"]
mod signature;
mod support;
