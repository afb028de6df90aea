//! What a type must be able to do to be a tool's parameter.

use std::marker::PhantomData;
use std::mem::discriminant;
use std::ops::Deref;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::{Deserialize, DeserializeOwned, Deserializer, Error as _, Visitor, value};
use serde::{Serialize, forward_to_deserialize_any};
use serde_json::Value;

use crate::schema::output_schema;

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

#[diagnostic::on_unimplemented(
    message = "a bare `default` needs `{Self}` to implement `Default`",
    note = "write `default = VALUE`, or add `#[derive(Default)]` to the type"
)]
pub trait HasDefault {
    fn make() -> Self;
}

#[diagnostic::do_not_recommend]
impl<T: Default> HasDefault for T {
    fn make() -> Self {
        Self::default()
    }
}

pub fn bare_default<T: HasDefault>() -> T {
    T::make()
}

/// A default as JSON, if there is a way to write it. Method lookup tries this type's `to_json`
/// first, and falls back through `Deref`.
pub struct DefaultValue<T>(Variant<T>);

pub struct Variant<T>(T);

pub struct Unwritable;

impl<T> DefaultValue<T> {
    pub fn new(value: T) -> Self {
        Self(Variant(value))
    }
}

impl<T: Serialize> DefaultValue<T> {
    pub fn to_json(&self) -> Option<Value> {
        // Through text, where an `f32` keeps its short form.
        serde_json::to_string(&self.0.0).ok()?.parse().ok()
    }
}

impl<T> Deref for DefaultValue<T> {
    type Target = Variant<T>;

    fn deref(&self) -> &Variant<T> {
        &self.0
    }
}

impl<T: DeserializeOwned + JsonSchema> Variant<T> {
    /// An enum that is only ever read has no `Serialize`, but one of its names decodes to it.
    pub fn to_json(&self) -> Option<Value> {
        let schema = output_schema(SchemaGenerator::subschema_for::<T>);
        let is_default = |name: &&Value| {
            T::deserialize(*name)
                .is_ok_and(|variant| discriminant(&variant) == discriminant(&self.0))
        };
        let mut names = schema["enum"].as_array()?.iter().filter(is_default);
        names.next().filter(|_| names.next().is_none()).cloned()
    }
}

impl<T> Deref for Variant<T> {
    type Target = Unwritable;

    fn deref(&self) -> &Unwritable {
        &Unwritable
    }
}

impl Unwritable {
    pub fn to_json(&self) -> Option<Value> {
        None
    }
}

#[diagnostic::on_unimplemented(
    message = "`min` and `max` take a number, not `{Self}`",
    note = "write a literal such as `min = 1`, or name a numeric constant"
)]
pub trait Numeric: Serialize {}

macro_rules! numeric {
    ($($number:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Numeric for $number {}
    )*};
}

numeric!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

pub fn number(bound: impl Numeric) -> Value {
    DefaultValue::new(bound).to_json().unwrap_or_default()
}

/// A parameter as the `&T` that its `check` function asks for. `How` only keeps the
/// implementations apart.
#[diagnostic::on_unimplemented(
    message = "this `check` function takes `&{T}`, but the parameter is `{Self}`",
    note = "give it the signature `fn(&{Self}) -> Result<(), String>`"
)]
pub trait Checkable<T: ?Sized, How> {
    fn lend(&self) -> Option<&T>;
}

pub struct Itself;
pub struct Dereferenced;
pub struct IfPresent<How>(PhantomData<How>);

#[diagnostic::do_not_recommend]
impl<T> Checkable<T, Itself> for T {
    fn lend(&self) -> Option<&T> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, P: Deref<Target = T>> Checkable<T, Dereferenced> for P {
    fn lend(&self) -> Option<&T> {
        Some(self)
    }
}

#[diagnostic::do_not_recommend]
impl<T: ?Sized, P: Checkable<T, How>, How> Checkable<T, IfPresent<How>> for Option<P> {
    fn lend(&self) -> Option<&T> {
        self.as_ref()?.lend()
    }
}
