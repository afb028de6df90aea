//! Parameters whose types have no schema: those of `#[arg(parse)]` and `#[arg(schema_with)]`. Each
//! is read as a wrapper that has one.

#![allow(missing_docs)]

use std::borrow::Cow;
use std::fmt::Display;
use std::marker::PhantomData;
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};

use super::Patch;
use crate::platform::catch;
use crate::schema::{Arg, Parameters, marker};
use crate::validator::format::Format;

/// A type that is sent as text, or an `Option`, a `Patch` or a `Vec` of one. `How` only keeps the
/// implementations apart.
#[diagnostic::on_unimplemented(
    message = "`parse` cannot make `{Self}` from text",
    label = "needs `FromStr`, with an error that implements `Display`",
    note = "implement `std::str::FromStr` for it, or remove `parse`"
)]
pub trait Parsed<How>: Sized {
    type Text: DeserializeOwned + JsonSchema;

    fn from_text(text: Self::Text) -> Self;
}

pub struct Itself;
pub struct Inside<How>(PhantomData<How>);

#[diagnostic::do_not_recommend]
impl<T: FromStr<Err: Display>> Parsed<Itself> for T {
    type Text = Text<T>;

    fn from_text(Text(value): Text<T>) -> T {
        value
    }
}

#[diagnostic::do_not_recommend]
impl<T: Parsed<How>, How> Parsed<Inside<How>> for Option<T> {
    type Text = Option<T::Text>;

    fn from_text(text: Self::Text) -> Self {
        text.map(T::from_text)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Parsed<How>, How> Parsed<Inside<How>> for Patch<T> {
    type Text = Patch<T::Text>;

    fn from_text(text: Self::Text) -> Self {
        text.map(T::from_text)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Parsed<How>, How> Parsed<Inside<How>> for Vec<T> {
    type Text = Vec<T::Text>;

    fn from_text(text: Self::Text) -> Self {
        text.into_iter().map(T::from_text).collect()
    }
}

pub struct Text<T>(T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        text.parse().map(Self).map_err(D::Error::custom)
    }
}

impl<T: FromStr> JsonSchema for Text<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Text".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let mut schema = json_schema!({"type": "string"});
        if let Some(example) = example::<T>() {
            schema.insert(marker::EXAMPLE.to_owned(), example.into());
        }
        schema
    }
}

/// The first of some common forms that `T` parses, unless it takes any word.
fn example<T: FromStr>() -> Option<&'static str> {
    let parses = |text: &&str| catch(|| text.parse::<T>().is_ok()).unwrap_or(false);
    let mut forms = ["7", "19.99", "1.2.3"]
        .into_iter()
        .chain(Format::examples());
    if parses(&"word") {
        return None;
    }
    forms.find(parses)
}

/// The default of an `#[arg(parse)]` that is written as a string.
///
/// # Panics
/// If it does not parse. That happens as the schema is built, where it is caught and reported.
pub fn parsed_default<T: Parsed<How>, How>(text: &str) -> T {
    match T::Text::deserialize(serde_json::Value::from(text)) {
        Ok(parsed) => T::from_text(parsed),
        Err(error) => panic!("the default {text:?} does not parse: {error}"),
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from a model's arguments",
    label = "`schema_with` gives it a schema, but it needs `Deserialize` too",
    note = "add `#[derive(serde::Deserialize)]`, or turn on its crate's `serde` feature"
)]
pub trait Decodable<'de>: Sized {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;
}

#[diagnostic::do_not_recommend]
impl<'de, T: Deserialize<'de>> Decodable<'de> for T {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer)
    }
}

/// A value whose schema comes from elsewhere.
pub(super) struct Described<T>(pub(super) T);

impl<'de, T: Decodable<'de>> Deserialize<'de> for Described<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::read(deserializer).map(Self)
    }
}

impl<T> JsonSchema for Described<T> {
    fn schema_name() -> Cow<'static, str> {
        "Described".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        Schema::default()
    }
}

impl Parameters {
    pub fn add_parsed<T: Parsed<How>, How>(&mut self, arg: Arg) {
        self.add::<T::Text>(arg);
    }

    pub fn add_with<'de, T: Decodable<'de>>(
        &mut self,
        arg: Arg,
        schema: fn(&mut SchemaGenerator) -> Schema,
    ) {
        self.add_described::<Described<T>>(arg, schema);
    }
}
