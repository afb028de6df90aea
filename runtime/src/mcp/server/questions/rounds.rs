//! Asking on revision 2026-07-28, where each question ends a request and its answer begins another.

use std::sync::Arc;

use rmcp::model::{
    ClientCapabilities, ElicitResult, ElicitationCapability, FormElicitationCapability,
    InputRequest, InputRequiredResult, InputResponses, ServerResult,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};

use super::exchange::{Answered, Exchange, Open};
use super::state::{Next, State};
use super::waiting::Waiting;
use super::{Round, Unanswered, no_forms, read, send, takes_forms};
use crate::mcp::server::call::{Call, Reply, Running};

const NOT_WAITING: &str = "no call is waiting for this answer here: it has been answered already, \
    or the server has restarted, or the answer reached another replica than the call. A tool that \
    is neither read-only nor idempotent needs each user's requests routed to one replica";

pub(super) async fn run(
    call: Arc<Call>,
    round: Round,
    request: &RequestContext<RoleServer>,
) -> Result<ServerResult, ErrorData> {
    let responses = round.responses.unwrap_or_default();
    let (mut running, exchange) = match round.state {
        // A user who has lost the tool since the last round is told that it does not exist.
        Some(sealed) if call.tool().is_some() => next_round(&call, &sealed, responses, request)?,
        _ => start(&call, Exchange::new(Vec::new(), responses), request),
    };
    let mut lacked_forms = false;
    let question = loop {
        match running.until(exchange.next_question(), request).await {
            None => return send(Reply::cancelled(), request),
            Some(Ok(reply)) if lacked_forms && reply.lacks_an_answer => return Err(forms_needed()),
            Some(Ok(reply)) => return send(reply, request),
            Some(Err(question)) if can_ask(&call, request) => break question,
            // The tool may be able to continue without an answer.
            Some(Err(question)) => {
                lacked_forms = true;
                let _ = question.reply.send(Err(no_forms()));
            }
        }
    };
    ask(&call, running, exchange, question)
}

fn start(
    call: &Arc<Call>,
    exchange: Arc<Exchange>,
    request: &RequestContext<RoleServer>,
) -> (Running, Arc<Exchange>) {
    (call.clone().start(exchange.asker(), request), exchange)
}

fn next_round(
    call: &Arc<Call>,
    sealed: &str,
    mut responses: InputResponses,
    request: &RequestContext<RoleServer>,
) -> Result<(Running, Arc<Exchange>), ErrorData> {
    let State {
        question,
        next,
        tainted_by,
    } = State::open(sealed, call)?;
    let result = responses.remove(&question.key);
    let result = result
        .map(serde_json::from_value::<ElicitResult>)
        .transpose();
    let result = result.map_err(|_| {
        let message = format!(
            "the answer to '{}' is not an elicitation result",
            question.key
        );
        ErrorData::invalid_params(message, None)
    })?;
    if let Some(tool) = tainted_by
        && !call.caller.ctx.is_tainted()
    {
        call.caller.ctx.record_taint(tool);
    }
    match next {
        Next::Restart(mut answers) => {
            answers.extend(result.map(|result| Answered { question, result }));
            Ok(start(
                call,
                Exchange::new(answers, InputResponses::new()),
                request,
            ))
        }
        Next::Continue(id) => {
            let waiting = call.run.waiting.take(&id);
            let waiting = waiting.ok_or_else(|| ErrorData::invalid_params(NOT_WAITING, None))?;
            match result {
                Some(result) => {
                    let answer = match Unanswered::of(&result) {
                        Some(error) if call.run.server.dispatch.is_some() => Err(error),
                        _ => Ok(read(result)),
                    };
                    let _ = waiting.question.reply.send(answer);
                }
                None => waiting.exchange.ask_again(waiting.question),
            }
            Ok((waiting.running, waiting.exchange))
        }
    }
}

/// Ends the round with a question.
fn ask(
    call: &Call,
    running: Running,
    exchange: Arc<Exchange>,
    question: Open,
) -> Result<ServerResult, ErrorData> {
    let id = question.id.clone();
    let request = question.request.clone();
    let next = match exchange.answers_for_restart(&id) {
        Some(answers) if may_restart(call) && !running.has_waited() => {
            running.stop_for_restart();
            Next::Restart(answers)
        }
        _ => {
            let waiting = Waiting {
                running,
                exchange,
                question,
            };
            Next::Continue(call.run.waiting.add(waiting, call))
        }
    };
    let requests = [(id.key.clone(), InputRequest::Elicitation(request))];
    let state = State {
        question: id,
        next,
        tainted_by: call.caller.ctx.last_to_taint(),
    };
    let asking = InputRequiredResult::new(Some(requests.into()), Some(state.seal(call)?));
    Ok(ServerResult::InputRequiredResult(asking))
}

/// A sandbox's host counts on one run of the tool, which it can stop.
fn may_restart(call: &Call) -> bool {
    let is_harmless = call
        .tool()
        .is_some_and(|tool| tool.is_read_only() || tool.is_idempotent());
    is_harmless && call.run.server.dispatch.is_none()
}

/// A sandbox's host says for each call whether it can ask.
fn can_ask(call: &Call, request: &RequestContext<RoleServer>) -> bool {
    let client = request.client_capabilities();
    call.run.server.dispatch.is_some() || client.as_ref().is_some_and(takes_forms)
}

fn forms_needed() -> ErrorData {
    let forms = ElicitationCapability::new().with_form(FormElicitationCapability::default());
    let mut needed = ClientCapabilities::default();
    needed.elicitation = Some(forms);
    ErrorData::missing_required_client_capability(needed)
}
