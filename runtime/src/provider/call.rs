//! One call that a model asked for.

use serde_json::Value;

use super::raw;

/// A model's request to run one tool. Nothing in it has been validated yet.
#[derive(Clone, Debug)]
pub struct ToolCall {
    id: String,
    name: String,
    arguments: String,
    /// The id in the form that the result must echo. Some providers send none.
    pub(super) wire_id: Option<Value>,
}

impl ToolCall {
    /// A call made by hand. `arguments` is JSON text or a [`Value`]; `id` is empty if the
    /// provider sent none.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl ToString) -> Self {
        let id = id.into();
        Self {
            wire_id: (!id.is_empty()).then(|| id.as_str().into()),
            id,
            name: name.into(),
            arguments: arguments.to_string(),
        }
    }

    /// A call from the fields of a reply. Arguments stay as they were written, so that validation
    /// sees a cut, a repeated key or a long number.
    pub(super) fn from_wire(id: &Value, name: &Value, arguments: &Value) -> Self {
        let name = name.as_str().unwrap_or_default();
        let mut call = Self::new(raw::to_text(id), name, raw::to_text(arguments));
        if id.is_number() {
            call.wire_id = Some(id.clone());
        }
        call
    }

    pub(super) fn set_id(&mut self, id: String) {
        self.id = id;
    }

    /// The provider's id for the call. If that is missing, repeated or against the API's own rule,
    /// this is one that is unique in the conversation.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name of the tool, empty if the model gave none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The arguments as the model wrote them: JSON text, unless it made a mistake. For an XML call
    /// that could not be read, this says why, and every registry refuses it.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}
