//! MCP in both directions, against real processes and sockets and the official tools.

mod arguments;
mod conformance;
mod faulty;
mod fixture;
mod fixture_questions;
mod http;
mod mount;
mod mount_faults;
mod mounted;
mod node_servers;
mod oauth;
mod overload;
mod policy;
mod process;
mod python;
mod questions;
mod sdk_users;
mod streams;
mod structured;
mod users;
mod wire;
