//! Taking a call's arguments out of a request as text, before rmcp reads the rest.
//!
//! rmcp would build a `Value` of them several times over. That takes hundreds of bytes a byte,
//! turns `3.10` into `3.1`, and hides a repeated key.

use std::borrow::Cow;
use std::sync::Arc;

use http::request::Parts;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, ClientJsonRpcMessage, Extensions, GetExtensions as _, JsonRpcMessage,
    JsonRpcRequest,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::budget::Charge;
use crate::mcp::lines::MAX_ID_BYTES;

/// The most values in a request, apart from a call's arguments. rmcp takes about 500 bytes for each.
const MAX_VALUES: usize = 50_000;

pub(super) const UNREAD_REPLIES: &str =
    "The server is busy with replies that have not been read. Try again later.";

/// What travels in a request's extensions.
#[derive(Clone)]
pub(super) struct Payload {
    /// A call's arguments, as they were written.
    pub(super) arguments: Option<Arc<str>>,
    /// For the whole request.
    pub(super) _charge: Arc<Charge>,
}

/// A value that the transport has attached to a request.
pub(super) fn attached<T: Send + Sync + 'static>(extensions: &Extensions) -> Option<&T> {
    let over_http = || extensions.get::<Parts>()?.extensions.get();
    extensions.get().or_else(over_http)
}

pub(super) fn over_budget(bytes: usize) -> String {
    format!(
        "The server is busy: more than {bytes} bytes of requests are in progress. Try again later."
    )
}

/// Just enough of a message to find the arguments in it.
#[derive(Deserialize)]
struct Outline<'a> {
    #[serde(borrow)]
    method: Cow<'a, str>,
    #[serde(borrow)]
    params: Params<'a>,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Params<'a> {
    #[serde(borrow)]
    name: Cow<'a, str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// A message in two parts.
pub(super) struct Split<'a> {
    /// What rmcp is to read.
    pub(super) rest: Cow<'a, [u8]>,
    /// `None` unless the message is a well-formed call.
    pub(super) arguments: Option<Arc<str>>,
    pub(super) tool: Option<Cow<'a, str>>,
}

impl<'a> Split<'a> {
    /// `stand_in` gets a call's name and arguments, and gives the object to leave in their place.
    pub(super) fn new(
        message: &'a [u8],
        stand_in: impl FnOnce(&str, &str) -> Cow<'static, str>,
    ) -> Result<Self, ErrorData> {
        let mut split = Self {
            rest: message.into(),
            arguments: None,
            tool: None,
        };
        match serde_json::from_slice::<Outline<'_>>(message) {
            Ok(Outline {
                method,
                params,
                result: None,
                error: None,
            }) if method == "tools/call" => {
                split.take_arguments(&params, stand_in);
                split.tool = Some(params.name);
            }
            Err(reason) if !reason.is_data() => return Err(unreadable(&reason)),
            _ => {}
        }
        if split.rest.len() > MAX_ID_BYTES && has_long_label(&split.rest) {
            let rule = format!("a request's id and method may have {MAX_ID_BYTES} bytes each");
            return Err(ErrorData::invalid_request(rule, None));
        }
        if split.rest.len() > MAX_VALUES && count_values(&split.rest) > MAX_VALUES {
            let rule = format!(
                "a request may have {MAX_VALUES} values, apart from a call's object of arguments"
            );
            return Err(ErrorData::invalid_request(rule, None));
        }
        Ok(split)
    }

    fn take_arguments(
        &mut self,
        params: &Params<'_>,
        stand_in: impl FnOnce(&str, &str) -> Cow<'static, str>,
    ) {
        let Some(text) = params.arguments.map(RawValue::get) else {
            self.arguments = Some("{}".into());
            return;
        };
        // Anything else is left for rmcp to refuse.
        if text.starts_with('{') {
            let start = text.as_ptr().addr() - self.rest.as_ptr().addr();
            let before = &self.rest[..start];
            let after = &self.rest[start + text.len()..];
            self.rest = [before, stand_in(&params.name, text).as_bytes(), after]
                .concat()
                .into();
            self.arguments = Some(text.into());
        }
    }

    pub(super) fn parse(self, charge: Charge) -> Result<ClientJsonRpcMessage, ErrorData> {
        // Naming the type saves rmcp from trying every other kind of request first.
        let call = self.arguments.as_ref().and_then(|_| {
            serde_json::from_slice::<JsonRpcRequest<CallToolRequest>>(&self.rest).ok()
        });
        let mut message = match call {
            Some(call) => ClientJsonRpcMessage::request(call.request.into(), call.id),
            None => serde_json::from_slice(&self.rest).map_err(|reason| unreadable(&reason))?,
        };
        if let JsonRpcMessage::Request(request) = &mut message {
            request.request.extensions_mut().insert(Payload {
                arguments: self.arguments,
                _charge: Arc::new(charge),
            });
        }
        Ok(message)
    }
}

/// Replies repeat these, outside the budget of results.
fn has_long_label(message: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Labels<'a> {
        #[serde(borrow)]
        id: Option<&'a RawValue>,
        #[serde(borrow)]
        method: Option<&'a RawValue>,
    }

    serde_json::from_slice(message).is_ok_and(|Labels { id, method }| {
        id.into_iter()
            .chain(method)
            .any(|label| label.get().len() > MAX_ID_BYTES)
    })
}

/// About how many values and keys `json` has: the symbols outside its strings that precede one.
fn count_values(json: &[u8]) -> usize {
    let mut count = 0;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b',' | b':' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

fn unreadable(reason: &serde_json::Error) -> ErrorData {
    if reason.is_data() {
        ErrorData::invalid_request("the request is not one JSON-RPC 2.0 message", None)
    } else {
        ErrorData::parse_error(
            format!("the request cannot be read as JSON: {reason}"),
            None,
        )
    }
}
