//! Keeping a call's arguments as text while the rest of a reply becomes a `Value`.
//!
//! A `Value` would turn `3.10` into `3.1`, round a long integer and hide a repeated key. So each
//! object of arguments is replaced by a marker that holds its text. Formats pass markers on like any
//! other value, and they are turned back into objects as a turn joins the history.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

/// What the APIs call a call's arguments. Marking an object that is something else does no harm.
const ARGUMENT_KEYS: [&str; 3] = ["arguments", "args", "input"];
const MARKER: &str = "toolwright/arguments";

pub(super) fn parse(json: &[u8]) -> serde_json::Result<Value> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let value = Marking.deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

/// The text that `value` holds, if it is a marker.
pub(super) fn text(value: &Value) -> Option<&str> {
    value.get(MARKER)?.as_str()
}

pub(super) fn marker(text: String) -> Value {
    Value::from_iter([(MARKER, text)])
}

/// A field of a call as text: a string's content, nothing for null, or else JSON as it was written.
pub(super) fn to_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => text(other).map_or_else(|| other.to_string(), str::to_owned),
    }
}

pub(super) fn unmark(value: &mut Value) {
    if let Some(text) = text(value) {
        // What serde_json cannot read, such as half a surrogate pair, cannot be sent back either.
        *value = text.parse().unwrap_or_else(|_| json!({}));
    } else if let Value::Array(items) = value {
        items.iter_mut().for_each(unmark);
    } else if let Value::Object(fields) = value {
        fields.values_mut().for_each(unmark);
    }
}

fn mark(arguments: &str) -> serde_json::Result<Value> {
    if !arguments.starts_with('{') {
        return arguments.parse();
    }
    // An empty object stays, since a stream's later pieces may be added to it.
    Ok(match without_spaces(arguments) {
        text if text == "{}" => json!({}),
        text => marker(text),
    })
}

/// Drops the white space between tokens, which is the server's layout and not the model's.
fn without_spaces(json: &str) -> String {
    let mut in_string = false;
    let mut is_escaped = false;
    let mut text = json.to_owned();
    text.retain(|c| {
        in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        in_string || !c.is_ascii_whitespace()
    });
    text
}

/// Builds a `Value`, with markers for the arguments in it.
struct Marking;

impl<'de> DeserializeSeed<'de> for Marking {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident($scalar:ty))*) => {$(
        fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Marking {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars! { visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(Self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = fields.next_key::<String>()? {
            let value = if ARGUMENT_KEYS.contains(&key.as_str()) {
                mark(fields.next_value::<&RawValue>()?.get()).map_err(A::Error::custom)?
            } else {
                fields.next_value_seed(Self)?
            };
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
