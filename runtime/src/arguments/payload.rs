//! Reading the arguments as a whole, with the repairs that concern all of them at once.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::{RepairKind, Repairer, Sent};
use crate::Limits;
use crate::json::{Document, Oversize, equal};
use crate::text::{quote, shorten};

/// Encodings and wrappers around one another.
const MOST_LAYERS: usize = 4;

/// What keeps the arguments from being read.
type Problem = String;

pub(super) fn read(
    tool: &str,
    sent: Sent<'_>,
    repairer: &mut Repairer<'_>,
) -> Result<Value, Problem> {
    let limits = repairer.limits;
    let mut value = match sent {
        Sent::Text(text) if text.len() > limits.argument_bytes => {
            return Err(too_big(Oversize::Bytes, limits));
        }
        Sent::Text(text) => read_text(text, repairer)?,
        Sent::Value(value) => {
            Document::from_value(value, limits).map_err(|oversize| too_big(oversize, limits))?;
            value.clone()
        }
    };
    let layers = if repairer.is_on { MOST_LAYERS } else { 0 };
    for _ in 0..layers {
        let kind;
        (kind, value) = match &value {
            Value::Null => (RepairKind::EmptyArguments, Map::new().into()),
            Value::String(text) if looks_encoded(text) => {
                (RepairKind::ParsedJson, read_text(text, repairer)?)
            }
            Value::Object(call)
                if is_call_of(tool, call) && !repairer.validator.is_valid(&value) =>
            {
                (RepairKind::UnwrappedCall, value["arguments"].take())
            }
            _ => break,
        };
        repairer.note(kind);
    }
    Ok(value)
}

pub(super) fn too_big(oversize: Oversize, limits: &Limits) -> Problem {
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

fn looks_encoded(text: &str) -> bool {
    let text = text.trim();
    text.is_empty() || text == "null" || text.starts_with(['{', '"', '`'])
}

fn is_call_of(tool: &str, call: &Map<String, Value>) -> bool {
    call.len() == 2
        && call.contains_key("arguments")
        && call.get("name").is_some_and(|name| name == tool)
}

fn read_text(text: &str, repairer: &mut Repairer<'_>) -> Result<Value, Problem> {
    let mut text = text.trim_start_matches('\u{feff}');
    if repairer.is_on
        && let Some(fenced) = inside_fence(text)
    {
        repairer.note(RepairKind::CodeFence);
        text = fenced;
    }
    if text.trim().is_empty() {
        if !repairer.is_on {
            return Err("empty; send a JSON object, or {} for no arguments".to_owned());
        }
        repairer.note(RepairKind::EmptyArguments);
        return Ok(Map::new().into());
    }

    let (value, mut rest) = parse_first(text, repairer.limits)?;
    repairer.spellings.learn(text);
    let is_repeated = !rest.is_empty();
    while !rest.is_empty() {
        if !(value.is_object() && rest.starts_with('{')) {
            let rest = quote(&shorten(rest, repairer.limits.echoed_chars));
            return Err(format!("not valid JSON: the value is followed by {rest}"));
        }
        let next;
        (next, rest) = parse_first(rest, repairer.limits)?;
        if !equal(&next, &value) {
            return Err(
                "several different JSON objects in a row; make one call for each".to_owned(),
            );
        } else if !repairer.is_on {
            return Err("the same JSON object more than once; send it once".to_owned());
        }
    }
    if is_repeated {
        repairer.note(RepairKind::RepeatedObject);
    }
    Ok(value)
}

fn inside_fence(text: &str) -> Option<&str> {
    let fenced = text.trim().strip_prefix("```")?;
    // Without its closing fence the JSON is either whole, or found to be cut off.
    let fenced = fenced.trim_end_matches('`');
    let language = fenced
        .get(..4)
        .filter(|start| start.eq_ignore_ascii_case("json"));
    Some(&fenced[language.map_or(0, str::len)..])
}

/// The first value in `text`, and the text after it.
pub(super) fn parse_first<'t>(text: &'t str, limits: &Limits) -> Result<(Value, &'t str), Problem> {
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
