//! Glue for the options of `#[arg]`: defaults and bounds.

use std::fmt::Display;
use std::mem::discriminant;
use std::ops::Deref;

use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::schema::output_schema;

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
        let schema = output_schema(SchemaGenerator::subschema_for::<T>, false);
        let is_default = |name: &&Value| {
            T::deserialize(*name)
                .is_ok_and(|variant| discriminant(&variant) == discriminant(&self.0))
        };
        let mut names = schema["enum"].as_array()?.iter().filter(is_default);
        let name = names.next()?;
        if names.next().is_some() {
            return None;
        }
        Some(name.clone())
    }
}

impl<T> Deref for Variant<T> {
    type Target = Unwritable;

    fn deref(&self) -> &Unwritable {
        &Unwritable
    }
}

/// Like [`DefaultValue`], for a parameter that is sent as text.
pub struct DefaultText<T>(T);

impl<T> DefaultText<T> {
    pub fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T: Display> DefaultText<T> {
    pub fn to_json(&self) -> Option<Value> {
        Some(self.0.to_string().into())
    }
}

impl<T> Deref for DefaultText<T> {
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
