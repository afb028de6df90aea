//! The guarded client and the three tools on it.

mod addresses;
mod bodies;
mod client;
mod fetch_url;
mod guard;
mod http_request;
mod redirects;
mod web_fetch;
