//! From what a model sent to arguments that a tool may run with. Nothing here knows of policy, and
//! nothing builds a `Value`: arguments are text, and a document that borrows from it.

mod aliases;
mod check;
mod decoding;
mod defaults;
mod input_rules;
mod invocation;
mod message;
mod parsed;
mod patch;
mod payload;
mod probe;
mod reader;
mod repair;
mod supplied;

pub(crate) use input_rules::InputRules;
pub use invocation::{Invocation, Started};
pub(crate) use invocation::{Receiver, Start};
pub(crate) use message::{unreadable_call, unreadable_call_error};
pub use parsed::parsed_default;
pub use patch::Patch;
pub(crate) use payload::{MAX_LAYERS, inside_fence};
pub(crate) use reader::{Reader, Reading};
pub(crate) use supplied::Supplied;

use std::borrow::Cow;

use serde_json::Value;

use crate::PendingCall;
use crate::json::Json as _;

/// The arguments of a call, as JSON text or as a `Value`. It converts from both.
///
/// Pass a model's text on as text: parsing it first hides a repeated key, rounds long numbers, and
/// is slower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments<'a>(Form<'a>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Form<'a> {
    Text(Cow<'a, str>),
    Value(&'a Value),
    // Boxed, since a `Value` would triple the size of every call's arguments.
    OwnedValue(Box<Value>),
    /// The arguments of a deferred call that has been allowed.
    Resumed(&'a PendingCall),
}

impl<'a> Arguments<'a> {
    pub(crate) fn resuming(pending: &'a PendingCall) -> Self {
        Self(Form::Resumed(pending))
    }

    pub(crate) fn resumed(&self) -> Option<&'a PendingCall> {
        match self.0 {
            Form::Resumed(pending) => Some(pending),
            _ => None,
        }
    }
}

impl Arguments<'_> {
    /// The arguments as JSON text, unchecked. Text is given back as it came.
    pub fn to_text(&self) -> Cow<'_, str> {
        match &self.0 {
            Form::Text(text) => Cow::Borrowed(text),
            Form::Value(value) => value.to_string().into(),
            Form::OwnedValue(value) => value.to_string().into(),
            Form::Resumed(pending) => Cow::Borrowed(&pending.0.arguments),
        }
    }

    /// The text, if that is how the arguments came.
    #[inline]
    pub(crate) fn as_text(&self) -> Option<&str> {
        match &self.0 {
            Form::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Whether this is a `Value` of more than `levels` levels, which could overflow the stack as it
    /// is written.
    pub(crate) fn is_value_deeper_than(&self, levels: usize) -> bool {
        fn is_deeper(value: &Value, levels: usize) -> bool {
            let mut children = value.items().chain(value.entries().map(|(_, child)| child));
            match levels.checked_sub(1) {
                Some(levels) => children.any(|child| is_deeper(child, levels)),
                None => value.is_array() || value.is_object(),
            }
        }
        match &self.0 {
            Form::Text(_) | Form::Resumed(_) => false,
            Form::Value(value) => is_deeper(value, levels),
            Form::OwnedValue(value) => is_deeper(value, levels),
        }
    }
}

impl<'a> From<&'a str> for Arguments<'a> {
    #[inline]
    fn from(text: &'a str) -> Self {
        Self(Form::Text(text.into()))
    }
}

impl<'a> From<&'a String> for Arguments<'a> {
    #[inline]
    fn from(text: &'a String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Arguments<'_> {
    fn from(text: String) -> Self {
        Self(Form::Text(text.into()))
    }
}

impl<'a> From<&'a Value> for Arguments<'a> {
    fn from(value: &'a Value) -> Self {
        Self(Form::Value(value))
    }
}

impl From<Value> for Arguments<'_> {
    fn from(value: Value) -> Self {
        Self(Form::OwnedValue(value.into()))
    }
}

impl<'a> From<&'a Arguments<'_>> for Arguments<'a> {
    fn from(arguments: &'a Arguments<'_>) -> Self {
        Self(match &arguments.0 {
            Form::Text(text) => Form::Text(Cow::Borrowed(text)),
            Form::Value(value) => Form::Value(value),
            Form::OwnedValue(value) => Form::Value(value),
            Form::Resumed(pending) => Form::Resumed(pending),
        })
    }
}
