//! Responses, and the sending of large ones within the budget.

use std::convert::Infallible;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt as _, Full};
use hyper::body::{Body, Frame, SizeHint};
use tokio::sync::mpsc;

use crate::mcp::server::budget::Budget;

const PIECE_BYTES: usize = 32 * 1024;

pub(in crate::mcp::server) type Response = http::Response<ResponseBody>;

type Whole = BoxBody<Bytes, Infallible>;

/// The body of a [`Service`](super::Service)'s response.
pub struct ResponseBody(Source);

enum Source {
    Whole(Whole),
    Pieces(mpsc::Receiver<Bytes>),
}

/// A response of the server's own, as opposed to the protocol's.
pub(in crate::mcp::server) struct Refusal(Box<Response>);

impl Refusal {
    pub(in crate::mcp::server) fn new(status: StatusCode, text: impl fmt::Display) -> Self {
        Self(Box::new(whole(status, "text/plain", format!("{text}\n"))))
    }

    pub(super) fn json(status: StatusCode, json: Vec<u8>) -> Self {
        Self(Box::new(whole(status, "application/json", json)))
    }

    pub(in crate::mcp::server) fn with_header(mut self, name: HeaderName, value: &str) -> Self {
        let value = HeaderValue::try_from(value).ok();
        self.0
            .headers_mut()
            .extend(value.map(|value| (name, value)));
        self
    }

    pub(super) fn into_response(self) -> Response {
        *self.0
    }
}

pub(in crate::mcp::server) fn whole(
    status: StatusCode,
    media_type: &'static str,
    body: impl Into<Bytes>,
) -> Response {
    let mut response = Response::new(ResponseBody(Source::Whole(Full::new(body.into()).boxed())));
    *response.status_mut() = status;
    let media_type = HeaderValue::from_static(media_type);
    response.headers_mut().insert(CONTENT_TYPE, media_type);
    response
}

/// Keeps a large body here, where it can be counted and given up, and hands it over in pieces.
/// `kept` lives until it is sent.
pub(super) fn metered(
    mut response: http::Response<Whole>,
    budget: &Arc<Budget>,
    timeout: Duration,
    kept: impl Send + 'static,
) -> Response {
    match response.body().size_hint().exact() {
        Some(bytes) if bytes <= PIECE_BYTES as u64 => {
            return response.map(|body| ResponseBody(Source::Whole(body)));
        }
        Some(bytes) => drop(response.headers_mut().insert(CONTENT_LENGTH, bytes.into())),
        None => {}
    }
    response.map(|body| {
        let (pieces, received) = mpsc::channel(1);
        let budget = budget.clone();
        tokio::spawn(async move {
            send_in_pieces(body, &pieces, &budget, timeout).await;
            drop(kept);
        });
        ResponseBody(Source::Pieces(received))
    })
}

/// Ends early if the client has gone, or takes longer than `timeout` over one message.
async fn send_in_pieces(
    mut body: Whole,
    pieces: &mpsc::Sender<Bytes>,
    budget: &Arc<Budget>,
    timeout: Duration,
) -> Option<()> {
    loop {
        let Ok(frame) = tokio::select! {
            frame = body.frame() => frame?,
            () = pieces.closed() => return None,
        };
        let message = frame.into_data().unwrap_or_default();
        let _unread = budget.charge(message.len());
        let send = async {
            // Copies, since a slice would keep the whole message alive in the connection's buffer.
            for piece in message.chunks(PIECE_BYTES) {
                pieces.send(Bytes::copy_from_slice(piece)).await.ok()?;
            }
            Some(())
        };
        tokio::time::timeout(timeout, send).await.ok()??;
    }
}

impl Body for ResponseBody {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        match &mut self.0 {
            Source::Whole(body) => Pin::new(body).poll_frame(cx),
            Source::Pieces(pieces) => pieces
                .poll_recv(cx)
                .map(|piece| piece.map(Frame::data).map(Ok)),
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.0, Source::Whole(body) if body.is_end_stream())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Source::Whole(body) => body.size_hint(),
            Source::Pieces(_) => SizeHint::default(),
        }
    }
}

impl fmt::Debug for ResponseBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseBody").finish_non_exhaustive()
    }
}
