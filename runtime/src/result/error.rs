//! Why a call failed: the part that a model reads, and the part that only the host sees.

use std::error::Error;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Limits;
use crate::text::cut_middle;

const FRAMEWORK_PREFIX: &str = "Error: ";

/// A failed call.
///
/// A model reads [`text`](Self::text). [`source`](Error::source) is for the host alone: it holds
/// the tool's own error with its causes, or the message of a panic.
///
/// Only a tool's outermost `Err` is a failure, so a list of `Result`s is data. A `ToolError` inside
/// an `anyhow::Error` keeps its message but loses its other keys.
///
/// ```
/// use toolwright::ToolError;
///
/// let error = ToolError::new("out of stock").with("sku", "A-17");
/// assert_eq!(error.text(), r#"{"error":"out of stock","sku":"A-17"}"#);
/// assert_eq!(ToolError::plain("not found").text(), "not found");
/// ```
#[derive(Clone)]
pub struct ToolError(Box<Failure>);

#[derive(Clone)]
struct Failure {
    kind: ErrorKind,
    message: String,
    /// `None` when the text is not JSON.
    extra: Option<Map<String, Value>>,
    text: String,
    is_cut: bool,
    is_retryable: bool,
    /// It is the result of a call, and its `is_retryable` is about that call.
    is_delivered: bool,
    faults: Vec<Fault>,
    source: Option<Arc<dyn Error + Send + Sync>>,
    receipt: Option<Receipt>,
}

/// Set once the error that carries it is returned to a caller. Until then it may yet be lost: the
/// caller may stop waiting, or a middleware may replace it.
pub(crate) type Receipt = Arc<OnceLock<()>>;

/// One thing that is wrong with a call's arguments. See [`ToolError::faults`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub(crate) path: String,
    pub(crate) message: String,
}

impl Fault {
    /// Where, as in `order.items[13].quantity`; `arguments` for the whole of them.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// What is wrong there, and how to fix it.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// What kind of failure a [`ToolError`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The tool ran and returned an error. Every other kind is found by the framework, and its
    /// text begins `Error: `.
    Tool,
    /// The call names no tool, or one that the registry does not have.
    UnknownTool,
    /// The arguments could not be read, or break the schema. The tool did not run.
    InvalidArguments,
    /// The tool's own schema is unsound. [`Registry::check`](crate::Registry::check) finds this
    /// ahead of any call.
    InvalidSchema,
    /// The host did not supply something that the tool needs, such as a value to inject.
    MissingState,
    /// A hook, a middleware or the approver refused the call, or there was no approver to ask.
    Refused,
    /// The tool did not finish in time.
    Timeout,
    /// The context was cancelled.
    Cancelled,
    /// The tool, a hook, a middleware or the approver panicked.
    Panic,
    /// The tool's sandbox is not available, or its worker ended. The tool ran nowhere else.
    Sandbox,
    /// The tool has not run, and waits for a decision. [`ToolResult::pending`](crate::ToolResult::pending)
    /// has the call.
    Deferred,
    /// The call was stopped at a question for an MCP client, which makes it again with the answer.
    /// Only hooks see this.
    InputRequired,
}

impl ErrorKind {
    pub(crate) const NAMES: [(Self, &str); 12] = [
        (Self::Tool, "tool"),
        (Self::UnknownTool, "unknown_tool"),
        (Self::InvalidArguments, "invalid_arguments"),
        (Self::InvalidSchema, "invalid_schema"),
        (Self::MissingState, "missing_state"),
        (Self::Refused, "refused"),
        (Self::Timeout, "timeout"),
        (Self::Cancelled, "cancelled"),
        (Self::Panic, "panic"),
        (Self::Sandbox, "sandbox"),
        (Self::Deferred, "deferred"),
        (Self::InputRequired, "input_required"),
    ];

    pub(crate) fn name(self) -> &'static str {
        let entry = Self::NAMES.iter().find(|(kind, _)| *kind == self);
        entry.map_or("", |(_, name)| name)
    }
}

impl ToolError {
    /// An error that a model reads as `{"error": message}`.
    pub fn new(message: impl fmt::Display) -> Self {
        Self::plain(message).into_json()
    }

    /// An error whose text is sent as it is.
    pub fn plain(text: impl fmt::Display) -> Self {
        let text = text.to_string();
        Self(Box::new(Failure {
            kind: ErrorKind::Tool,
            message: text.clone(),
            extra: None,
            text,
            is_cut: false,
            is_retryable: false,
            is_delivered: false,
            faults: Vec::new(),
            source: None,
            receipt: None,
        }))
    }

    /// Adds a key beside `error`, which makes a plain error JSON. A value with no JSON form is
    /// sent as `null`.
    #[must_use]
    pub fn with(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.0
            .extra
            .get_or_insert_default()
            .insert(key.into(), value);
        self.into_json()
    }

    /// Tells the model what to do next, under the key `hint`.
    ///
    /// ```
    /// # use toolwright::ToolError;
    /// let error = ToolError::new("no ticket 7").with_hint("List them with list_tickets.");
    /// assert_eq!(error.text(), r#"{"error":"no ticket 7","hint":"List them with list_tickets."}"#);
    /// ```
    #[must_use]
    pub fn with_hint(self, hint: impl fmt::Display) -> Self {
        self.with("hint", hint.to_string())
    }

    /// Attaches a cause, which the host can see and the model cannot.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
    }

    /// Says that the same call may well succeed later, so that [`Retry`](crate::policy::Retry)
    /// repeats it. Use it only where repeating is safe. The model's text stays as it is.
    #[must_use]
    pub fn retryable(mut self) -> Self {
        self.0.is_retryable = true;
        self.0.is_delivered = false;
        self
    }

    /// Whether it was marked [`retryable`](Self::retryable).
    pub fn is_retryable(&self) -> bool {
        self.0.is_retryable
    }

    /// The faults that the message lists. Empty unless the kind is [`ErrorKind::InvalidArguments`].
    ///
    /// They are sorted by path. For a union, they describe the branch that the tag names, or else
    /// the closest branch. A missing parameter is shown with its shape if the usage line leaves
    /// that out. If an object allows unknown keys and the call fails anyway, a key that resembles
    /// an unused name is pointed out.
    ///
    /// Inside an internally tagged or flattened type, serde does not say which field failed. Up to
    /// 256 KiB of that value's strings are then decoded one by one to find it.
    pub fn faults(&self) -> &[Fault] {
        &self.0.faults
    }

    /// What kind of failure this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message alone, with no `Error: ` before it and no JSON around it.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The value of a key that [`with`](Self::with) added.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.extra.as_ref()?.get(key)
    }

    /// What the model is to read.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    #[cold]
    pub(crate) fn framework(kind: ErrorKind, message: impl fmt::Display) -> Self {
        let mut error = Self::plain(message);
        error.0.kind = kind;
        error.0.text.insert_str(0, FRAMEWORK_PREFIX);
        error
    }

    /// The failure of a call of `tool`, given that this is why a parameter cannot be injected.
    pub(crate) fn into_missing_state(self, tool: &str) -> Self {
        let message = format!("Tool '{tool}' cannot run: {self}");
        let mut failure = Self::framework(ErrorKind::MissingState, message);
        // The message is in the text already, so a cause says more.
        failure.0.source = self.0.source.clone().or_else(|| Some(Arc::new(self)));
        failure
    }

    pub(crate) fn with_faults(mut self, faults: Vec<Fault>) -> Self {
        self.0.faults = faults;
        self
    }

    pub(crate) fn with_receipt(mut self, receipt: Receipt) -> Self {
        self.0.receipt = Some(receipt);
        self
    }

    pub(crate) fn receipt(&self) -> Option<&Receipt> {
        self.0.receipt.as_ref()
    }

    /// The caller is about to get it.
    pub(crate) fn deliver(&mut self) {
        self.0.is_delivered = true;
        if let Some(receipt) = &self.0.receipt {
            let _ = receipt.set(());
        }
    }

    /// A tool that passes on the failure of a call of its own has itself failed: its caller's
    /// tool was not unknown, and its caller's arguments were not invalid. Nor need it be safe to repeat.
    pub(crate) fn returned_by_tool(mut self) -> Self {
        self.0.is_retryable &= !self.0.is_delivered;
        self.0.faults.clear();
        self.0.receipt = None;
        match std::mem::replace(&mut self.0.kind, ErrorKind::Tool) {
            ErrorKind::Tool => self,
            _ => self.into_json(),
        }
    }

    pub(crate) fn from_keys(message: String, keys: Map<String, Value>) -> Self {
        let mut error = Self::plain(message);
        error.0.extra = Some(keys);
        error.into_json()
    }

    /// The message and the keys that give this text. There are no keys if it is not JSON.
    pub(crate) fn parts(&self) -> (&str, Option<&Map<String, Value>>) {
        match (self.0.is_cut, self.kind()) {
            (false, _) => (self.message(), self.0.extra.as_ref()),
            (true, ErrorKind::Tool) => (self.text(), None),
            (true, _) => (
                self.text()
                    .strip_prefix(FRAMEWORK_PREFIX)
                    .unwrap_or(self.text()),
                None,
            ),
        }
    }

    /// The text as an object with the key `error`.
    pub(crate) fn to_json(&self) -> Value {
        let (error, extra) = match &self.0.extra {
            Some(extra) if !self.0.is_cut => (self.message(), extra.clone()),
            _ => (self.text(), Map::new()),
        };
        let error = [("error".to_owned(), Value::from(error))];
        error.into_iter().chain(extra).collect()
    }

    fn into_json(mut self) -> Self {
        self.0.extra.get_or_insert_default();
        self.0.is_cut = false;
        self.0.text = self.to_json().to_string();
        self
    }

    pub(super) fn limit(&mut self, limits: &Limits) {
        if self.0.text.len() > limits.result_bytes {
            self.replace_text(cut_middle(&self.0.text, limits.bytes_after_cut()));
        }
    }

    pub(super) fn replace_text(&mut self, text: String) {
        self.0.text = text;
        self.0.is_cut = true;
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure {
            kind, text, source, ..
        } = &*self.0;
        f.debug_struct("ToolError")
            .field("kind", kind)
            .field("text", text)
            .field("source", source)
            .finish()
    }
}

impl Error for ToolError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(self.0.source.as_deref()?)
    }
}

impl From<String> for ToolError {
    fn from(message: String) -> Self {
        Self::new(message)
    }
}

impl From<&str> for ToolError {
    fn from(message: &str) -> Self {
        Self::new(message)
    }
}

impl From<Box<dyn Error + Send + Sync>> for ToolError {
    fn from(error: Box<dyn Error + Send + Sync>) -> Self {
        match error.downcast::<Self>() {
            Ok(error) => *error,
            Err(error) => Self::new(&error).with_source(error),
        }
    }
}

impl From<std::io::Error> for ToolError {
    fn from(error: std::io::Error) -> Self {
        Self::new(&error).with_source(error)
    }
}

impl From<serde_json::Error> for ToolError {
    fn from(error: serde_json::Error) -> Self {
        Self::new(&error).with_source(error)
    }
}
