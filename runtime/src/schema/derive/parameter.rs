//! What a type must be able to do to be a tool's parameter.

#![allow(missing_docs)]

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{Deserialize, Deserializer, Error as _, Visitor, value};
use serde::forward_to_deserialize_any;
use serde_json::Value;

use crate::schema::marker;
use crate::schema::portable::spell_out_boolean;

/// The name under which a `Patch` asks a deserializer for its content.
pub(crate) const PATCH_NAME: &str = "$toolwright::Patch";

/// One trait for both needs, so that a type which lacks both gives one error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a tool's parameter",
    label = "a model has no way to send this",
    note = "add `#[derive(serde::Deserialize, schemars::JsonSchema)]` to your type",
    note = "for another crate's type, turn on schemars' feature for that crate, or write `#[arg(parse)]` if it has `FromStr`, or `#[arg(schema_with = function)]`",
    note = "if it comes from the host instead, write `State<{Self}>`, or implement `FromContext` and mark the parameter `#[inject]`"
)]
pub trait Parameter<'de>: Sized {
    fn schema(generator: &mut SchemaGenerator) -> Value;

    fn decode<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// The value of an absent argument. Only an `Option` or a `Patch` has one, under whatever alias.
    fn absent() -> Option<Self> {
        Self::decode(Absent { keeps: true }).ok()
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

pub(super) fn is_patch<'de, T: Parameter<'de>>() -> bool {
    T::absent().is_some() && T::decode(Absent { keeps: false }).is_err()
}

/// The schema of a `Patch`, given one of its content that admits `null` too.
pub(crate) fn patch_schema(mut nullable: Value) -> Value {
    spell_out_boolean(&mut nullable).insert(marker::PATCH.to_owned(), true.into());
    nullable
}

struct Absent {
    /// Whether it gives a `Patch` its `Keep`.
    keeps: bool,
}

impl<'de> Deserializer<'de> for Absent {
    type Error = value::Error;

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
        Err(value::Error::custom("absent"))
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Self::Error> {
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, Self::Error> {
        if self.keeps && name == PATCH_NAME {
            return visitor.visit_none();
        }
        self.deserialize_any(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct enum identifier ignored_any
    }
}
