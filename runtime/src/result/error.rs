//! Why a call failed: the part that a model reads, and the part that only the host sees.

use std::error::Error;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::Limits;
use crate::text::cut_middle;

/// A failed call.
///
/// A model reads [`text`](Self::text). [`source`](Error::source) is for the host alone: it holds
/// the tool's own error with its causes, or the message of a panic.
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
    source: Option<Arc<dyn Error + Send + Sync>>,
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
    /// A hook or the approver refused the call, or there was no approver to ask.
    Refused,
    /// The tool did not finish in time.
    Timeout,
    /// The context was cancelled.
    Cancelled,
    /// The tool, a hook or the approver panicked.
    Panic,
    /// The tool's sandbox is not available, or its worker ended. The tool ran nowhere else.
    Sandbox,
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
            source: None,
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

    /// Attaches a cause, which the host can see and the model cannot.
    #[must_use]
    pub fn with_source(mut self, source: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        self.0.source = Some(source.into().into());
        self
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
        error.0.text.insert_str(0, "Error: ");
        error
    }

    /// A tool that passes on the failure of a call of its own has itself failed: its caller's
    /// tool was not unknown, and its caller's arguments were not invalid.
    pub(crate) fn returned_by_tool(mut self) -> Self {
        match std::mem::replace(&mut self.0.kind, ErrorKind::Tool) {
            ErrorKind::Tool => self,
            _ => self.into_json(),
        }
    }

    #[cfg(feature = "sandbox")]
    pub(crate) fn from_keys(message: String, keys: Map<String, Value>) -> Self {
        let mut error = Self::plain(message);
        error.0.extra = Some(keys);
        error.into_json()
    }

    /// `None` when the text is not JSON.
    #[cfg(feature = "sandbox")]
    pub(crate) fn keys(&self) -> Option<&Map<String, Value>> {
        self.0.extra.as_ref()
    }

    fn into_json(mut self) -> Self {
        let mut keys = Map::from_iter([("error".to_owned(), self.message().into())]);
        keys.extend(self.0.extra.get_or_insert_default().clone());
        self.0.text = Value::from(keys).to_string();
        self
    }

    pub(super) fn limit(&mut self, limits: &Limits) {
        if self.0.text.len() > limits.result_bytes {
            self.0.text = cut_middle(&self.0.text, limits.result_bytes);
        }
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
