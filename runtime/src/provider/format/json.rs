//! Small helpers for JSON that a server wrote, and that may have any shape.

use serde_json::{Map, Value, json};

use crate::provider::{ReplyError, raw};
pub(super) use crate::schema::items;

pub(super) type Object = Map<String, Value>;

/// Fields that a stream sends in pieces, so that a piece may well equal the one before it.
const TEXT_KEYS: &[&str] = &[
    "arguments",
    "content",
    "data",
    "input",
    "reasoning",
    "reasoning_content",
    "refusal",
    "signature",
    "summary",
    "text",
    "thinking",
];
/// Fields that a stream sends whole, perhaps many times.
const LABEL_KEYS: &[&str] = &["channel", "format", "id", "role", "type"];
/// Types of list entry that a stream sends in pieces.
const FRAGMENT_TYPES: &[&str] = &["text", "thinking", "reasoning.text", "reasoning.summary"];

/// The elements of the array under `key`, if there is one.
pub(super) fn items_mut<'a>(value: &'a mut Value, key: &str) -> std::slice::IterMut<'a, Value> {
    let list = value.get_mut(key).and_then(Value::as_array_mut);
    list.map(|list| list.iter_mut()).unwrap_or_default()
}

/// Servers write a field that they have nothing for as null, as `""`, or not at all.
pub(super) fn filled(field: &Value) -> Option<&str> {
    field.as_str().filter(|text| !text.is_empty())
}

pub(super) fn is_blank(text: &Value) -> bool {
    text.as_str().is_some_and(|text| text.trim().is_empty())
}

pub(super) fn text_part(text: &str) -> Value {
    json!({"type": "text", "text": text})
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

/// Adds a delta to what has arrived so far, so that fields which we do not know are replayed too.
pub(super) fn accumulate(whole: &mut Object, delta: Object) {
    for (key, more) in delta {
        let known = whole.entry(&key).or_insert(Value::Null);
        add_to_field(&key, known, more);
    }
}

fn add_to_field(key: &str, known: &mut Value, mut more: Value) {
    if more.is_null() || (more == "" && !known.is_null()) {
        return;
    }
    // Arguments that come as several objects can be joined only as values.
    let has_fields = |value: &Value| value.as_object().is_some_and(|fields| !fields.is_empty());
    if raw::text(known).or(raw::text(&more)).is_some() && has_fields(known) && has_fields(&more) {
        raw::unmark(known);
        raw::unmark(&mut more);
    }
    // Mistral's `content` changes between a list of parts and a string.
    if key == "content" && (known.is_array() || more.is_array()) {
        for side in [&mut *known, &mut more] {
            if let Some(text) = filled(side) {
                *side = json!([text_part(text)]);
            }
        }
    }
    if more.is_array() && !known.is_array() {
        *known = json!([]);
    }
    match (known, more) {
        (Value::String(text), Value::String(more)) if !LABEL_KEYS.contains(&key) => {
            // Any other field that only repeats itself is a label too, such as a call's name.
            if TEXT_KEYS.contains(&key) || *text != more {
                text.push_str(&more);
            }
        }
        (Value::Array(list), Value::Array(more)) => {
            for entry in more {
                match list.last_mut() {
                    Some(last) if continues(last, &entry) => add_to_field(key, last, entry),
                    _ => list.push(entry),
                }
            }
        }
        (Value::Object(inner), Value::Object(more)) if !inner.is_empty() => accumulate(inner, more),
        (known, more) => *known = more,
    }
}

/// Whether `next` is a further piece of the list entry `last`. A signature ends an entry's text.
fn continues(last: &Value, next: &Value) -> bool {
    FRAGMENT_TYPES
        .iter()
        .any(|kind| last["type"] == *kind && next["type"] == *kind)
        && (next["index"].is_null() || next["index"] == last["index"])
        && (filled(&last["signature"]).is_none() || filled(&next["text"]).is_none())
}
