//! The loop, and the two traits by which it or its model is replaced.

use std::pin::Pin;

use serde_json::Value;
use toolwright::provider::ReplyErrorKind::{CutOff, Malformed};
use toolwright::{Conversation, Provider};

use super::{AgentError, AgentErrorKind, Member};

/// Replies in a row that may be cut off or malformed before the agent fails.
const MAX_BAD_REPLIES: usize = 3;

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
    /// Runs `member` to its end, and returns its last words.
    fn run(&self, member: Member) -> impl Future<Output = Result<String, AgentError>> + Send;
}

impl<M: Model> Runner for M {
    async fn run(&self, mut member: Member) -> Result<String, AgentError> {
        let mut conversation = Conversation::new(self.provider());
        if !member.instructions().is_empty() {
            conversation = conversation.with_system(member.instructions());
        }
        let mut bad_replies = 0;
        loop {
            if let Some(news) = member.next_turn().await? {
                conversation.push_user(news);
            }
            let request = conversation.request(member.tools());
            let request = request.map_err(|error| AgentError::new(AgentErrorKind::Tools, error))?;
            let reply = match conversation.push_reply(&self.ask_text(request).await?) {
                Ok(reply) => reply,
                Err(error) => {
                    bad_replies += 1;
                    let advice = match error.kind() {
                        _ if bad_replies == MAX_BAD_REPLIES => None,
                        CutOff => Some("was cut off, so none of it ran. Send a shorter one."),
                        Malformed => Some("could not be read, so none of it ran. Try again."),
                        _ => None,
                    };
                    let advice = advice.ok_or(AgentError::new(AgentErrorKind::Model, error))?;
                    conversation.push_user(format!("Your last reply {advice}"));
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
