//! Keeping a call's arguments as text while the rest of a reply becomes a `Value`.
//!
//! A `Value` would turn `3.10` into `3.1`, round a long integer and hide a repeated key. So each
//! object of arguments is replaced by a marker that holds its text. Formats pass markers on like any
//! other value, and they are turned back into objects as a turn joins the history.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// What the APIs call a call's arguments. Marking an object that is something else does no harm.
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "args", "input"];
const MARKER: &str = "toolwright/arguments";

pub(super) fn parse(json: &[u8]) -> serde_json::Result<Value> {
    let mut value = serde_json::from_slice(json)?;
    Mark(&mut value).deserialize(&mut serde_json::Deserializer::from_slice(json))?;
    Ok(value)
}

/// The text that `value` holds, if it is a marker.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.get(MARKER)?.as_str()
}

pub(super) fn unmark(value: &mut Value) {
    if let Some(text) = text(value) {
        *value = text.parse().unwrap_or_default();
    } else if let Value::Array(items) = value {
        items.iter_mut().for_each(unmark);
    } else if let Value::Object(fields) = value {
        fields.values_mut().for_each(unmark);
    }
}

/// Reads the text of a value once more, and marks the arguments in it.
struct Mark<'v>(&'v mut Value);

impl<'de> DeserializeSeed<'de> for Mark<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        match self.0 {
            Value::Array(_) | Value::Object(_) => deserializer.deserialize_any(self),
            _ => deserializer.deserialize_ignored_any(IgnoredAny).map(drop),
        }
    }
}

impl<'de> Visitor<'de> for Mark<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("no repeated key")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        for item in self.0.as_array_mut().into_iter().flatten() {
            items.next_element_seed(Mark(item))?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(key) = fields.next_key::<String>()? {
            let mut absent = Value::Null;
            let value = self.0.get_mut(&key).unwrap_or(&mut absent);
            // An empty object stays, since a stream's later pieces may be added to it.
            let is_filled = value.as_object().is_some_and(|fields| !fields.is_empty());
            if is_filled && ARGUMENT_KEYS.contains(&key.as_str()) {
                *value = json!({MARKER: fields.next_value::<&RawValue>()?.get()});
            } else {
                fields.next_value_seed(Mark(value))?;
            }
        }
        Ok(())
    }
}
