//! Putting a call's questions to the client. On the older revisions the server sends a request of
//! its own. On the current one it answers with the question, and the client makes the call again.

mod exchange;
mod in_session;
mod rounds;
mod state;
mod waiting;

pub(super) use state::Signer;
pub(super) use waiting::WaitingCalls;

use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationCapability, InputResponses, ServerResult,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::call::{Call, Reply, hold_until_sent};
use super::catalogue::Era;

use crate::platform::BoxFuture;
use crate::{Answer, AskError, AskErrorKind, Question};

/// What a client sends when it comes back with an answer.
pub(super) struct Round {
    pub(super) responses: Option<InputResponses>,
    pub(super) state: Option<String>,
}

/// Runs a call until it has a result, or a question that the client must come back with.
/// Boxed, to keep the [handler's](super::handler::Handler) futures small.
pub(super) fn answer(
    call: Call,
    round: Round,
    request: &RequestContext<RoleServer>,
) -> BoxFuture<'_, Result<ServerResult, ErrorData>> {
    Box::pin(async move {
        call.check_client(request)?;
        match call.era {
            Era::Sessions => send(in_session::run(Arc::new(call), request).await, request),
            Era::Stateless => rounds::run(Arc::new(call), round, request).await,
        }
    })
}

fn send(reply: Reply, request: &RequestContext<RoleServer>) -> Result<ServerResult, ErrorData> {
    hold_until_sent(reply.charge, request);
    reply.result
}

fn takes_forms(client: &ClientCapabilities) -> bool {
    let elicitation = client.elicitation.as_ref();
    elicitation.is_some_and(ElicitationCapability::supports_form)
}

fn no_forms() -> AskError {
    AskError::unavailable("the MCP client does not support elicitation")
}

fn too_late(call: &Call) -> AskError {
    let seconds = call.run.server.limits.answer_time.as_secs();
    let message = format_args!("the user did not answer within {seconds} seconds");
    AskError::new(AskErrorKind::Timeout, message)
}

fn stopping() -> AskError {
    AskError::unavailable("the server is stopping")
}

fn elicitation(question: &Question) -> Result<ElicitRequest, AskError> {
    let requested_schema = serde_json::from_value(question.schema.clone()).map_err(|error| {
        let message = format_args!("MCP cannot carry the question's form: {error}");
        AskError::new(AskErrorKind::UnsupportedType, message)
    })?;
    Ok(ElicitRequest::new(
        ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: question.message.clone(),
            requested_schema,
        },
    ))
}

/// Why a sandbox's host has no answer for its worker.
#[derive(Serialize, Deserialize)]
pub(crate) struct Unanswered {
    pub(crate) timed_out: bool,
    pub(crate) message: String,
}

impl Unanswered {
    /// In the answer's `_meta`.
    pub(crate) const KEY: &str = "toolwright/unanswered";

    fn of(result: &ElicitResult) -> Option<AskError> {
        let Self { timed_out, message } =
            Self::deserialize(result.meta.as_ref()?.get(Self::KEY)?).ok()?;
        let kind = if timed_out {
            AskErrorKind::Timeout
        } else {
            AskErrorKind::Unavailable
        };
        Some(AskError::new(kind, message))
    }
}

fn read(result: ElicitResult) -> Answer {
    match result.action {
        ElicitationAction::Accept => Answer::Accept(result.content.unwrap_or_else(|| json!({}))),
        ElicitationAction::Decline => Answer::Decline,
        _ => Answer::Cancel,
    }
}
