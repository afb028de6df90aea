//! The loop, and the two traits by which it or its model is replaced.

use std::pin::Pin;

use serde_json::Value;
use toolwright::provider::{Reply, ReplyErrorKind};
use toolwright::{Conversation, Provider};

use super::{AgentError, AgentErrorKind, Member};

/// Replies in a row that may be cut off, malformed or empty before the agent fails.
const MAX_BAD_REPLIES: usize = 3;

const CUT_OFF: &str = "Your last reply was cut off, so none of it ran. Send a shorter one.";
const MALFORMED: &str = "Your last reply could not be read, so none of it ran. Try again.";
const EMPTY: &str = "Your last reply was empty. Call a tool, or give your answer.";

/// A language model behind one of the [provider formats](Provider).
pub trait Model: Send + Sync + 'static {
    /// The format of its requests and replies.
    fn provider(&self) -> Provider;

    /// Sends a body from [`Conversation::request`], and returns the body of the reply.
    fn ask(&self, request: Value) -> impl Future<Output = Result<Value, AgentError>> + Send;

    /// Like [`ask`](Self::ask), with the body as text. This is what the loop calls. Override it if
    /// you have the text, since a `Value` has lost `3.10` and long numbers in a call's arguments.
    fn ask_text(&self, request: Value) -> impl Future<Output = Result<String, AgentError>> + Send {
        async {
            Ok(match self.ask(request).await? {
                Value::String(text) => text,
                body => body.to_string(),
            })
        }
    }
}

/// What runs an agent, the root and each sub-agent alike. Every [`Model`] is one, by a plain loop.
///
/// A runner calls [`Member::next_turn`] before each request to its model, and runs the model's
/// calls with [`Member::call_tools`]. Its future is dropped if the agent is cancelled.
pub trait Runner: Send + Sync + 'static {
    /// Runs `member` to its end, and returns its final text.
    fn run(&self, member: Member) -> impl Future<Output = Result<String, AgentError>> + Send;
}

impl<M: Model> Runner for M {
    async fn run(&self, mut member: Member) -> Result<String, AgentError> {
        let mut conversation = Conversation::new(self.provider())
            .with_images(member.sends_images())
            .with_deferred_loading(member.defers_loading());
        if !member.instructions().is_empty() {
            conversation = conversation.with_system(member.instructions());
        }
        let mut bad_replies = 0;
        loop {
            if let Some(news) = member.next_turn().await? {
                conversation.push_user(news);
            }
            let reply = match next_reply(self, &mut conversation, &member).await? {
                Turn::Usable(reply) => reply,
                Turn::Bad { error, advice } => {
                    bad_replies += 1;
                    if bad_replies == MAX_BAD_REPLIES {
                        return Err(error);
                    }
                    conversation.push_user(advice);
                    continue;
                }
            };
            bad_replies = 0;
            member.say(reply.text());

            let results = member.call_tools(reply.calls()).await;
            conversation.push_results(reply.calls().iter().zip(&results));
            if let Some(last) = results.iter().find(|result| result.ends_run()) {
                return Ok(last.text().to_owned());
            }
            if reply.is_final() && !member.wait_for_subagents() {
                return Ok(reply.text().to_owned());
            }
        }
    }
}

enum Turn {
    Usable(Reply),
    /// The model may do better once it is given `advice`.
    Bad {
        error: AgentError,
        advice: String,
    },
}

async fn next_reply(
    model: &impl Model,
    conversation: &mut Conversation,
    member: &Member,
) -> Result<Turn, AgentError> {
    let request = conversation.request(member.tools());
    let request = request.map_err(|error| AgentError::new(AgentErrorKind::Tools, error))?;
    let text = match model.ask_text(request).await {
        Ok(text) => text,
        Err(error) => {
            let Some(detail) = error.parse_error() else {
                return Err(error);
            };
            let advice = format!("{MALFORMED}\n{detail}");
            return Ok(Turn::Bad { error, advice });
        }
    };
    let bad = |message: String, advice: &str| Turn::Bad {
        error: AgentError::new(AgentErrorKind::Model, message),
        advice: advice.to_owned(),
    };
    match conversation.push_reply(&text) {
        Ok(reply) => {
            let is_empty = reply.is_final() && reply.text().trim().is_empty();
            // A model that is waiting for its sub-agents may have nothing to say.
            if is_empty && !member.wait_for_subagents() {
                return Ok(bad("the model's reply was empty".to_owned(), EMPTY));
            }
            Ok(Turn::Usable(reply))
        }
        Err(error) => match error.kind() {
            ReplyErrorKind::CutOff => Ok(bad(error.to_string(), CUT_OFF)),
            ReplyErrorKind::Malformed => Ok(bad(error.to_string(), MALFORMED)),
            _ => Err(AgentError::new(AgentErrorKind::Model, error)),
        },
    }
}

type Running<'a> = Pin<Box<dyn Future<Output = Result<String, AgentError>> + Send + 'a>>;

/// [`Runner`] as a trait object.
pub(super) trait DynRunner: Send + Sync {
    fn run(&self, member: Member) -> Running<'_>;
}

impl<R: Runner> DynRunner for R {
    fn run(&self, member: Member) -> Running<'_> {
        Box::pin(Runner::run(self, member))
    }
}
