//! Reading a POST's body, within the limits on its size and time and the budget of all bodies.

use std::pin::pin;
use std::sync::Arc;

use bytes::{Buf as _, BufMut as _};
use http::StatusCode;
use http::header::{CONNECTION, RETRY_AFTER};
use http_body_util::BodyExt as _;
use hyper::body::Body;
use rmcp::model::ServerJsonRpcMessage;

use super::Refusal;
use crate::Registry;
use crate::mcp::lines::Envelope;
use crate::mcp::server::budget::Charge;
use crate::mcp::server::catalogue::header_arguments;
use crate::mcp::server::request::{Payload, Split, over_budget};
use crate::mcp::server::run::Run;
use crate::mcp::server::users::Caller;
use crate::platform::{MAX_INLINE_BYTES, run_blocking};

/// A message, with a call's arguments taken out of it.
pub(super) struct Post {
    pub(super) rest: Vec<u8>,
    pub(super) payload: Payload,
    /// The name that a call asks for.
    pub(super) tool: Option<String>,
}

impl Post {
    pub(super) async fn read(body: impl Body, caller: &Caller, run: &Run) -> Result<Self, Refusal> {
        let mut charge = caller.user.budgets.request_bytes.charge(0);
        let time = run.server.limits.transfer_time;
        let bytes = collect(body, run.server.max_request_bytes(), &mut charge);
        let bytes = tokio::time::timeout(time, bytes).await.map_err(|_| {
            let text = format_args!("The request's body did not arrive within {time:?}.");
            Refusal::new(StatusCode::REQUEST_TIMEOUT, text).with_header(CONNECTION, "close")
        })??;

        let registry = caller.visible(&run.server.catalogue().registry);
        if bytes.len() <= MAX_INLINE_BYTES {
            return split(&bytes, charge, &registry);
        }
        let split = run_blocking(move || split(&bytes, charge, &registry)).await;
        split.map_err(|reason| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, reason))?
    }
}

#[cfg(feature = "oauth")]
impl Post {
    /// The tool, or the function of the resource or the prompt, that it asks for, if the caller can see that.
    pub(super) fn wanted(
        &self,
        catalogue: &crate::mcp::server::Catalogue,
        caller: &Caller,
    ) -> Option<crate::Tool> {
        #[derive(serde::Deserialize)]
        #[serde(tag = "method", content = "params")]
        enum Request {
            #[serde(rename = "resources/read", alias = "resources/subscribe")]
            Resource { uri: String },
            #[serde(rename = "prompts/get")]
            Prompt { name: String },
        }

        if let Some(name) = &self.tool {
            let arguments = self.payload.arguments.as_deref().unwrap_or_default();
            return caller
                .visible(&catalogue.registry)
                .target(name, arguments)
                .cloned();
        }
        let function = match serde_json::from_slice(&self.rest).ok()? {
            Request::Resource { uri } => &catalogue.resource(&uri, &caller.filter).ok()?.function,
            Request::Prompt { name } => &catalogue.prompt(&name, &caller.filter).ok()?.function,
        };
        Some(function.clone())
    }
}

/// Charges for bytes as they come, so that to announce a large body takes nothing from others.
async fn collect(body: impl Body, limit: usize, charge: &mut Charge) -> Result<Vec<u8>, Refusal> {
    let announced = body
        .size_hint()
        .upper()
        .unwrap_or(u64::MAX)
        .min(limit as u64) as usize;
    let mut body = pin!(body);
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let unreadable = "The request's body cannot be read.";
        let frame = frame.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, unreadable))?;
        let Ok(data) = frame.into_data() else {
            continue;
        };
        let needed = bytes.len() + data.remaining();
        if needed > limit {
            let text = format_args!("The request is larger than the limit of {limit} bytes.");
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, text));
        }
        if needed > bytes.capacity() {
            let capacity = needed.max(announced.min(bytes.capacity() * 2));
            charge.try_set(capacity).map_err(|budget| {
                Refusal::new(StatusCode::SERVICE_UNAVAILABLE, over_budget(budget))
                    .with_header(RETRY_AFTER, "1")
            })?;
            bytes.reserve_exact(capacity - bytes.len());
        }
        bytes.put(data);
    }
    Ok(bytes)
}

fn split(body: &[u8], charge: Charge, registry: &Registry) -> Result<Post, Refusal> {
    let split = Split::new(body, |name, arguments| {
        header_arguments(registry, name, arguments)
    });
    let split = split.map_err(|error| {
        let message = ServerJsonRpcMessage::error(error, Envelope::of(body).id);
        Refusal::json(
            StatusCode::BAD_REQUEST,
            serde_json::to_vec(&message).unwrap_or_default(),
        )
    })?;
    Ok(Post {
        rest: split.rest.into_owned(),
        payload: Payload {
            arguments: split.arguments,
            _charge: Arc::new(charge),
        },
        tool: split.tool.map(Into::into),
    })
}
