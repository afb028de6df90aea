//! Asking on the older revisions, where the call stays open.

use std::convert::Infallible;
use std::future::pending;
use std::sync::Arc;

use rmcp::model::{ClientResult, ServerRequest};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{Peer, RoleServer};

use super::{elicitation, no_forms, read, stopping, takes_forms, too_late};
use crate::context::{Asked, Asker};
use crate::mcp::outgoing::Outgoing;
use crate::mcp::server::call::{Call, Reply};
use crate::text::shorten;
use crate::{AskError, Question};

const MAX_QUOTED_CHARS: usize = 200;

pub(super) async fn run(call: Arc<Call>, request: &RequestContext<RoleServer>) -> Reply {
    // A tool may keep its context, which must not keep the call's charges.
    let asking = Arc::downgrade(&call);
    let peer = request.peer.clone();
    let asker = Asker::new(move |question| ask(asking.upgrade(), peer.clone(), question));
    let mut running = call.start(asker, request);
    match running.until(pending::<Infallible>(), request).await {
        Some(Ok(reply)) => reply,
        None => Reply::cancelled(),
    }
}

async fn ask(call: Option<Arc<Call>>, peer: Peer<RoleServer>, question: Question) -> Asked {
    let call = call.ok_or_else(|| AskError::unavailable("the call has ended"))?;
    let client = peer.peer_info();
    if !client.is_some_and(|client| takes_forms(&client.capabilities)) {
        return Err(no_forms());
    }
    let request = ServerRequest::ElicitRequest(elicitation(&question)?);
    let response = async {
        let options = PeerRequestOptions::no_options();
        let handle = peer.send_cancellable_request(request, options).await?;
        Outgoing::new(handle).response().await
    };
    let response = tokio::time::timeout(call.run.server.limits.answer_time, response);
    match call.run.closing.run_until_cancelled(response).await {
        Some(Ok(Ok(ClientResult::ElicitResult(result)))) => Ok(read(result)),
        Some(Ok(Ok(_))) => Err(AskError::unavailable(
            "the MCP client's answer is malformed",
        )),
        Some(Ok(Err(error))) => Err(AskError::unavailable(shorten(
            &error.to_string(),
            MAX_QUOTED_CHARS,
        ))),
        Some(Err(_)) => Err(too_late(&call)),
        None => Err(stopping()),
    }
}
