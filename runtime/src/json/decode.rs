//! serde's view of a [`Document`](super::Document). It reads as serde_json does, and its
//! errors know which value they are about.

use std::fmt;

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, DeserializeSeed, Deserializer, Error as _, Visitor};
use serde::forward_to_deserialize_any;

use super::document::{Children, Token};
use super::{Address, Cursor, Json, Step};

/// Boxed, to keep every decoder's `Result` small.
#[derive(Debug)]
pub(crate) struct DecodeError(pub(crate) Box<Details>);

#[derive(Debug, Default)]
pub(crate) struct Details {
    pub(crate) message: String,
    /// The value at fault.
    pub(crate) address: Option<Address>,
    /// The fault is in the key that leads to the value.
    pub(crate) is_about_key: bool,
    /// A field or an item is absent, and nothing that is present has been refused.
    pub(crate) is_incomplete: bool,
    /// The name that an enum does not have, and those that it has.
    pub(crate) unknown_variant: Option<(String, &'static [&'static str])>,
    /// The value has the right form, and an `#[arg(check)]` has refused it.
    pub(crate) is_from_check: bool,
    /// The steps from the value to what a check has blamed, if that was not sent.
    pub(crate) absent: Vec<Step>,
}

impl DecodeError {
    /// Attributes the error to `value`, unless it is already attributed to something inside it.
    #[cold]
    pub(crate) fn within(mut self, value: Cursor<'_>) -> Self {
        self.0.address.get_or_insert(value.address());
        self
    }

    fn incomplete(error: de::value::Error) -> Self {
        let mut error = Self::custom(error);
        error.0.is_incomplete = true;
        error
    }

    #[cold]
    fn in_key_of(mut self, value: Cursor<'_>) -> Self {
        self.0.is_about_key = true;
        self.within(value)
    }
}

impl fmt::Display for DecodeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for DecodeError {}

impl de::Error for DecodeError {
    #[cold]
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            ..Details::default()
        }))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        let mut error = Self::custom(de::value::Error::unknown_variant(variant, expected));
        error.0.unknown_variant = Some((variant.to_owned(), expected));
        error
    }

    fn missing_field(field: &'static str) -> Self {
        Self::incomplete(de::Error::missing_field(field))
    }

    fn invalid_length(len: usize, expected: &dyn de::Expected) -> Self {
        Self::incomplete(de::Error::invalid_length(len, expected))
    }
}

type Result<T> = std::result::Result<T, DecodeError>;

#[derive(Clone, Copy)]
pub(crate) struct Decoder<'de>(pub(crate) Cursor<'de>);

impl<'de> Decoder<'de> {
    #[inline]
    fn feed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self).map_err(|error| error.within(self.0))
    }
}

impl<'de> Deserializer<'de> for Decoder<'de> {
    type Error = DecodeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0.token() {
            Token::Null => visitor.visit_unit(),
            Token::Bool(flag) => visitor.visit_bool(*flag),
            Token::Unsigned(number) => visitor.visit_u64(*number),
            Token::Negative(number) => visitor.visit_i64(*number),
            Token::Float { value, .. } => visitor.visit_f64(*value),
            token @ (Token::Str(_) | Token::String(_)) => {
                visitor.visit_borrowed_str(token.as_str())
            }
            Token::Array { len, .. } => visitor.visit_seq(Items(self.0.children(), *len)),
            Token::Object { .. } => visitor.visit_map(entries_of(self.0)),
            Token::Hidden { .. } => Err(DecodeError::custom("hidden")),
        }
    }

    #[inline]
    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.0.token() {
            Token::Null => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    #[inline]
    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        // Passing over a hidden item would move the later ones to the wrong positions.
        if self.0.items().any(Cursor::is_hidden) || self.0.items().count() > len {
            return Err(DecodeError::custom(format_args!("must have {len} items")));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
    }

    #[inline]
    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match self.0.text() {
            Some(variant) => visitor.visit_enum(BorrowedStrDeserializer::new(variant)),
            None => entries_of(self.0).deserialize_enum(name, variants, visitor),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq map struct identifier
    }
}

struct Items<'de>(Children<'de>, usize);

impl<'de> de::SeqAccess<'de> for Items<'de> {
    type Error = DecodeError;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let item = self.0.find(|item| !item.is_hidden());
        item.map(|item| Decoder(item).feed(seed)).transpose()
    }

    #[inline]
    fn size_hint(&self) -> Option<usize> {
        Some(self.1)
    }
}

type Entry<'de> = (&'de str, Cursor<'de>);

/// Some or all of an object's entries, as a map or as an object of their own.
#[derive(Clone)]
pub(crate) struct Entries<'de, I> {
    rest: I,
    value: Cursor<'de>,
}

#[inline]
fn entries_of(object: Cursor<'_>) -> Entries<'_, impl Iterator<Item = Entry<'_>> + Clone> {
    Entries::new(object, object.children().entries())
}

impl<'de, I: Iterator<Item = Entry<'de>>> Entries<'de, I> {
    #[inline]
    pub(crate) fn new(object: Cursor<'de>, entries: I) -> Self {
        Self {
            rest: entries,
            value: object,
        }
    }

    #[inline]
    fn advance(&mut self) -> Option<&'de str> {
        loop {
            let (key, value) = self.rest.next()?;
            if !value.is_hidden() {
                self.value = value;
                return Some(key);
            }
        }
    }
}

impl<'de, I: Iterator<Item = Entry<'de>>> de::MapAccess<'de> for Entries<'de, I> {
    type Error = DecodeError;

    #[inline]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let Some(key) = self.advance() else {
            return Ok(None);
        };
        seed.deserialize(Key(key))
            .map(Some)
            .map_err(|error| error.in_key_of(self.value))
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        Decoder(self.value).feed(seed)
    }
}

impl<'de, I: Iterator<Item = Entry<'de>> + Clone> Deserializer<'de> for Entries<'de, I> {
    type Error = DecodeError;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(self)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.clone().advance() {
            None => visitor.visit_none(),
            Some(_) => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        mut self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        let is_object = matches!(self.value.token(), Token::Object { .. });
        match (self.advance(), self.advance()) {
            (Some(name), None) if is_object => {
                visitor.visit_enum(Variant(name, Decoder(self.value)))
            }
            _ => Err(DecodeError::custom("must name exactly one variant")),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf
        unit unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

/// An enum variant's name and content.
struct Variant<'de>(&'de str, Decoder<'de>);

impl<'de> de::EnumAccess<'de> for Variant<'de> {
    type Error = DecodeError;
    type Variant = Decoder<'de>;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Decoder<'de>)> {
        Ok((seed.deserialize(Key(self.0))?, self.1))
    }
}

impl<'de> de::VariantAccess<'de> for Decoder<'de> {
    type Error = DecodeError;

    fn unit_variant(self) -> Result<()> {
        self.feed(std::marker::PhantomData)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        self.feed(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(len, visitor)
            .map_err(|error| error.within(self.0))
    }

    fn struct_variant<V: Visitor<'de>>(self, _: &[&str], visitor: V) -> Result<V::Value> {
        self.deserialize_any(visitor)
            .map_err(|error| error.within(self.0))
    }
}

/// An object's key, which stands for a number or a boolean when the map's key type is one.
struct Key<'de>(&'de str);

impl Key<'_> {
    /// `01` and `+1` are no JSON numbers, and would overwrite the entry of `1`.
    fn is_padded(&self) -> bool {
        let digits = self.0.trim_start_matches('-').as_bytes();
        matches!(digits, [b'+', ..] | [b'0', b'0'..=b'9', ..])
    }
}

macro_rules! parse_key {
    ($($method:ident $visit:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            match self.0.parse() {
                Ok(parsed) if !self.is_padded() => visitor.$visit(parsed),
                _ => visitor.visit_borrowed_str(self.0),
            }
        }
    )*};
}

impl<'de> Deserializer<'de> for Key<'de> {
    type Error = DecodeError;

    #[inline]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_borrowed_str(self.0)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(BorrowedStrDeserializer::new(self.0))
    }

    parse_key! {
        deserialize_bool visit_bool deserialize_f32 visit_f32 deserialize_f64 visit_f64
        deserialize_i8 visit_i8 deserialize_i16 visit_i16 deserialize_i32 visit_i32
        deserialize_i64 visit_i64 deserialize_i128 visit_i128
        deserialize_u8 visit_u8 deserialize_u16 visit_u16 deserialize_u32 visit_u32
        deserialize_u64 visit_u64 deserialize_u128 visit_u128
    }

    forward_to_deserialize_any! {
        char str string bytes byte_buf unit unit_struct seq tuple tuple_struct map struct
        identifier ignored_any
    }
}
