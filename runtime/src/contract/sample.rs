//! Making values that a schema accepts, for examples. Each is a guess that the validator then judges.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value, json};

use super::subset::{Case, TYPES};
use crate::json::{Json as _, Number};
use crate::validator::Validator;
use crate::validator::node::{NodeId, Pattern, Relation, Types};

/// About the bytes of JSON that may be made for the examples of one schema, counted at each level.
const MAX_WORK: usize = 2_000_000;

/// How deeply required values may nest.
const MAX_DEPTH: usize = 12;

/// How many of an enum's values are tried.
const MAX_CHOICES: usize = 16;

const MAX_CHARS: usize = 1 << 20;
const MAX_ITEMS: usize = 10_000;

/// Between them they break most patterns and formats.
const TEXTS: [&str; 8] = ["text", "other", "1", "A", "a b!", "-", "é", ""];

pub(super) struct Sampler<'v> {
    validator: &'v Validator,
    /// The schemas whose sample is being made. A branch that recurses into one of them is skipped.
    open: Vec<Vec<NodeId>>,
    work: usize,
}

impl<'v> Sampler<'v> {
    pub(super) fn new(validator: &'v Validator) -> Self {
        Self {
            validator,
            open: Vec::new(),
            work: 0,
        }
    }

    /// A small value that passes all of `ids`.
    pub(super) fn first(&mut self, ids: &[NodeId]) -> Option<Value> {
        self.first_except(ids, &[])
    }

    fn first_except(&mut self, ids: &[NodeId], taken: &[Value]) -> Option<Value> {
        self.work += 1 + taken.len();
        if self.work > MAX_WORK
            || self.open.len() >= MAX_DEPTH
            || self.open.iter().any(|open| open == ids)
        {
            return None;
        }
        self.open.push(ids.to_vec());
        let cases = Case::split(self.validator, ids, &mut self.work);
        let found = cases.iter().find_map(|case| {
            let mut types = TYPES.into_iter().filter(|it| case.types().meets(*it));
            types.find_map(|one_type| {
                let mut values = self.smallest(case, one_type).into_iter();
                values.find(|value| !taken.contains(value))
            })
        });
        self.open.pop();
        self.work += found.as_ref().map_or(0, |value| value.to_string().len());
        found
    }

    fn smallest(&mut self, case: &Case<'_>, one_type: Types) -> Vec<Value> {
        if let Some(values) = case.listed_values(one_type) {
            let accepted = values.filter(|value| case.accepts(value));
            return accepted.take(MAX_CHOICES).cloned().collect();
        }
        let mut values = match one_type {
            Types::STRING => texts(case, case.string_len().min),
            Types::ARRAY => Vec::from_iter(self.array(case, case.array_len().min, None)),
            Types::OBJECT => Vec::from_iter(self.object(case, 0, None)),
            _ => numbers_near(case, None),
        };
        let defaults = case.nodes().filter_map(|node| node.default.as_deref());
        values.splice(0..0, defaults.cloned());
        self.work += values
            .iter()
            .filter_map(Value::as_str)
            .map(str::len)
            .sum::<usize>();
        values.retain(|value| Types::of(value.shape()) == one_type && case.accepts(value));
        values
    }

    /// Values of one type that differ from each other.
    pub(super) fn several(&mut self, case: &Case<'_>, one_type: Types) -> Vec<Value> {
        if self.work > MAX_WORK {
            return Vec::new();
        }
        let mut values = self.smallest(case, one_type);
        match one_type {
            Types::ARRAY => values.extend(self.array(case, case.array_len().min + 1, None)),
            Types::OBJECT => values.extend(self.object(case, case.declared().len().max(1), None)),
            _ => {}
        }
        values
    }

    /// An array of `len` items, one of which may be given.
    pub(super) fn array(
        &mut self,
        case: &Case<'_>,
        len: usize,
        mut given: Option<(usize, Value)>,
    ) -> Option<Value> {
        if len > MAX_ITEMS {
            return None;
        }
        let mut items = Vec::new();
        for index in 0..len {
            let taken = if case.has_unique_items() {
                &items[..]
            } else {
                &[]
            };
            items.push(match given.take_if(|(at, _)| *at == index) {
                Some((_, item)) => item,
                None => self.first_except(&case.item(index), taken)?,
            });
        }
        Some(items.into())
    }

    /// An object with its required keys, one entry that may be given, and at least `len` keys if it can.
    pub(super) fn object(
        &mut self,
        case: &Case<'_>,
        len: usize,
        given: Option<(&str, Value)>,
    ) -> Option<Value> {
        let given_key = given.as_ref().map(|(key, _)| *key);
        let mut keys = case.required();
        let companions = case.objects().flat_map(|rules| &rules.companions);
        for (key, companion) in companions {
            if keys.contains(&key.as_str()) || given_key == Some(key) {
                keys.push(companion);
            }
        }
        let mut object = Map::new();
        for key in keys.into_iter().filter(|key| Some(*key) != given_key) {
            object.insert(key.to_owned(), self.first(&case.property(key))?);
        }
        object.extend(given.map(|(key, value)| (key.to_owned(), value)));

        let len = len.max(case.object_len().min).min(MAX_ITEMS);
        let declared = case.declared().into_iter().map(str::to_owned);
        for key in declared.chain((1..=len).map(|number| format!("key{number}"))) {
            if object.len() >= len {
                break;
            }
            if !object.contains_key(&key)
                && let Some(value) = self.first(&case.property(&key))
            {
                object.insert(key, value);
            }
        }
        Some(object.into())
    }
}

/// Numbers around `limit` and the case's own bounds, the plainest first.
pub(super) fn numbers_near(case: &Case<'_>, limit: Option<Number>) -> Vec<Value> {
    let mut centres = Vec::from_iter(limit);
    centres.push(Number::Integer(1));
    centres.extend(case.bounds().map(|bound| bound.limit));
    let steps = case
        .bounds()
        .filter(|it| it.relation == Relation::MultipleOf);
    let steps: Vec<_> = steps.map(|bound| bound.limit.to_f64()).collect();

    let mut integers = Vec::new();
    let mut floats = Vec::new();
    for (index, centre) in centres.iter().enumerate() {
        let float = centre.to_f64();
        let whole = centre.exact_integer().unwrap_or(float as i128);
        integers.extend([0, 1, -1, 2, -2].map(|offset| whole.saturating_add(offset)));
        floats.extend([float, float + 0.5, float - 0.5, float * 2.0]);
        floats.extend(
            centres[..index]
                .iter()
                .map(|other| other.to_f64().midpoint(float)),
        );
        for step in &steps {
            floats.extend([0.0, 1.0, -1.0, 2.0].map(|more| ((float / step).round() + more) * step));
        }
    }
    let integer = |whole| serde_json::Number::from_i128(whole).map(Value::from);
    let float = |float: f64| match Number::Float(float).exact_integer() {
        Some(whole) => integer(whole),
        None => float.is_finite().then(|| json!(float)),
    };
    let integers = integers.into_iter().filter_map(integer);
    integers
        .chain(floats.into_iter().filter_map(float))
        .collect()
}

/// Strings for the case, the likeliest first. Some have exactly `len` characters.
pub(super) fn texts(case: &Case<'_>, len: usize) -> Vec<Value> {
    let mut texts = Vec::from_iter(
        case.nodes()
            .filter_map(|node| node.example.as_deref())
            .map(str::to_owned),
    );
    // Another text would fit the schema, but perhaps not the Rust type that the format stands for.
    if !texts.is_empty() && case.nodes().any(|node| node.format.is_some()) {
        return texts.into_iter().map(Value::from).collect();
    }
    for pattern in case.strings().filter_map(|rules| rules.pattern.as_ref()) {
        texts.extend(matches(pattern, &[1, 0, 3, len]));
    }
    texts.extend(TEXTS.map(str::to_owned));
    if len <= MAX_CHARS {
        texts.push("a".repeat(len));
    }
    texts.into_iter().map(Value::from).collect()
}

/// Names for a key that no schema lists.
pub(super) fn keys_like(pattern: Option<&Pattern>) -> Vec<String> {
    match pattern {
        Some(pattern) => matches(pattern, &[1, 3])
            .into_iter()
            .flat_map(|key| [key.clone(), key + "x"])
            .collect(),
        None => ["other", "key", "1"].map(str::to_owned).into(),
    }
}

/// For each of `repeats`, a string that should match, with each repetition as near to that as it may be.
fn matches(pattern: &Pattern, repeats: &[usize]) -> Vec<String> {
    let Ok(hir) = regex_syntax::parse(pattern.regex.as_str()) else {
        return Vec::new();
    };
    let write = |repeats: &usize| {
        let mut text = String::new();
        write_match(&hir, *repeats, &mut text).map(|()| text)
    };
    repeats.iter().filter_map(write).collect()
}

fn write_match(hir: &Hir, repeats: usize, text: &mut String) -> Option<()> {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => text.push_str(std::str::from_utf8(&literal.0).ok()?),
        HirKind::Class(Class::Unicode(class)) => {
            let has = |c: &char| class.iter().any(|it| (it.start()..=it.end()).contains(c));
            let plain = ['a', 'A', '1'].into_iter().find(has);
            text.push(plain.or_else(|| Some(class.iter().next()?.start()))?);
        }
        HirKind::Class(Class::Bytes(_)) => return None,
        HirKind::Capture(capture) => write_match(&capture.sub, repeats, text)?,
        HirKind::Alternation(branches) => write_match(branches.first()?, repeats, text)?,
        HirKind::Concat(parts) => {
            for part in parts {
                write_match(part, repeats, text)?;
            }
        }
        HirKind::Repetition(repetition) => {
            let max = repetition.max.map_or(usize::MAX, |max| max as usize);
            let mut once = String::new();
            write_match(&repetition.sub, 1, &mut once)?;
            let times = repeats.clamp(repetition.min as usize, max);
            if text.len().saturating_add(once.len().saturating_mul(times)) > MAX_CHARS {
                return None;
            }
            text.push_str(&once.repeat(times));
        }
    }
    Some(())
}
