//! Why the scanner declined a text, in serde_json's words where it has them.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use crate::Limits;
use crate::text::{quote, shorten};

pub(crate) fn too_deep(limits: &Limits) -> String {
    let levels = limits.argument_depth;
    format!("nested deeper than the limit of {levels} levels")
}

/// Splits `text` after its first value, or says what is wrong with that value.
pub(crate) fn split_first<'t>(
    text: &'t str,
    limits: &Limits,
) -> Result<(&'t str, &'t str), String> {
    let is_too_deep = Cell::new(false);
    let describe = |error: serde_json::Error| match error.classify() {
        _ if is_too_deep.get() => too_deep(limits),
        Category::Eof => {
            "cut off before the end of the JSON; send them again in full, shorter if need be".into()
        }
        Category::Data => error.to_string(),
        _ => format!("not valid JSON: {error}"),
    };
    let audit = Audit {
        limits,
        levels_left: limits.argument_depth,
        is_too_deep: &is_too_deep,
    };
    let mut deserializer = serde_json::Deserializer::from_str(text);
    audit.deserialize(&mut deserializer).map_err(describe)?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next().transpose().map_err(describe)?;
    let (first, rest) = text
        .split_at_checked(values.byte_offset())
        .unwrap_or((text, ""));
    Ok((first, rest.trim_start()))
}

/// Finds what serde_json lets through: a repeated key, and nesting past the limit.
#[derive(Clone, Copy)]
struct Audit<'l> {
    limits: &'l Limits,
    levels_left: usize,
    is_too_deep: &'l Cell<bool>,
}

impl Audit<'_> {
    fn below<E: de::Error>(mut self) -> Result<Self, E> {
        self.is_too_deep.set(self.levels_left == 0);
        self.levels_left = self
            .levels_left
            .checked_sub(1)
            .ok_or_else(|| E::custom("too deep"))?;
        Ok(self)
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
