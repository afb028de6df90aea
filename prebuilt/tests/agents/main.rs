//! The agents: their tools and limits with scripted runners, and the loop and the program through
//! the HTTP client, against scripted servers on the loopback address.

mod client;
mod contract;
mod formats;
mod limits;
mod messages;
mod program;
mod recovery;
mod retries;
#[path = "../web/server.rs"]
mod server;
#[path = "../tools/signature.rs"]
mod signature;
mod support;
mod wire;
