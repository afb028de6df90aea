//! Reading the calls of a turn, and rewriting what its API would reject in a later request.
//!
//! One refused call in a history fails every later request. The [`ToolCall`] keeps the name and the
//! arguments as they came, so a damaged call still gets its error.

use std::collections::HashSet;

use serde_json::{Deserializer, Value, json};

use super::json::filled;
use crate::arguments::{MAX_LAYERS, inside_fence};
use crate::provider::deferred::is_search_call;
use crate::provider::{ReplyError, ToolCall, raw};
use crate::registry::SEARCH_TOOLS;
use crate::tool::is_name_char;

/// Replayed for a name that the API refuses. A tidied name could be a real tool's, and the model
/// would then see a sound call answered with an error.
const INVALID_NAME: &str = "INVALID_TOOL_NAME";

/// Where an API's messages hold calls, and what it asks of those in a history.
pub(in crate::provider) struct CallRules {
    /// The calls in a message that are ours to run.
    pub find: fn(&mut Value) -> Vec<&mut Value>,
    pub id_key: &'static str,
    pub missing_id: MissingId,
    pub takes_id: fn(&str) -> bool,
    pub takes_name: fn(&str) -> bool,
    /// The keys under which a call may hold its name and arguments, if it does not itself.
    pub function_keys: &'static [&'static str],
    pub arguments_key: &'static str,
    pub arguments: ArgumentsForm,
}

#[derive(PartialEq)]
pub(in crate::provider) enum MissingId {
    /// The API always sends one, so the reply is malformed.
    Refuse,
    /// Some servers send none, but all want one back.
    Invent,
    /// Results are paired by name and order.
    Omit,
}

pub(in crate::provider) enum ArgumentsForm {
    /// The JSON text of an object.
    Text,
    Object,
    OptionalObject,
}

/// Whether `text` has at most `max_len` characters, each of a tool's name or one of `others`.
pub(super) fn is_word(text: &str, max_len: usize, others: &str) -> bool {
    text.len() <= max_len && text.chars().all(|c| is_name_char(c) || others.contains(c))
}

/// The ids that a conversation has used.
pub(in crate::provider) struct Ids {
    pub taken: HashSet<String>,
    /// The number of this turn in invented ids.
    pub turn: usize,
}

impl Ids {
    pub(in crate::provider) fn invent(&mut self, index: usize) -> String {
        loop {
            let id = format!("call_{}_{index}", self.turn);
            if self.taken.insert(id.clone()) {
                return id;
            }
            self.turn += 1;
        }
    }
}

impl CallRules {
    /// Reads the turn's call number `index`, and leaves it in a form that the API takes back.
    pub(in crate::provider) fn read(
        &self,
        sent: &mut Value,
        index: usize,
        ids: &mut Ids,
    ) -> Result<ToolCall, ReplyError> {
        if !sent.is_object() {
            *sent = json!({});
        }
        let id = &sent[self.id_key];
        let is_missing = id.is_null() || *id == "";
        if filled(id).is_none() && self.missing_id == MissingId::Refuse {
            let detail = format!("the call of {} has no id", sent["name"]);
            return Err(ReplyError::malformed(detail));
        }
        if !(is_missing && self.missing_id == MissingId::Omit) {
            let mut id = raw::to_text(id);
            if is_missing || !(self.takes_id)(&id) || !ids.taken.insert(id.clone()) {
                id = ids.invent(index);
            }
            sent[self.id_key] = id.into();
        }

        let id = sent.get(self.id_key).cloned().unwrap_or_default();
        // It has no name, and any JSON is taken back as its arguments.
        if is_search_call(sent) {
            return Ok(ToolCall::from_wire(
                &id,
                &SEARCH_TOOLS.into(),
                &sent["arguments"],
            ));
        }
        let key = self.function_keys.iter().find(|key| sent[key].is_object());
        let function = match key {
            Some(key) => &mut sent[key],
            None => sent,
        };
        let arguments = function.get(self.arguments_key);
        let arguments = arguments.unwrap_or(&function["input"]);
        let call = ToolCall::from_wire(&id, &function["name"], arguments);
        let replayed = match self.arguments {
            // The input of OpenAI's custom tools is free text.
            _ if key == Some(&"custom") => None,
            ArgumentsForm::OptionalObject if arguments.is_null() => None,
            ArgumentsForm::Text => Some(object_text(call.arguments()).into()),
            _ => Some(raw::marker(object_text(call.arguments()))),
        };
        if let Some(replayed) = replayed {
            function[self.arguments_key] = replayed;
        }
        function["name"] = self.replayed_name(&call).into();
        Ok(call)
    }

    pub(super) fn replayed_name<'a>(&self, call: &'a ToolCall) -> &'a str {
        if !call.name().is_empty() && (self.takes_name)(call.name()) {
            call.name()
        } else {
            INVALID_NAME
        }
    }
}

/// Turns the streamed `input` of a call that the provider runs itself back into an object.
pub(super) fn parse_streamed_input(call: &mut Value) {
    if let Some(text) = call["input"].as_str() {
        call["input"] = raw::marker(object_text(text));
    }
}

/// The arguments as the text of a JSON object: as written, or else as repair reads them. What
/// repair cannot read is wrapped, so that the model sees what it wrote beside the error.
fn object_text(arguments: &str) -> String {
    if let Ok(Value::Object(_)) = arguments.parse() {
        return arguments.to_owned();
    }
    let object = repaired(arguments, MAX_LAYERS);
    let object = object.unwrap_or_else(|| json!({"INVALID_JSON": arguments}));
    object.to_string()
}

/// The object in arguments that are empty, fenced, repeated, or encoded up to `layers` times more.
fn repaired(text: &str, layers: usize) -> Option<Value> {
    let text = text.trim_start_matches('\u{feff}');
    let text = inside_fence(text).unwrap_or(text).trim();
    let mut values = Deserializer::from_str(text).into_iter::<Value>();
    let first = values.next().transpose().ok()?.unwrap_or_default();
    if !values.all(|next| first.is_object() && next.is_ok_and(|next| next == first)) {
        return None;
    }
    match first {
        Value::Object(_) => Some(first),
        Value::Null => Some(json!({})),
        Value::String(inner) => repaired(&inner, layers.checked_sub(1)?),
        _ => None,
    }
}
