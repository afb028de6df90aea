//! Finding a NaN or an infinity in a result. serde_json writes them as `null`, with no error.

use std::fmt;

use serde::ser::{self, Serialize};

use crate::json::{Path, Step};
use crate::platform::catch;

/// The first number in `value` that is not finite, and its path from `result`.
pub(super) fn find_non_finite<T: Serialize + ?Sized>(value: &T) -> Option<(Path, f64)> {
    // This is a second pass, which a value that drains an iterator may not survive.
    let Stop { number, mut steps } = catch(|| value.serialize(Walk::default())).ok()?.err()?;
    steps.push(Step::key("result"));
    steps.reverse();
    Some((Path(steps), number?))
}

/// Ends the walk. It has no number if the value itself failed to serialise.
#[derive(Debug, Default)]
struct Stop {
    number: Option<f64>,
    /// From the inside out.
    steps: Vec<Step>,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the walk has stopped")
    }
}

impl std::error::Error for Stop {}

impl ser::Error for Stop {
    fn custom<T>(_: T) -> Self {
        Self::default()
    }
}

/// A serialiser that writes nothing.
#[derive(Default)]
struct Walk {
    index: usize,
    key: serde_json::Value,
    variant: Option<&'static str>,
}

impl Walk {
    fn child<T: Serialize + ?Sized>(&mut self, key: Option<&str>, value: &T) -> Result<(), Stop> {
        self.index += 1;
        value.serialize(Self::default()).map_err(|mut stop| {
            stop.steps
                .push(key.map_or(Step::Index(self.index - 1), Step::key));
            stop.steps.extend(self.variant.map(Step::key));
            stop
        })
    }
}

macro_rules! methods {
    ($($method:ident($($name:tt: $argument:ty),*) -> $output:ty $body:block)*) => {$(
        fn $method(self $(, $name: $argument)*) -> Result<$output, Stop> { Ok($body) }
    )*};
}

impl ser::Serializer for Walk {
    type Ok = ();
    type Error = Stop;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, number: f64) -> Result<(), Stop> {
        if number.is_finite() {
            return Ok(());
        }
        let number = Some(number);
        Err(Stop {
            number,
            ..Stop::default()
        })
    }

    fn serialize_f32(self, number: f32) -> Result<(), Stop> {
        self.serialize_f64(number.into())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        _: &str,
        value: &T,
    ) -> Result<(), Stop> {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        mut self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<(), Stop> {
        self.child(Some(variant), value)
    }

    methods! {
        serialize_i8(_: i8) -> () {} serialize_i16(_: i16) -> () {} serialize_i32(_: i32) -> () {}
        serialize_u8(_: u8) -> () {} serialize_u16(_: u16) -> () {} serialize_u32(_: u32) -> () {}
        serialize_i64(_: i64) -> () {} serialize_i128(_: i128) -> () {}
        serialize_u64(_: u64) -> () {} serialize_u128(_: u128) -> () {}
        serialize_char(_: char) -> () {} serialize_str(_: &str) -> () {}
        serialize_bool(_: bool) -> () {} serialize_bytes(_: &[u8]) -> () {}
        serialize_none() -> () {} serialize_unit() -> () {} serialize_unit_struct(_: &str) -> () {}
        serialize_unit_variant(_: &str, _: u32, _: &str) -> () {}
        serialize_seq(_: Option<usize>) -> Self { Self::default() }
        serialize_map(_: Option<usize>) -> Self { Self::default() }
        serialize_tuple(_: usize) -> Self { Self::default() }
        serialize_tuple_struct(_: &str, _: usize) -> Self { Self::default() }
        serialize_struct(_: &str, _: usize) -> Self { Self::default() }
        serialize_tuple_variant(_: &str, _: u32, name: &'static str, _: usize) -> Self {
            Self { variant: Some(name), ..Self::default() }
        }
        serialize_struct_variant(_: &str, _: u32, name: &'static str, _: usize) -> Self {
            Self { variant: Some(name), ..Self::default() }
        }
    }
}

macro_rules! containers {
    ($($container:ident::$method:ident($($key:ident)?))*) => {$(
        impl ser::$container for Walk {
            type Ok = ();
            type Error = Stop;

            fn $method<T: Serialize + ?Sized>(&mut self, $($key: &str,)? value: &T) -> Result<(), Stop> {
                self.child(None$(.or(Some($key)))?, value)
            }

            methods! { end() -> () {} }
        }
    )*};
}

containers! {
    SerializeSeq::serialize_element() SerializeTuple::serialize_element()
    SerializeTupleStruct::serialize_field() SerializeTupleVariant::serialize_field()
    SerializeStruct::serialize_field(key) SerializeStructVariant::serialize_field(key)
}

impl ser::SerializeMap for Walk {
    type Ok = ();
    type Error = Stop;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Stop> {
        self.key = serde_json::to_value(key).unwrap_or_default();
        Ok(())
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Stop> {
        match self.key.take() {
            serde_json::Value::String(key) => self.child(Some(&key), value),
            key => self.child(Some(&key.to_string()), value),
        }
    }

    methods! { end() -> () {} }
}
