//! Questions from a running tool to the person that it works for.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use serde_json::Value;

use super::ToolContext;
use crate::ToolError;
use crate::platform::BoxFuture;

/// What a tool has [asked](ToolContext::ask), for the host to show.
#[derive(Clone, Debug)]
pub struct Question {
    pub(crate) key: String,
    pub(crate) message: String,
    pub(crate) schema: Value,
    pub(crate) context: ToolContext,
    /// The pipeline asks it, so only an answer to this very question counts.
    pub(crate) is_approval: bool,
}

impl Question {
    /// The name that the tool has given the question.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// What to show.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The form to fill in: a JSON Schema of one object, whose properties are text, numbers, booleans
    /// and choices. It has the one property `value` if the tool wants a single value.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The context of the call that asks.
    pub fn context(&self) -> &ToolContext {
        &self.context
    }
}

/// What the person did about a [`Question`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// Filled in the form: an object, which is repaired and validated like a call's arguments.
    Accept(Value),
    /// Said no.
    Decline,
    /// Dismissed the question.
    Cancel,
}

/// A question got no usable answer. `?` turns it into a [`ToolError`] that tells the model why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AskError {
    kind: AskErrorKind,
    message: String,
}

/// What kind of failure an [`AskError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AskErrorKind {
    /// The person said no.
    Declined,
    /// The person dismissed the question, or the call was cancelled.
    Cancelled,
    /// No answer came in time.
    Timeout,
    /// There is nobody to ask, or the client cannot show a form.
    Unavailable,
    /// The answer does not fit the type. The message lists its faults.
    InvalidAnswer,
    /// The type is not one that a form can ask for.
    UnsupportedType,
}

impl AskError {
    pub(crate) fn new(kind: AskErrorKind, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self { kind, message }
    }

    pub(crate) fn unavailable(reason: impl fmt::Display) -> Self {
        let message = format_args!("the user cannot be asked: {reason}");
        Self::new(AskErrorKind::Unavailable, message)
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> AskErrorKind {
        self.kind
    }
}

impl fmt::Display for AskError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for AskError {}

impl From<AskError> for ToolError {
    fn from(error: AskError) -> Self {
        Self::new(&error).with_source(error)
    }
}

pub(crate) type Asked = Result<Answer, AskError>;

/// The callback that puts a question to the user.
pub(crate) struct Asker {
    ask: Box<dyn Fn(Question) -> BoxFuture<'static, Asked> + Send + Sync>,
    /// The person also approves the calls that need it.
    pub(crate) approves: bool,
    questions: AtomicUsize,
    is_restarting: AtomicBool,
}

impl Asker {
    pub(crate) fn new<Fut>(ask: impl Fn(Question) -> Fut + Send + Sync + 'static) -> Self
    where
        Fut: Future<Output = Asked> + Send + 'static,
    {
        Self {
            ask: Box::new(move |question| Box::pin(ask(question))),
            approves: false,
            questions: AtomicUsize::new(0),
            is_restarting: AtomicBool::new(false),
        }
    }

    /// How many questions it has been given.
    pub(crate) fn questions(&self) -> usize {
        self.questions.load(Ordering::SeqCst)
    }

    /// The call is about to be dropped, to start again when its answer has come.
    pub(crate) fn set_restarting(&self) {
        self.is_restarting.store(true, Ordering::SeqCst);
    }

    pub(crate) fn is_restarting(&self) -> bool {
        self.is_restarting.load(Ordering::SeqCst)
    }
}

impl ToolContext {
    /// Sets who answers the questions that tools [`ask`](Self::ask). An MCP server asks its client
    /// instead.
    #[must_use]
    pub fn with_asker<F, Fut>(self, asker: F) -> Self
    where
        F: Fn(Question) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Answer> + Send + 'static,
    {
        self.asking(Some(Asker::new(move |question| {
            let answer = asker(question);
            async { Ok(answer.await) }
        })))
    }

    pub(crate) fn asking(mut self, asker: Option<Asker>) -> Self {
        self.asker = asker.map(Arc::new);
        self
    }

    pub(crate) fn asker(&self) -> Option<&Asker> {
        self.asker.as_deref()
    }

    /// Waits for the answer, with the clock of the tool's time-out stopped.
    pub(crate) async fn put_question(&self, question: Question) -> Asked {
        let asker = self
            .asker()
            .ok_or_else(|| AskError::unavailable("the host has no way to ask"))?;
        asker.questions.fetch_add(1, Ordering::SeqCst);
        let _paused = self.pause_clock();
        let answer = self.unless_cancelled((asker.ask)(question)).await;
        answer.unwrap_or(Ok(Answer::Cancel))
    }
}
