//! Who is let in, and what each path serves.

use std::sync::Arc;

use http::request::Parts;
use http::uri::Authority;
use http::{Method, Request, StatusCode, header};
use hyper::body::Incoming;
use subtle::ConstantTimeEq as _;

use super::http::{Refusal, Response, json, read, read_json, whole};
use super::{Site, calls, describe, summary};
use crate::mcp::Admission;
use crate::platform::run_blocking;

/// The largest recording that the page opens. `replay` has no such limit.
const MAX_RECORDING_BYTES: usize = 512 * 1024 * 1024;

const PAGE: &str = include_str!("page/index.html");
const STYLE: &str = include_str!("page/style.css");

macro_rules! scripts {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("page/", $name)))),*]
    };
}

const SCRIPTS: &[(&str, &str)] = &scripts![
    "api.js",
    "app.js",
    "arguments.js",
    "definitions.js",
    "dom.js",
    "entry.js",
    "fields.js",
    "history.js",
    "json.js",
    "list.js",
    "question.js",
    "recording.js",
    "result.js",
    "schema.js"
];

pub(super) async fn answer(site: &Arc<Site>, request: Request<Incoming>) -> Response {
    let (request, body) = request.into_parts();
    let answer = match admit(site, &request) {
        Ok(path) => route(site, &request.method, path, body).await,
        Err(refusal) => Err(refusal),
    };
    answer.unwrap_or_else(Refusal::into_response)
}

/// Gives the path after the token. The page has the token in its query, and all else as the first
/// segment, so that the page's own relative addresses carry it. A cookie would go to other ports too.
fn admit<'r>(site: &Site, request: &'r Parts) -> Result<&'r str, Refusal> {
    let forbidden = |message| Err(Refusal::new(StatusCode::FORBIDDEN, message));
    let own = Admission::default();
    let host = request.headers.get(header::HOST);
    let is_readable = host.is_some_and(|host| Authority::try_from(host.as_bytes()).is_ok());
    if !is_readable || !own.admits_host(request) {
        return forbidden("This Host is not allowed.");
    }
    let mut origins = request.headers.get_all(header::ORIGIN).iter();
    if !origins.all(|origin| own.admits_origin(origin, request)) {
        return forbidden("This Origin is not allowed.");
    }
    let mut query = request.uri.query().unwrap_or_default().split('&');
    let (token, path) = match request.uri.path().trim_start_matches('/') {
        "" => (
            query
                .find_map(|pair| pair.strip_prefix("token="))
                .unwrap_or_default(),
            "",
        ),
        path => path.split_once('/').unwrap_or_default(),
    };
    if !bool::from(token.as_bytes().ct_eq(site.token.as_bytes())) {
        return forbidden("Open the address that the inspect command printed, with its token.");
    }
    Ok(path)
}

async fn route(
    site: &Arc<Site>,
    method: &Method,
    path: &str,
    body: Incoming,
) -> Result<Response, Refusal> {
    let max_bytes = site.server.max_request_bytes();
    let own = site.clone();
    Ok(match (method, path) {
        (&Method::GET, "") => whole(
            "text/html; charset=utf-8",
            PAGE.replace("{token}", &site.token),
        ),
        (&Method::GET, "style.css") => whole("text/css; charset=utf-8", STYLE),
        (&Method::GET, "api/catalogue") => {
            blocking(move || Ok(json(&describe::catalogue(&own)))).await?
        }
        (&Method::GET, "api/history") => whole("application/jsonl", site.history.recording()),
        (&Method::GET, name) => {
            let script = SCRIPTS.iter().find(|(known, _)| *known == name);
            let (_, text) = script.ok_or_else(|| Refusal::not_found("file"))?;
            whole("text/javascript; charset=utf-8", *text)
        }
        (&Method::POST, "api/describe") => {
            let key = read_json(body, max_bytes).await?;
            blocking(move || Ok(json(&describe::details(&own.server, &key)?))).await?
        }
        (&Method::POST, "api/call") => calls::start(site, read_json(body, max_bytes).await?)?,
        (&Method::POST, "api/cancel") => {
            json(&site.calls.cancel(read_json(body, max_bytes).await?))
        }
        (&Method::POST, "api/answer") => {
            json(&site.calls.answer(read_json(body, max_bytes).await?))
        }
        (&Method::POST, "api/recording") => {
            let bytes = read(body, MAX_RECORDING_BYTES).await?;
            let summarise = move || summary::summarise(&bytes).map_err(Refusal::bad_request);
            json(&blocking(summarise).await?)
        }
        _ => return Err(Refusal::not_found("address")),
    })
}

/// Building schemas and reading a recording can take long.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let failed = |why| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, why);
    run_blocking(work).await.map_err(failed)?
}
