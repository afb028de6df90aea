//! Reading requests' bodies, and writing responses.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::StatusCode;
use http::header::{self, HeaderValue};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt as _, Full, Limited};
use hyper::body::{Body, Frame, Incoming};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc;

/// The page may load only its own files, and may not turn text into markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'";

pub(super) type Response = http::Response<BoxBody<Bytes, Infallible>>;

/// A request that cannot be served. The page shows the message.
pub(super) struct Refusal(StatusCode, String);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: impl fmt::Display) -> Self {
        Self(status, message.to_string())
    }

    pub(super) fn bad_request(message: impl fmt::Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn not_found(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("There is no such {what}."))
    }

    pub(super) fn into_response(self) -> Response {
        let mut response = whole("text/plain; charset=utf-8", self.1);
        *response.status_mut() = self.0;
        response
    }
}

pub(super) fn whole(media_type: &'static str, body: impl Into<Bytes>) -> Response {
    response(media_type, Full::new(body.into()).boxed())
}

pub(super) fn json(value: &impl Serialize) -> Response {
    whole(
        "application/json",
        serde_json::to_vec(value).unwrap_or_default(),
    )
}

/// Sends each line as it comes.
pub(super) fn stream(lines: mpsc::Receiver<Bytes>) -> Response {
    response("application/jsonl", Lines(lines).boxed())
}

fn response(media_type: &'static str, body: BoxBody<Bytes, Infallible>) -> Response {
    let mut response = Response::new(body);
    for (name, value) in [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // The address has the token in it.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

struct Lines(mpsc::Receiver<Bytes>);

impl Body for Lines {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let line = self.0.poll_recv(cx);
        line.map(|line| line.map(Frame::data).map(Ok))
    }
}

pub(super) async fn read(body: Incoming, max_bytes: usize) -> Result<Bytes, Refusal> {
    let collected = Limited::new(body, max_bytes).collect().await;
    let too_large = |error| {
        let message =
            format!("The request cannot be read, and may have {max_bytes} bytes: {error}.");
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message)
    };
    Ok(collected.map_err(too_large)?.to_bytes())
}

pub(super) async fn read_json<T: DeserializeOwned>(
    body: Incoming,
    max_bytes: usize,
) -> Result<T, Refusal> {
    serde_json::from_slice(&read(body, max_bytes).await?).map_err(Refusal::bad_request)
}
