//! JSON as the call path reads it: a flat [`Document`] that borrows from the argument text.

mod compare;
mod decimal;
mod decode;
mod diagnose;
mod document;
mod number;
mod path;
mod scan;
mod write;

pub(crate) use compare::{equal, first_repeat, same_short_text};
pub(crate) use decimal::Decimal;
pub(crate) use decode::{DecodeError, Decoder, Entries};
pub(crate) use diagnose::{split_first, too_deep};
pub(crate) use document::{Children, Cursor, Document, OwnedDocument};
pub(crate) use number::Number;
pub(crate) use path::{Path, Step};
pub(crate) use write::{Written, object_text};

use serde_json::Value;

/// One value without its children. Containers give their length.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape<'a> {
    Null,
    Bool(bool),
    Number(Number),
    String(&'a str),
    Array(usize),
    Object(usize),
}

/// Tells a value from every other in its tree, for as long as the tree is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address(usize);

/// Read access to a value, so that one validator serves documents and `Value`s.
pub(crate) trait Json<'a>: Copy {
    fn shape(self) -> Shape<'a>;

    /// Empty unless this is an array.
    fn items(self) -> impl Iterator<Item = Self>;

    /// Empty unless this is an object. No key occurs twice.
    fn entries(self) -> impl Iterator<Item = (&'a str, Self)>;

    fn address(self) -> Address;

    /// Whether this is a number that was written with more digits than its float may have kept.
    fn is_long_decimal(self) -> bool {
        false
    }

    fn field(self, key: &str) -> Option<Self> {
        self.entries()
            .find_map(|(name, value)| (name == key).then_some(value))
    }

    fn text(self) -> Option<&'a str> {
        match self.shape() {
            Shape::String(text) => Some(text),
            _ => None,
        }
    }
}

impl<'a> Json<'a> for &'a Value {
    fn shape(self) -> Shape<'a> {
        match self {
            Value::Null => Shape::Null,
            Value::Bool(flag) => Shape::Bool(*flag),
            Value::Number(number) => Shape::Number(number.into()),
            Value::String(text) => Shape::String(text),
            Value::Array(items) => Shape::Array(items.len()),
            Value::Object(entries) => Shape::Object(entries.len()),
        }
    }

    fn items(self) -> impl Iterator<Item = Self> {
        self.as_array().into_iter().flatten()
    }

    fn entries(self) -> impl Iterator<Item = (&'a str, Self)> {
        let entries = self.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.as_str(), value))
    }

    fn address(self) -> Address {
        Address(std::ptr::from_ref(self).addr())
    }

    fn field(self, key: &str) -> Option<Self> {
        self.get(key)
    }
}
