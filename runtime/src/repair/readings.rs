//! The other ways to read a scalar that does not fit.

use serde_json::Value;

use super::RepairKind;
use crate::json::Number;
use crate::validator::node::Types;

/// What `value` can be read as among `types`, if there is exactly one reading.
pub(super) fn convert(
    value: &Value,
    types: Types,
    spellings: &Spellings,
) -> Option<(RepairKind, Value)> {
    match value {
        Value::String(text) => {
            let text = text.trim();
            let number = number(text, types).map(|number| (RepairKind::ToNumber, number));
            let flag = boolean(text).filter(|_| types.meets(Types::BOOLEAN));
            number.xor(flag.map(|flag| (RepairKind::ToBoolean, flag.into())))
        }
        Value::Number(number) => match Number::from(number).exact_integer() {
            Some(integer) if types.meets(Types::INTEGER) => {
                Some((RepairKind::ToNumber, integer_value(integer)?))
            }
            // A number of the wrong kind was still meant as a number.
            _ if types.meets(Types::NUMBER) || !types.meets(Types::STRING) => None,
            _ => Some((RepairKind::ToText, spellings.of(number)?.into())),
        },
        _ => None,
    }
}

fn number(text: &str, types: Types) -> Option<Value> {
    let number: serde_json::Number = text.parse().ok()?;
    if types.meets(Types::FRACTION) {
        return Some(number.into());
    }
    let is_exact = text.contains(['e', 'E'])
        || text
            .split('.')
            .nth(1)
            .is_none_or(|fraction| fraction.trim_matches('0').is_empty());
    integer_value(
        Number::from(&number)
            .exact_integer()
            .filter(|_| is_exact && types.meets(Types::INTEGER))?,
    )
}

fn integer_value(integer: i128) -> Option<Value> {
    serde_json::Number::from_i128(integer).map(Value::from)
}

fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    (is_any(["true", "yes", "on", "1"]).then_some(true))
        .or(is_any(["false", "no", "off", "0"]).then_some(false))
}

/// Whether `text` may be another language's "nothing", or an object, as well as a word.
pub(super) fn may_stand_for_more_than_text(text: &str) -> bool {
    let nothings = ["null", "none", "nil", "undefined"];
    nothings.iter().any(|word| word.eq_ignore_ascii_case(text))
        || (text.starts_with('{') && text.ends_with('}'))
}

/// The one allowed string that equals `sent` when case is ignored.
pub(super) fn ignoring_case<'v>(sent: &str, allowed: &'v [Value]) -> Option<&'v Value> {
    fn lowered(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase)
    }
    let mut matches = allowed.iter().filter(|value| {
        value
            .as_str()
            .is_some_and(|text| lowered(text).eq(lowered(sent)))
    });
    matches.next().filter(|_| matches.next().is_none())
}

/// How each float was written, so that the version `3.10` becomes `"3.10"` and not `"3.1"`.
/// `None` marks one that was written in two ways.
#[derive(Default)]
pub(crate) struct Spellings(foldhash::HashMap<u64, Option<Box<str>>>);

impl Spellings {
    pub(crate) fn learn(&mut self, json: &str) {
        let (mut in_string, mut escaped) = (false, false);
        let ends_a_number = |c: char| {
            let was_in_string = in_string;
            in_string ^= c == '"' && !escaped;
            escaped = c == '\\' && !escaped;
            was_in_string || !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')
        };
        for written in json.split(ends_a_number).filter(|piece| !piece.is_empty()) {
            let number = written.parse::<serde_json::Number>().ok();
            if let Some(Number::Float(float)) = number.as_ref().map(Number::from) {
                let known = self
                    .0
                    .entry(float.to_bits())
                    .or_insert_with(|| Some(written.into()));
                known.take_if(|known| **known != *written);
            }
        }
    }

    fn of(&self, number: &serde_json::Number) -> Option<String> {
        let written = match Number::from(number) {
            Number::Float(float) => self.0.get(&float.to_bits()),
            Number::Integer(_) => None,
        };
        match written {
            Some(written) => written.as_deref().map(str::to_owned),
            None => Some(number.to_string()),
        }
    }
}
