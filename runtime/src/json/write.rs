//! From a document back to JSON text or a `Value`.

use serde::ser::{Error as _, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::document::Token;
use super::{Cursor, Json};
use crate::text::{quote, shorten};

/// A value with the text that it was scanned from, so that `3.10` is not written back as `3.1`.
#[derive(Clone, Copy)]
pub(crate) struct Written<'a> {
    pub(crate) value: Cursor<'a>,
    pub(super) source: Option<&'a str>,
}

impl<'a> Written<'a> {
    /// The items or entries directly below.
    pub(crate) fn children(self) -> impl Iterator<Item = (Option<&'a str>, Self)> {
        let items = self.value.items().map(|item| (None, item));
        let entries = self.value.entries().map(|(key, value)| (Some(key), value));
        let children = items.chain(entries);
        children.map(move |(key, value)| (key, Self { value, ..self }))
    }

    /// Empty unless this is an object.
    pub(crate) fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.value.entries();
        entries.map(move |(key, value)| (key, Self { value, ..self }))
    }

    pub(crate) fn to_text(self) -> String {
        serde_json::to_string(&self).unwrap_or_default()
    }
}

/// The text of an object with these entries.
pub(crate) fn object_text<'a>(entries: impl Iterator<Item = (&'a str, Written<'a>)>) -> String {
    let mut text = Vec::new();
    let _ = serde_json::Serializer::new(&mut text).collect_map(entries);
    String::from_utf8(text).unwrap_or_default()
}

impl Serialize for Written<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        use serde::ser::{SerializeMap as _, SerializeSeq as _};

        match (self.value.token(), self.source) {
            (Token::Null | Token::Hidden { .. }, _) => serializer.serialize_unit(),
            (Token::Bool(flag), _) => serializer.serialize_bool(*flag),
            (Token::Unsigned(number), _) => serializer.serialize_u64(*number),
            (Token::Negative(number), _) => serializer.serialize_i64(*number),
            (Token::Float { value, .. }, None) => serializer.serialize_f64(*value),
            (Token::Float { from_end, .. }, Some(source)) => {
                let (number, _) = super::scan::split_number(&source[source.len() - from_end..]);
                let number: &RawValue = serde_json::from_str(number).map_err(S::Error::custom)?;
                number.serialize(serializer)
            }
            (token @ (Token::Str(_) | Token::String(_)), _) => token.as_str().serialize(serializer),
            (Token::Array { len, .. }, _) => {
                let mut array = serializer.serialize_seq(Some(*len))?;
                for (_, item) in self.children() {
                    array.serialize_element(&item)?;
                }
                array.end()
            }
            (Token::Object { len, .. }, _) => {
                let mut object = serializer.serialize_map(Some(*len))?;
                for (key, value) in self.children() {
                    object.serialize_entry(key.unwrap_or_default(), &value)?;
                }
                object.end()
            }
        }
    }
}

impl<'a> Cursor<'a> {
    fn without_source(self) -> Written<'a> {
        Written {
            value: self,
            source: None,
        }
    }

    pub(crate) fn to_text(self) -> String {
        self.without_source().to_text()
    }

    pub(crate) fn to_value(self) -> Value {
        serde_json::to_value(self.without_source()).unwrap_or_default()
    }

    /// The value as JSON for an error message, cut after `chars` characters.
    pub(crate) fn echo(self, chars: usize) -> String {
        const MAX_BYTES: usize = 1 << 20;
        if let Some(text) = self.text() {
            return quote(&shorten(text, chars));
        }
        // Writing fails when the buffer is full, so the rest of a large value is never read.
        let mut buffer = vec![0; chars.saturating_add(1).saturating_mul(4).min(MAX_BYTES)];
        let _ = serde_json::to_writer(&mut buffer[..], &self.without_source());
        let written = String::from_utf8_lossy(&buffer);
        shorten(written.trim_end_matches('\0'), chars).into_owned()
    }
}
