//! Small helpers for JSON that a server wrote, and that may have any shape.

use serde_json::{Map, Value, json};

use crate::provider::{ReplyError, raw};

pub(super) type Object = Map<String, Value>;

/// The elements of an array, and none for any other value.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The fields of an object, and none for any other value.
pub(super) fn fields(value: &Value) -> Object {
    value.as_object().cloned().unwrap_or_default()
}

/// An object of the entries that have a value: APIs refuse a null or an empty list of tools.
pub(super) fn present<const N: usize>(entries: [(&str, Option<Value>); N]) -> Value {
    let entries = entries
        .into_iter()
        .filter_map(|(key, value)| Some((key.to_owned(), value?)));
    Value::Object(entries.collect())
}

pub(super) fn non_empty(list: Vec<Value>) -> Option<Value> {
    (!list.is_empty()).then(|| list.into())
}

/// The first of several alternative completions. A stream's chunk may hold only the others.
pub(super) fn first_alternative(list: &Value) -> &Value {
    let is_first = |item: &&Value| item["index"].as_u64().unwrap_or(0) == 0;
    items(list).iter().find(is_first).unwrap_or(&Value::Null)
}

/// The number by which a stream's event names its block.
pub(super) fn index(event: &Value, field: &str) -> Result<u64, ReplyError> {
    event[field]
        .as_u64()
        .ok_or_else(|| ReplyError::missing(field, event))
}

/// Adds a delta to what has arrived so far. Text and lists grow, and labels are replaced, so
/// that fields which we do not know are replayed too.
pub(super) fn accumulate(whole: &mut Object, delta: Object) {
    for (key, mut value) in delta {
        // Arguments that come as several objects can be joined only as values.
        if let Some(earlier) = whole.get_mut(&key)
            && raw::text(earlier).or(raw::text(&value)).is_some()
            && !fields(earlier).is_empty()
            && !fields(&value).is_empty()
        {
            raw::unmark(earlier);
            raw::unmark(&mut value);
        }
        let is_label = matches!(key.as_str(), "role" | "type" | "id");
        match (whole.get_mut(&key), value) {
            (Some(_), Value::Null) => {}
            (Some(Value::String(text)), Value::String(more)) if !is_label || more.is_empty() => {
                text.push_str(&more);
            }
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(Value::Object(inner)), Value::Object(more)) => accumulate(inner, more),
            (_, value) => {
                whole.insert(key, value);
            }
        }
    }
}

/// Turns an `input` that was streamed as text into the object that a history must hold. Text
/// that is no object is wrapped, so that the model sees what it wrote beside the error.
pub(super) fn parse_streamed_input(call: &mut Value) {
    if let Some(input) = call.get_mut("input")
        && let Some(text) = input.as_str()
    {
        *input = match serde_json::from_str(text) {
            Ok(Value::Object(object)) => object.into(),
            _ if text.trim().is_empty() => json!({}),
            _ => json!({"INVALID_JSON": text}),
        };
    }
}
