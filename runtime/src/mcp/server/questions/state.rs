//! The `requestState` that a client carries from one round of a call to the next.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rmcp::ErrorData;
use rmcp::model::{RequestStateCodec, RequestStateError, SealOptions};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest as _, Sha256};

use super::exchange::{Answered, QuestionId};
use crate::Question;
use crate::json::{Document, Json as _, Shape, Written};
use crate::mcp::server::call::Call;
use crate::mcp::{Error, ErrorKind};

/// It is signed and not encrypted, so it holds nothing that the client does not know.
#[derive(Serialize, Deserialize)]
pub(super) struct State {
    pub(super) question: QuestionId,
    pub(super) next: Next,
    /// So that the call is as tainted on another replica.
    pub(super) tainted_by: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Next {
    /// Any replica starts the call again, with these answers.
    Restart(Vec<Answered>),
    /// The call waits in one process, under this id.
    Continue(String),
}

/// Signs a state for one user, one tool and one set of arguments.
#[derive(Clone)]
pub(in crate::mcp::server) struct Signer(Option<Arc<RequestStateCodec>>);

impl Signer {
    /// With a key that only this process has. It cannot sign if the system has no random source.
    pub(in crate::mcp::server) fn random() -> Self {
        let mut key = [0; RequestStateCodec::MIN_KEY_LENGTH];
        let signer = getrandom::fill(&mut key)
            .ok()
            .and_then(|()| Self::new(&key).ok());
        signer.unwrap_or(Self(None))
    }

    pub(in crate::mcp::server) fn new(key: &[u8]) -> Result<Self, Error> {
        let codec = RequestStateCodec::try_new(key).map_err(|_| {
            let needed = RequestStateCodec::MIN_KEY_LENGTH;
            let given = key.len();
            let rule =
                format_args!("a signing key needs at least {needed} bytes, and this has {given}");
            Error::new(ErrorKind::Settings, rule)
        })?;
        Ok(Self(Some(Arc::new(codec))))
    }

    fn codec(&self) -> Result<&RequestStateCodec, ErrorData> {
        let no_key = || ErrorData::internal_error("the server has no signing key", None);
        self.0.as_deref().ok_or_else(no_key)
    }
}

impl State {
    pub(super) fn seal(&self, call: &Call) -> Result<String, ErrorData> {
        let server = &call.run.server;
        let binding = binding(call);
        let options = SealOptions::new().associated_data(&binding);
        let options = options.ttl(server.limits.answer_time);
        let sealed = server.signer.codec()?.seal_json_with(self, &options);
        sealed.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }

    pub(super) fn open(sealed: &str, call: &Call) -> Result<Self, ErrorData> {
        let codec = call.run.server.signer.codec()?;
        codec.open_json_with(sealed, &binding(call)).map_err(|error| {
            let message = match error {
                RequestStateError::Expired => "the requestState has expired; make the call afresh",
                _ => {
                    "the requestState is not valid for this call: it was changed, or is for another \
                     user, tool or arguments, or is from a server with another signing key"
                }
            };
            ErrorData::invalid_params(message, None)
        })
    }
}

fn binding(call: &Call) -> Vec<u8> {
    let mut digest = Sha256::new();
    let server = &call.run.server.identity.name;
    digest.update(json!(["tools/call", server, call.caller.ctx.user_id(), call.name]).to_string());
    let depth = call.catalogue.registry.limits().argument_depth;
    match Document::scan(&call.arguments, depth) {
        Some(arguments) => digest_value(&mut digest, arguments.written()),
        None => digest.update(&*call.arguments),
    }
    digest.finalize().to_vec()
}

/// Leaves out spaces and the order of keys, which a client need not repeat.
fn digest_value(digest: &mut Sha256, value: Written<'_>) {
    match value.value.shape() {
        Shape::Array(len) => {
            digest.update(format!("[{len}:"));
            value
                .children()
                .for_each(|(_, item)| digest_value(digest, item));
        }
        Shape::Object(len) => {
            digest.update(format!("{{{len}:"));
            let mut entries: Vec<_> = value.entries().collect();
            entries.sort_unstable_by_key(|(key, _)| *key);
            for (key, value) in entries {
                digest.update(format!("{}:{key}", key.len()));
                digest_value(digest, value);
            }
        }
        _ => digest.update(value.to_text() + ","),
    }
}

pub(super) fn fingerprint(question: &Question) -> String {
    let whole = json!([question.is_approval, question.message, question.schema]);
    URL_SAFE_NO_PAD.encode(Sha256::digest(whole.to_string()))
}
