//! `http_request`.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use toolwright::{State, ToolContext, ToolError, tool};

use super::page::{Conversion, Page};
use super::request::is_reserved;
use super::{FetchErrorKind, GuardedClient, Method, Request};
use crate::support::wording::Examples;

pub(super) struct HttpRequest(pub(super) GuardedClient);

/// Send an HTTP request and return the status and the body as text. A 4xx or 5xx status is
/// returned like any other.
#[tool(tags = ["web", "http", "network"], capabilities = ["network_access"], destructive, taints, register = false, overridable)]
pub(super) async fn http_request(
    /// An absolute http or https URL.
    url: &str,
    /// The HTTP method.
    #[arg(default)]
    method: Method,
    /// Request headers, by name.
    headers: Option<BTreeMap<String, String>>,
    /// The request body, for any method but GET. Without a content-type header it is sent as
    /// application/json if it is a JSON object or array, else as text/plain.
    body: Option<&str>,
    ctx: &ToolContext,
    tool: State<HttpRequest>,
) -> Result<Page, ToolError> {
    let client = &tool.0;
    let headers = headers.unwrap_or_default();
    let has_type = headers
        .keys()
        .any(|name| name.eq_ignore_ascii_case("content-type"));
    let mut request = Request::new(method, url);
    let mut ignored = Examples::default();
    for (name, value) in headers {
        if is_reserved(&name) || client.sets_header(&name) {
            ignored.add(name);
        } else {
            request = request.header(name, value);
        }
    }
    let mut notes = Vec::from_iter(ignored.note("These headers cannot be set, and were ignored"));
    match body.filter(|body| !body.is_empty()) {
        Some(_) if method == Method::Get => notes.push("A GET sends no body".to_owned()),
        Some(body) if has_type => request = request.body(body),
        Some(body) => request = request.header("content-type", media_type(body)).body(body),
        None => {}
    }

    let response = client.send(request).await.map_err(|error| {
        let is_unknown = matches!(
            error.kind(),
            FetchErrorKind::Timeout | FetchErrorKind::Transport
        );
        if is_unknown && method != Method::Get {
            return error.with_hint("The server may have acted on it; check before repeating it.");
        }
        error
    })?;
    let mut page = Page::read_as_result(response, Conversion::None, client, ctx).await?;
    page.notes.append(&mut notes);
    Ok(page)
}

fn media_type(body: &str) -> &'static str {
    if body.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(body).is_ok()
    {
        "application/json"
    } else {
        "text/plain; charset=utf-8"
    }
}
