//! A typed result with more than its JSON.

use serde_json::Value;

use super::Output;

/// A result that keeps the output schema of `T`, and has what an [`Output`] can have beside it.
///
/// ```
/// use toolwright::{Structured, ToolContext, tool};
///
/// #[derive(serde::Serialize, schemars::JsonSchema)]
/// struct Ticket {
///     id: u32,
/// }
///
/// /// Open a ticket.
/// #[tool]
/// fn open_ticket() -> Structured<Ticket> {
///     Structured::new(Ticket { id: 7 }).with_link("desk://tickets/7", "ticket 7")
/// }
///
/// # #[tokio::main] async fn main() {
/// let tool = open_ticket_tool();
/// assert_eq!(tool.output_schema().unwrap()["required"][0], "id");
/// let result = tool.call("{}", &ToolContext::new()).await;
/// assert_eq!(result.text(), "{\"id\":7}\n[ticket 7](desk://tickets/7)");
/// # }
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Structured<T> {
    value: T,
    rest: Output,
}

impl<T> Structured<T> {
    /// A result that is `value` as JSON.
    pub fn new(value: T) -> Self {
        let rest = Output::default();
        Self { value, rest }
    }

    /// The value, as for a test that calls the tool's function directly.
    pub fn value(&self) -> &T {
        &self.value
    }

    /// See [`Output::with_image`].
    pub fn with_image(self, media_type: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        self.adding(|rest| rest.with_image(media_type, bytes))
    }

    /// See [`Output::with_link`].
    pub fn with_link(self, uri: impl AsRef<str>, name: impl AsRef<str>) -> Self {
        self.adding(|rest| rest.with_link(uri, name))
    }

    /// See [`Output::with_blob`].
    pub fn with_blob(
        self,
        uri: impl AsRef<str>,
        media_type: impl AsRef<str>,
        bytes: impl AsRef<[u8]>,
    ) -> Self {
        self.adding(|rest| rest.with_blob(uri, media_type, bytes))
    }

    /// See [`Output::with_host_data`].
    pub fn with_host_data(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.adding(|rest| rest.with_host_data(key, value))
    }

    /// See [`Output::ending_run`].
    pub fn ending_run(self) -> Self {
        self.adding(Output::ending_run)
    }

    fn adding(self, add: impl FnOnce(Output) -> Output) -> Self {
        let rest = add(self.rest);
        Self { rest, ..self }
    }

    /// The whole output, given that of the value.
    pub(crate) fn after(self, value: Output) -> Output {
        value.followed_by(self.rest)
    }
}

impl<T> From<T> for Structured<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}
