//! Taking a sandboxed tool's questions to the host's asker, and the answers back.

use rmcp::model::{CallToolRequestParams, InputResponses};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::context::{Asked, Asker};
use crate::mcp::Unanswered;
use crate::platform::{BoxFuture, catch_async};
use crate::{Answer, AskError, AskErrorKind, Question, ToolContext};

/// Gives the context for a call that runs on the background thread, and the future that puts its
/// questions to the asker of `ctx`. That asker must not run there, where it could hold up every timer.
pub(super) fn relay(ctx: &ToolContext) -> (ToolContext, impl Future<Output = ()> + use<>) {
    let (sender, mut questions) = mpsc::unbounded_channel::<(Question, oneshot::Sender<Asked>)>();
    let asker = Asker::new(move |question| {
        let (reply, answer) = oneshot::channel();
        let _ = sender.send((question, reply));
        async {
            match answer.await {
                Ok(answer) => answer,
                // The caller has gone, and its context is about to be cancelled.
                Err(_) => std::future::pending().await,
            }
        }
    });
    let relayed = ctx.clone().asking(ctx.asker().map(|_| asker));
    let ctx = ctx.clone();
    let relay = async move {
        while let Some((mut question, reply)) = questions.recv().await {
            question.context = ctx.clone();
            let asked: BoxFuture<'_, _> = Box::pin(ctx.put_question(question));
            let failed = |_| Err(AskError::unavailable("the host had an internal error"));
            let _ = reply.send(catch_async(asked).await.unwrap_or_else(failed));
        }
    };
    (relayed, relay)
}

/// If the worker's `result` is a question, asks it, and writes the answer into the next request.
pub(super) async fn answer(
    result: &Value,
    next: &mut CallToolRequestParams,
    ctx: &ToolContext,
) -> bool {
    let asked = result["inputRequests"]
        .as_object()
        .and_then(|all| all.iter().next());

    let Some((key, request)) = asked else {
        return false;
    };
    let question = Question {
        key: key.clone(),
        message: request["params"]["message"]
            .as_str()
            .unwrap_or_default()
            .to_owned(),
        schema: request["params"]["requestedSchema"].clone(),
        context: ctx.clone(),
        is_approval: false,
    };
    let response = match ctx.put_question(question).await {
        Ok(Answer::Accept(content)) => json!({"action": "accept", "content": content}),
        Ok(Answer::Decline) => json!({"action": "decline"}),
        Ok(Answer::Cancel) => json!({"action": "cancel"}),
        Err(error) => {
            let failure = Unanswered {
                timed_out: error.kind() == AskErrorKind::Timeout,
                message: error.to_string(),
            };
            json!({"action": "cancel", "_meta": {Unanswered::KEY: failure}})
        }
    };
    next.input_responses = Some(InputResponses::from([(key.clone(), response)]));
    next.request_state = result["requestState"].as_str().map(str::to_owned);
    true
}
