//! MCP in both directions, against real processes and sockets and the official tools.

mod arguments;
mod conformance;
mod faulty;
mod fixture;
mod http;
mod mount;
mod mount_faults;
mod node_servers;
mod policy;
mod process;
mod python;
mod streams;
mod structured;
mod wire;
