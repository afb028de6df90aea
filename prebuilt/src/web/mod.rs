//! Tools that fetch URLs, and the guarded client that they share.
//!
//! Needs the `web` feature.
//!
//! `fetch_url` and `web_fetch` are discovered with their default options, and reach only public
//! addresses. To set options, or to have `http_request`, build the tool here and register it.
//!
//! ```
//! use toolwright::Registry;
//! use toolwright_prebuilt::web::{self, Extract, HttpRequestOptions, WebFetchOptions};
//!
//! let mut registry = Registry::new();
//! registry.register(web::web_fetch(WebFetchOptions::default().extract(Extract::Markdown))?)?;
//! registry.register(web::http_request(
//!     HttpRequestOptions::default()
//!         .allowed_hosts(["https://api.example.com"])
//!         .default_header("authorization", "Bearer 0123456789"),
//! )?)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Responses
//!
//! A body is decompressed (gzip or deflate), and then decoded as [`Response::text`] describes. The
//! encoding is never guessed, and a note says if bytes were replaced. A binary body is an error
//! that names its type. An incomplete body is an error too.
//!
//! HTML conversion stops, with `truncated` and a note, after 100,000 elements and runs of text. A
//! large page may have more: one for every 5 bytes in `fetch_url`, and for every 10 in `web_fetch`.
//!
//! # Redaction
//!
//! A secret that a server echoes is redacted as it is, and as escaped for JSON or a URL. A redirect
//! with a secret in its URL is not followed to another origin. The headers `accept`,
//! `accept-language`, `cache-control`, `content-type`, `user-agent` and `*-version` do not count as
//! secrets.

mod address;
mod client;
mod decode;
mod error;
mod fetch_url;
mod guard;
mod hosts;
mod http_request;
mod operator_headers;
mod options;
mod page;
mod request;
mod response;
mod web_fetch;

use std::sync::LazyLock;

use serde_json::json;
use toolwright::Tool;

pub use self::address::is_public_address;
pub use self::client::GuardedClient;
pub use self::error::{FetchError, FetchErrorKind};
use self::operator_headers::DefaultHeaders;
pub use self::options::{
    ClientOptions, Extract, FetchUrlOptions, HttpRequestOptions, WebFetchOptions,
};
use self::page::Conversion;
pub use self::request::{Method, Request};
pub use self::response::Response;
use crate::OptionsError;
use crate::support::html::Format;
use crate::support::http::registry_timeout;
use crate::support::wording::append_description;

/// `fetch_url`: the text of a page, in pieces of at most 20,000 characters.
///
/// A final status outside 2xx is an error such as `HTTP error: 404`, with `status_code`. Its `body`
/// has the first 2,000 characters of what arrived within a second.
///
/// If the page is longer than `max_response_bytes`, the last piece has `truncated` and a note, and
/// no `next_start_index`.
///
/// # Errors
/// If an option is malformed or zero.
pub fn fetch_url(options: FetchUrlOptions) -> Result<Tool, OptionsError> {
    let timeout_ms = fetch_url::MAX_TIMEOUT_MS;
    let client = GuardedClient::from_parts(&options.network(), timeout_ms, &DefaultHeaders::NONE)?;
    let tool = with_hosts_in_description(fetch_url::fetch_url_tool(), &client);
    Ok(tool.with_state(fetch_url::FetchUrl(client)))
}

/// `web_fetch`: the status and body of a GET request, with HTML as it is or converted.
///
/// # Errors
/// If an option is malformed or zero.
pub fn web_fetch(options: WebFetchOptions) -> Result<Tool, OptionsError> {
    let timeout_ms = options.timeout_ms;
    let client = GuardedClient::from_parts(&options.network(), timeout_ms, &DefaultHeaders::NONE)?;
    let (conversion, told) = match options.extract {
        Extract::Raw => (Conversion::None, ""),
        Extract::Markdown => (
            Conversion::Content(Format::Markdown),
            " HTML is converted to Markdown, without navigation.",
        ),
        Extract::Text => (
            Conversion::Content(Format::Text),
            " HTML is converted to plain text, without navigation.",
        ),
    };
    let tool = append_description(web_fetch::web_fetch_tool(), told);
    Ok(with_hosts_in_description(tool, &client)
        .with_timeout(registry_timeout(timeout_ms))
        .with_state(web_fetch::WebFetch { client, conversion }))
}

/// `http_request`: any of the allowed methods to any of the allowed hosts, with headers and a body.
///
/// A model cannot set `host`, `content-length`, `transfer-encoding`, `connection`, `upgrade`,
/// `accept-encoding` or a method override. A GET sends no body.
///
/// # Errors
/// If no host or no method is allowed, or an option is malformed or zero.
pub fn http_request(options: HttpRequestOptions) -> Result<Tool, OptionsError> {
    let mut network = options.network();
    // For this tool, a missing list is an error just as an empty one is.
    network.allowed_hosts.get_or_insert_default();
    if options.allowed_methods.is_empty() {
        let reason = "must name at least one method";
        return Err(OptionsError::new("allowed_methods", reason));
    }
    let client = GuardedClient::from_parts(&network, options.timeout_ms, &options.default_headers)?;
    let tool = with_hosts_in_description(http_request::http_request_tool(), &client)
        .with_timeout(registry_timeout(options.timeout_ms))
        .with_state(http_request::HttpRequest(client));
    let methods = json!({"enum": options.allowed_methods});
    OptionsError::narrow(tool, "allowed_methods", "method", methods)
}

fn with_hosts_in_description(tool: Tool, client: &GuardedClient) -> Tool {
    match client.allowed_hosts() {
        Some(hosts) => append_description(tool, &format!(" Allowed hosts: {hosts}.")),
        None => tool,
    }
}

/// The client of the discovered tools.
fn default_client() -> &'static GuardedClient {
    static CLIENT: LazyLock<GuardedClient> = LazyLock::new(|| {
        GuardedClient::new(ClientOptions::default()).expect("the default options are valid")
    });
    &CLIENT
}
