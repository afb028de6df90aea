//! JSON text as a `Value`, for whatever the scanner declines.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::Oversize;
use crate::Limits;
use crate::text::{quote, shorten};

pub(crate) fn too_big(oversize: Oversize, limits: &Limits) -> String {
    match oversize {
        Oversize::Bytes => format!(
            "larger than the limit of {} bytes; send less",
            limits.argument_bytes
        ),
        Oversize::Depth => format!(
            "nested deeper than the limit of {} levels",
            limits.argument_depth
        ),
    }
}

/// The first value in `text`, and the text after it.
pub(crate) fn parse_first<'t>(text: &'t str, limits: &Limits) -> Result<(Value, &'t str), String> {
    let describe = |error: serde_json::Error| match error.classify() {
        serde_json::error::Category::Eof => {
            "cut off before the end of the JSON; send them again in full, shorter if need be"
                .to_owned()
        }
        serde_json::error::Category::Data => error.to_string(),
        _ => format!("not valid JSON: {error}"),
    };
    let audit = Audit {
        limits,
        levels_left: limits.argument_depth,
    };
    audit
        .deserialize(&mut serde_json::Deserializer::from_str(text))
        .map_err(describe)?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    let value = values
        .next()
        .transpose()
        .map_err(describe)?
        .unwrap_or_default();
    let rest = text.get(values.byte_offset()..).unwrap_or_default();
    Ok((value, rest.trim_start()))
}

/// Finds what a `Value` would hide: a repeated key, and nesting past the limit.
#[derive(Clone, Copy)]
struct Audit<'l> {
    limits: &'l Limits,
    levels_left: usize,
}

impl Audit<'_> {
    fn below<E: de::Error>(self) -> Result<Self, E> {
        match self.levels_left.checked_sub(1) {
            Some(levels_left) => Ok(Self {
                levels_left,
                ..self
            }),
            None => Err(E::custom(too_big(Oversize::Depth, self.limits))),
        }
    }
}

impl<'de> DeserializeSeed<'de> for Audit<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($scalar:ty)?))*) => {$(
        fn $visit<E>(self $(, _: $scalar)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for Audit<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept! { visit_unit() visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_f64(f64) visit_str(&str) }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let below = self.below()?;
        while items.next_element_seed(below)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let below = self.below()?;
        let mut seen = foldhash::HashSet::<String>::default();
        while let Some(key) = entries.next_key()? {
            if let Some(key) = seen.replace(key) {
                let key = quote(&shorten(&key, self.limits.echoed_chars));
                return Err(de::Error::custom(format_args!("the key {key} is repeated")));
            }
            entries.next_value_seed(below)?;
        }
        Ok(())
    }
}
