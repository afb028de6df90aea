//! A way in which one schema is not within another, and the words for it.

use serde_json::Value;

use crate::json::{Path, Step};
use crate::schema::distinct;
use crate::text::{list, shorten};
use crate::validator::node::Types;
use crate::validator::type_phrase;

/// Several are kept, because repair may make the first one valid.
const MAX_EXAMPLES: usize = 4;

const MAX_LISTED_VALUES: usize = 8;
const MAX_VALUE_CHARS: usize = 60;

#[derive(Clone)]
pub(in crate::contract) struct Gap {
    pub(in crate::contract) path: Path,
    pub(in crate::contract) reason: Reason,
    /// Values, from the start of `path`, that the first schema should accept and the second refuse.
    pub(in crate::contract) examples: Vec<Value>,
}

/// What the first schema accepts, or what the second demands.
#[derive(Clone, PartialEq)]
pub(in crate::contract) enum Reason {
    Types(Types),
    Values(Vec<Value>),
    /// A variant of a union, by its tag or its keys.
    Variant(String),
    /// Follows "must".
    Rule(String),
    Required,
    /// The second schema does not allow this key.
    Forbidden,
    /// The second schema describes this key, and the first allows anything under it.
    Undeclared,
    /// The second schema allows only the keys that it lists.
    OtherKeys,
    TooLarge,
}

/// The old input must be within the new one, and the new output within the old one.
#[derive(Clone, Copy)]
pub(in crate::contract) enum Direction {
    Input,
    Output,
}

impl Gap {
    pub(super) fn new(reason: Reason, mut examples: Vec<Value>) -> Self {
        examples.truncate(MAX_EXAMPLES);
        Self {
            path: Path::default(),
            reason,
            examples,
        }
    }

    /// The same gap as the parent has it. `wrap` puts an example into a parent value.
    pub(super) fn under(mut self, step: Step, wrap: impl FnMut(Value) -> Option<Value>) -> Self {
        self.path.0.insert(0, step);
        self.examples = self.examples.into_iter().filter_map(wrap).collect();
        self
    }

    /// Joins a gap that says the same, or that lists other types or values at the same place.
    pub(super) fn add_to(self, gaps: &mut Vec<Self>) {
        for known in gaps.iter_mut().filter(|known| known.path == self.path) {
            match (&mut known.reason, &self.reason) {
                (Reason::Types(all), Reason::Types(more)) => *all = *all | *more,
                (Reason::Values(all), Reason::Values(more)) => {
                    *all = distinct(all.drain(..).chain(more.iter().cloned()));
                }
                (known, new) if known == new => {}
                _ => continue,
            }
            known.examples.extend(self.examples);
            return known.examples.truncate(MAX_EXAMPLES);
        }
        gaps.push(self);
    }
}

impl Reason {
    pub(super) fn one_of(allowed: &[Value]) -> Self {
        Self::Rule(format!("be one of {}", listed(allowed)))
    }

    pub(super) fn keyword(name: &str) -> Self {
        Self::Rule(format!("fit its `{name}`"))
    }

    pub(in crate::contract) fn message(&self, direction: Direction) -> String {
        let either = |input: &str, output: &str| match direction {
            Direction::Input => input.to_owned(),
            Direction::Output => output.to_owned(),
        };
        let values = |what: &str| format!("{} {what}", either("no longer accepts", "may now be"));
        match self {
            Self::Types(Types::FRACTION) => values("a fraction"),
            Self::Types(types) => values(&type_phrase(*types)),
            Self::Values(lost) => values(&listed(lost)),
            Self::Variant(name) => values(&format!("the variant {name}")),
            Self::Rule(rule) => format!("{} {rule}", either("must now", "is no longer sure to")),
            Self::Required => either("is now required", "may now be missing"),
            Self::Forbidden => either("was removed", "is new, and no other keys were allowed"),
            Self::Undeclared => either(
                "is new, and the old schema allowed any value under that name",
                "was removed",
            ),
            Self::OtherKeys => either("no longer accepts other keys", "may now have other keys"),
            Self::TooLarge => "has changed, and is too large or too deep to compare".to_owned(),
        }
    }
}

pub(super) fn listed(values: &[Value]) -> String {
    let text = |value: &Value| shorten(&value.to_string(), MAX_VALUE_CHARS).into_owned();
    list(values.iter().map(text), MAX_LISTED_VALUES)
}
