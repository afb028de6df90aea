//! From what a model sent to arguments that a tool may run with: parse, repair, validate.
//!
//! There are two ways through. [`accept_as_sent`] is the fast one, for arguments with nothing
//! to repair or explain; it builds no `Value`. [`examine`] takes whatever that declines.

mod decoding;
mod message;
mod payload;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use serde_json::Value;

use crate::json::{Document, too_big};
use crate::repair::{self, Repair, Repairer};
use crate::tool::Contract;
use crate::validator::Validator;
use crate::{Limits, Tool, ToolError};

/// The arguments of a call, as JSON text or as a `Value`. It converts from both.
///
/// Pass a model's text on as text: parsing it first hides a repeated key, and is slower.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments<'a>(Form<'a>);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Form<'a> {
    Text(Cow<'a, str>),
    Value(&'a Value),
    // Boxed, since a `Value` would triple the size of every call's arguments.
    OwnedValue(Box<Value>),
}

/// [`Form`] without the ownership.
#[derive(Clone, Copy)]
enum Sent<'a> {
    Text(&'a str),
    Value(&'a Value),
}

impl Arguments<'_> {
    #[inline]
    fn sent(&self) -> Sent<'_> {
        match &self.0 {
            Form::Text(text) => Sent::Text(text),
            Form::Value(value) => Sent::Value(value),
            Form::OwnedValue(value) => Sent::Value(value),
        }
    }

    /// The arguments as JSON text, unchecked. Text is given back as it came.
    pub fn to_text(&self) -> Cow<'_, str> {
        match self.sent() {
            Sent::Text(text) => text.into(),
            Sent::Value(value) => value.to_string().into(),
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
        match arguments.sent() {
            Sent::Text(text) => text.into(),
            Sent::Value(value) => value.into(),
        }
    }
}

/// The arguments, if they satisfy the schema just as they are. They may still fail to decode.
#[inline]
pub(crate) fn accept_as_sent<'a>(
    validator: &Validator,
    arguments: &'a Arguments<'_>,
    limits: &Limits,
) -> Option<Document<'a>> {
    let document = match arguments.sent() {
        Sent::Text(text) => Document::scan(text, limits)?,
        Sent::Value(value) => Document::from_value(value, limits).ok()?,
    };
    let root = document.root();
    (validator.fits(root) && validator.retries(root) <= decoding::MOST_RETRIES).then_some(document)
}

/// A registry's say in how arguments are read.
#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) limits: Limits,
    pub(crate) repair: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            limits: Limits::new(),
            repair: true,
        }
    }
}

pub(crate) struct Examined {
    /// As repaired; null if they could not be read at all.
    pub(crate) arguments: Value,
    pub(crate) repairs: Vec<Repair>,
    pub(crate) verdict: Result<(), ToolError>,
}

pub(crate) fn examine(
    tool: &Tool,
    contract: &Contract,
    arguments: &Arguments<'_>,
    settings: &Settings,
) -> Examined {
    let mut repairer = Repairer::new(&contract.validator, &settings.limits, settings.repair);
    let (arguments, verdict) = match payload::read(tool.name(), arguments.sent(), &mut repairer) {
        Ok(mut value) => {
            repairer.repair(Validator::ROOT, &mut value);
            let verdict = judge(tool, contract, &mut value, &mut repairer);
            (value, verdict)
        }
        Err(problem) => (
            Value::Null,
            Err(message::unreadable(
                tool,
                contract,
                &problem,
                &settings.limits,
            )),
        ),
    };
    repairer.repairs.truncate(repair::MOST_LISTED);
    repairer.repairs.shrink_to_fit();
    Examined {
        arguments,
        repairs: repairer.repairs,
        verdict,
    }
}

fn judge(
    tool: &Tool,
    contract: &Contract,
    value: &mut Value,
    repairer: &mut Repairer<'_>,
) -> Result<(), ToolError> {
    let limits = repairer.limits;
    let find_faults = |value: &Value| {
        let mut document = document(tool, contract, value, limits)?;
        let mut explanation = contract.validator.explain(document.root(), limits);
        let blanks = decoding::add_faults(tool, contract, &mut document, &mut explanation, limits)?;
        Ok::<_, ToolError>((explanation, blanks))
    };
    let (mut explanation, mut blanks) = find_faults(value)?;
    // A blank date fits its schema, so only decoding shows that it stands for "none". Decoding
    // finds them one by one, so those that the schema marks go first, all at once.
    if !explanation.faults.is_empty() && repairer.drop_blanks_with_a_format(value) {
        (explanation, blanks) = find_faults(value)?;
    }
    if let Some(repaired) = repairer.without_blanks(value, &blanks) {
        *value = repaired;
        (explanation, _) = find_faults(value)?;
    }
    match explanation.faults.is_empty() {
        true => Ok(()),
        false => Err(message::faults(tool, contract, explanation, limits)),
    }
}

/// Repair can deepen a value, so the limits are checked again here.
pub(crate) fn document<'a>(
    tool: &Tool,
    contract: &Contract,
    value: &'a Value,
    limits: &Limits,
) -> Result<Document<'a>, ToolError> {
    Document::from_value(value, limits)
        .map_err(|oversize| message::unreadable(tool, contract, &too_big(oversize, limits), limits))
}
