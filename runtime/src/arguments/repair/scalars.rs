//! The other ways to read a string or a number that does not fit.

use serde_json::Value;

use super::Repairer;
use crate::RepairKind;
use crate::json::{Json, Number, Shape, Written, equal};
use crate::text::quote;
use crate::validator::node::{NodeId, Range, Relation, Types};

impl Repairer<'_> {
    /// Makes a scalar one of `types`, or one of the values that the node allows.
    pub(super) fn convert(
        &mut self,
        id: NodeId,
        types: Types,
        sent: Written<'_>,
    ) -> Option<String> {
        let node = self.validator.node(id);
        let has_type = types.meets(Types::of(sent.value.shape()));
        let (kind, text) = match sent.value.shape() {
            Shape::Number(number @ Number::Float(_))
                if has_type && !node.types.meets(Types::FRACTION) =>
            {
                (RepairKind::ToNumber, number.exact_integer()?.to_string())
            }
            Shape::Number(_) if node.is_decimal() && sent.value.is_long_decimal() => {
                // As text, a decimal has no exponent.
                let text = Some(sent.to_text()).filter(|text| !text.contains(['e', 'E']))?;
                (RepairKind::ToText, Value::from(text).to_string())
            }
            _ if !self.is_on => return None,
            Shape::String("null")
                if node.admits & (Types::NULL | Types::STRING) == Types::NULL
                    && !self.must_stay(Types::STRING) =>
            {
                (RepairKind::ParsedJson, "null".to_owned())
            }
            // A number of the wrong kind was still meant as a number.
            Shape::Number(_) if types.meets(Types::STRING) && !types.meets(Types::NUMBER) => {
                if self.must_stay(Types::NUMBER) {
                    return None;
                }
                (RepairKind::ToText, quote(&sent.to_text()))
            }
            Shape::String(text) if !has_type => match read_text(text, types) {
                Some((kind, value)) => (kind, value.to_string()),
                None => (RepairKind::ParsedJson, self.embedded_json(sent, types)?),
            },
            Shape::String(text) => {
                let (kind, value) = allowed_value(text, node.allowed.as_deref()?, types)?;
                (kind, value.to_string())
            }
            _ => return None,
        };
        self.note(kind);
        Some(text)
    }

    /// Clamps a number that is out of range to the nearer bound.
    pub(super) fn clamp(&mut self, range: &Range, sent: Written<'_>) -> Option<String> {
        // `inf` and `NaN` break a bound too, but are not real amounts, so they are not clamped.
        let is_plain = |text: &str| {
            text.trim()
                .chars()
                .all(|c| c.is_ascii_digit() || "+-.eE".contains(c))
        };
        if !sent.value.text().is_none_or(is_plain) {
            return None;
        }
        let broken = |relation| {
            let bounds = range.broken_by(sent.value.shape());
            bounds
                .filter(move |bound| bound.relation == relation)
                .map(|bound| bound.limit)
        };
        let floor = broken(Relation::AtLeast).max_by(|a, b| a.compare(*b));
        let ceiling = broken(Relation::AtMost).min_by(|a, b| a.compare(*b));
        let limit = floor.or(ceiling)?;
        self.note(RepairKind::Clamped);
        Some(limit.to_string())
    }

    fn embedded_json(&mut self, sent: Written<'_>, types: Types) -> Option<String> {
        let text = sent.value.text()?.trim();
        let is_wanted = (text.starts_with('[') && types.meets(Types::ARRAY))
            || (text.starts_with('{') && types.meets(Types::OBJECT));
        if !is_wanted || !self.spend_fuel(sent) {
            return None;
        }
        self.scan(text)?;
        Some(text.to_owned())
    }
}

/// The number or boolean among `types` that `text` stands for, unless it could be either.
pub(super) fn read_text(text: &str, types: Types) -> Option<(RepairKind, Value)> {
    let text = text.trim();
    match (number(text, types), boolean(text, types)) {
        (Some(number), None) => Some((RepairKind::ToNumber, number.into())),
        (None, Some(flag)) => Some((RepairKind::ToBoolean, flag.into())),
        _ => None,
    }
}

/// The member of an enum that `text` was meant as, if it is not a member already.
fn allowed_value(text: &str, allowed: &[Value], types: Types) -> Option<(RepairKind, Value)> {
    if allowed.iter().any(|member| member == text) {
        return None;
    }
    if let Some(meant) = ignoring_case(text, allowed) {
        return Some((RepairKind::EnumCase, meant.into()));
    }
    // In an enum that mixes types, "1" can have an allowed type without being a member.
    read_text(text, types).filter(|(_, meant)| allowed.iter().any(|member| equal(member, meant)))
}

fn number(text: &str, types: Types) -> Option<serde_json::Number> {
    let number: serde_json::Number = text.parse().ok()?;
    if types.meets(Types::FRACTION) {
        return Some(number);
    }
    // A long fraction can round to a whole float.
    let (_, fraction) = text.split_once('.').unwrap_or_default();
    let is_exact = text.contains(['e', 'E']) || fraction.trim_matches('0').is_empty();
    if !is_exact || !types.meets(Types::INTEGER) {
        return None;
    }
    serde_json::Number::from_i128(Number::from(&number).exact_integer()?)
}

fn boolean(text: &str, types: Types) -> Option<bool> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_any(["true", "yes", "on", "1"]);
    let is_boolean = is_true || is_any(["false", "no", "off", "0"]);
    (is_boolean && types.meets(Types::BOOLEAN)).then_some(is_true)
}

/// The one allowed string that equals `sent` when case is ignored.
pub(super) fn ignoring_case<'v>(sent: &str, allowed: &'v [Value]) -> Option<&'v str> {
    fn lowered(text: &str) -> impl Iterator<Item = char> {
        text.chars().flat_map(char::to_lowercase)
    }
    let texts = allowed.iter().filter_map(Value::as_str);
    let mut matches = texts.filter(|text| {
        if text.is_ascii() && sent.is_ascii() {
            return text.eq_ignore_ascii_case(sent);
        }
        lowered(text).eq(lowered(sent))
    });
    match (matches.next(), matches.next()) {
        (only, None) => only,
        _ => None,
    }
}
