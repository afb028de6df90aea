//! What a type must be able to do to be a tool's parameter.

#![allow(missing_docs)]

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{Deserialize, Deserializer, Error as _, Visitor, value};
use serde::forward_to_deserialize_any;
use serde_json::Value;

/// One trait for both needs, so that a type which lacks both gives one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's parameter",
    label = "a model has no way to send this",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to your type",
    note = "if it comes from the host instead, write `State<{Self}>`, or implement `FromContext` and mark the parameter `#[inject]`"
)]
pub trait Parameter<'de>: Sized {
    fn schema(generator: &mut SchemaGenerator) -> Value;

    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// The value of an absent argument. Only an `Option` has one, under whatever alias.
    fn absent() -> Option<Self> {
        Self::decode(Absent).ok()
    }
}

#[diagnostic::do_not_recommend]
impl<'de, T: Deserialize<'de> + JsonSchema> Parameter<'de> for T {
    fn schema(generator: &mut SchemaGenerator) -> Value {
        generator.subschema_for::<T>().to_value()
    }

    #[inline]
    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer)
    }
}

struct Absent;

impl<'de> Deserializer<'de> for Absent {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(value::Error::custom("absent"))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct newtype_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
