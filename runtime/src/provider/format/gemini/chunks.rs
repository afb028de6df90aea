//! Gemini's streams. Calls arrive whole, unless Vertex AI was asked to stream their arguments.

use serde_json::{Value, json};

use super::{is_plain_text, refuse_blocked_prompt, visible_text};
use crate::provider::ReplyError;
use crate::provider::format::Assembler;
use crate::provider::format::json::{Object, accumulate, fields, filled, first_alternative, items};

/// Deepest that a streamed argument's path may go.
const MAX_PATH_STEPS: usize = 100;

#[derive(Default)]
pub(super) struct Chunks {
    parts: Vec<Value>,
    /// A call whose arguments are still arriving: its part, and the arguments so far.
    unfinished: Option<(Object, Value)>,
    finish_reason: Option<Value>,
}

impl Chunks {
    fn push_call(&mut self, mut part: Object) -> Result<(), ReplyError> {
        let mut call = fields(&part["functionCall"]);
        let continues = call
            .shift_remove("willContinue")
            .is_some_and(|flag| flag == true);
        let pieces = call.shift_remove("partialArgs").unwrap_or_default();
        let (mut whole, mut arguments) = self.unfinished.take().unwrap_or_default();
        part.insert("functionCall".into(), call.into());
        accumulate(&mut whole, part);
        for piece in items(&pieces) {
            add_argument(&mut arguments, piece).ok_or_else(|| {
                ReplyError::malformed(format!(
                    "a streamed argument does not fit those before it: {piece}"
                ))
            })?;
        }
        if continues {
            self.unfinished = Some((whole, arguments));
        } else {
            if !arguments.is_null() {
                accumulate(
                    &mut whole,
                    fields(&json!({"functionCall": {"args": arguments}})),
                );
            }
            self.parts.push(whole.into());
        }
        Ok(())
    }

    /// Joins runs of plain text.
    fn push_other(&mut self, part: &Value) {
        if is_plain_text(part)
            && let Some(last) = self.parts.last_mut()
            && is_plain_text(last)
            && last["thought"] == part["thought"]
            && let Value::Object(last) = last
        {
            accumulate(last, fields(part));
        } else if !(is_plain_text(part) && part["text"] == "") {
            self.parts.push(part.clone());
        }
    }
}

impl Assembler for Chunks {
    fn push(&mut self, event: Value, text: &mut String) -> Result<(), ReplyError> {
        refuse_blocked_prompt(&event)?;
        let candidate = first_alternative(&event["candidates"]);
        for part in items(&candidate["content"]["parts"]) {
            text.extend(visible_text(part));
            if part["functionCall"].is_object() {
                self.push_call(fields(part))?;
            } else {
                self.push_other(part);
            }
        }
        if filled(&candidate["finishReason"]).is_some() {
            self.finish_reason = Some(candidate["finishReason"].clone());
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        let reason = self.finish_reason.take()?;
        if self.unfinished.is_some() {
            return None;
        }
        Some(json!({"candidates": [{"content": {"parts": self.parts}, "finishReason": reason}]}))
    }
}

/// Writes one of `partialArgs` at its `jsonPath`, such as `$.stops[0]['post code']`.
fn add_argument(arguments: &mut Value, piece: &Value) -> Option<()> {
    let mut path = piece["jsonPath"].as_str()?.strip_prefix('$')?;
    let mut slot = arguments;
    for _ in 0..MAX_PATH_STEPS {
        if path.is_empty() {
            let sent = ["stringValue", "numberValue", "boolValue"]
                .iter()
                .find_map(|key| piece.get(key));
            match (slot, sent) {
                (Value::String(text), Some(Value::String(more))) => text.push_str(more),
                (slot, Some(value)) => *slot = value.clone(),
                // A new slot is null already, and a string may end with a piece that is empty.
                (_, None) => {}
            }
            return Some(());
        }
        (slot, path) = step(slot, path)?;
    }
    None
}

/// Follows a path's first step, making the place if it is new.
fn step<'v, 'p>(slot: &'v mut Value, path: &'p str) -> Option<(&'v mut Value, &'p str)> {
    let (key, rest) = if let Some(path) = path.strip_prefix('.') {
        path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
    } else if let Some(path) = path.strip_prefix("['") {
        path.split_once("']")?
    } else if let Some(path) = path.strip_prefix("[\"") {
        path.split_once("\"]")?
    } else {
        let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
        let index: usize = index.parse().ok()?;
        if slot.is_null() {
            *slot = json!([]);
        }
        let list = slot.as_array_mut()?;
        if index == list.len() {
            list.push(Value::Null);
        }
        return Some((list.get_mut(index)?, rest));
    };
    if slot.is_null() {
        *slot = json!({});
    }
    Some((
        slot.as_object_mut()?.entry(key).or_insert(Value::Null),
        rest,
    ))
}
