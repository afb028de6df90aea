//! The compiled form of a schema.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{BitAnd, BitOr};

use regex::Regex;
use serde_json::Value;

use super::fast_accept::FastAccept;
use super::format::Format;
use crate::json::{Decimal, Number, Shape};

pub(crate) type NodeId = usize;

/// A set of JSON types. `NUMBER` includes `INTEGER`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub(crate) const NONE: Self = Self(0);
    pub(crate) const NULL: Self = Self(1);
    pub(crate) const BOOLEAN: Self = Self(2);
    pub(crate) const INTEGER: Self = Self(4);
    pub(crate) const FRACTION: Self = Self(8);
    pub(crate) const NUMBER: Self = Self(4 | 8);
    pub(crate) const STRING: Self = Self(16);
    pub(crate) const ARRAY: Self = Self(32);
    pub(crate) const OBJECT: Self = Self(64);
    pub(crate) const ANY: Self = Self(127);

    const NAMED: [(&str, Self); 7] = [
        ("string", Self::STRING),
        ("number", Self::NUMBER),
        ("integer", Self::INTEGER),
        ("boolean", Self::BOOLEAN),
        ("array", Self::ARRAY),
        ("object", Self::OBJECT),
        ("null", Self::NULL),
    ];

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED
            .iter()
            .find_map(|(known, types)| (*known == name).then_some(*types))
    }

    pub(crate) fn names(self) -> impl Iterator<Item = &'static str> {
        let is_listed = move |types: Self| {
            self & types == types && !(types == Self::INTEGER && self.meets(Self::FRACTION))
        };
        Self::NAMED
            .into_iter()
            .filter_map(move |(name, types)| is_listed(types).then_some(name))
    }

    #[inline]
    pub(crate) fn of(shape: Shape<'_>) -> Self {
        match shape {
            Shape::Null => Self::NULL,
            Shape::Bool(_) => Self::BOOLEAN,
            Shape::Number(number) if number.is_whole() => Self::INTEGER,
            Shape::Number(_) => Self::FRACTION,
            Shape::String(_) => Self::STRING,
            Shape::Array(_) => Self::ARRAY,
            Shape::Object(_) => Self::OBJECT,
        }
    }

    /// Like [`of`](Self::of), but every number is a `NUMBER`: 2.5 for an integer was meant as one.
    pub(crate) fn kind_of(shape: Shape<'_>) -> Self {
        match shape {
            Shape::Number(_) => Self::NUMBER,
            shape => Self::of(shape),
        }
    }

    #[inline]
    pub(crate) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

#[derive(Debug)]
pub(crate) struct Node {
    /// The `type` keyword.
    pub(crate) types: Types,
    /// The types that can pass, given `enum`, references and unions too.
    pub(crate) admits: Types,
    pub(crate) fast_accept: FastAccept,
    /// `enum` and `const`.
    pub(crate) allowed: Option<Box<[Value]>>,
    /// The bounds that the schema shows come first.
    pub(crate) bounds: Box<[Bound]>,
    pub(crate) range: Option<Box<Range>>,
    pub(crate) string: Option<Box<StringRules>>,
    pub(crate) array: Option<Box<ArrayRules>>,
    pub(crate) object: Option<Box<ObjectRules>>,
    pub(crate) logic: Option<Box<Logic>>,
    pub(crate) default: Option<Box<Value>>,
    /// A string's `format`: only a hint, unless its `string` has it too. Decoding may enforce it.
    pub(crate) format: Option<Box<str>>,
    /// A string of the right form, for the message about one that is not.
    pub(crate) example: Option<Box<str>>,
    pub(crate) is_patch: bool,
    /// It is `writeOnly`, or has the format `password`.
    pub(crate) is_secret: bool,
}

impl Node {
    pub(crate) fn of(types: Types) -> Self {
        Self {
            types,
            admits: types,
            fast_accept: FastAccept::NOTHING,
            allowed: None,
            bounds: Box::default(),
            range: None,
            string: None,
            array: None,
            object: None,
            logic: None,
            default: None,
            format: None,
            example: None,
            is_patch: false,
            is_secret: false,
        }
    }

    pub(crate) fn bounds_text(&self) -> bool {
        self.range.as_ref().is_some_and(|range| range.bounds_text)
    }

    pub(crate) fn is_decimal(&self) -> bool {
        self.range.as_ref().is_some_and(|range| range.is_decimal)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    AtLeast,
    Above,
    AtMost,
    Below,
    MultipleOf,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound {
    pub(crate) relation: Relation,
    pub(crate) limit: Number,
    /// False for the range of a Rust number type, which the schema does not show.
    pub(crate) printed: bool,
}

impl Bound {
    #[inline]
    pub(crate) fn allows(&self, number: Number) -> bool {
        match self.relation {
            Relation::AtLeast => number.compare(self.limit).is_ge(),
            Relation::Above => number.compare(self.limit).is_gt(),
            Relation::AtMost => number.compare(self.limit).is_le(),
            Relation::Below => number.compare(self.limit).is_lt(),
            Relation::MultipleOf => number.is_multiple_of(self.limit),
        }
    }

    fn allows_text(&self, text: &Decimal) -> bool {
        let order = text.compare(self.limit);
        match self.relation {
            Relation::AtLeast => order.is_some_and(Ordering::is_ge),
            Relation::Above => order.is_some_and(Ordering::is_gt),
            Relation::AtMost => order.is_some_and(Ordering::is_le),
            Relation::Below => order.is_some_and(Ordering::is_lt),
            Relation::MultipleOf => text.to_number().is_some_and(|number| self.allows(number)),
        }
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let relation = match self.relation {
            Relation::AtLeast => "at least",
            Relation::Above => "greater than",
            Relation::AtMost => "at most",
            Relation::Below => "less than",
            Relation::MultipleOf => "a multiple of",
        };
        write!(f, "{relation} {}", self.limit)
    }
}

/// The printed bounds of a number that is clamped, or is a decimal, whichever branch has them.
#[derive(Debug)]
pub(crate) struct Range {
    pub(crate) bounds: Box<[Bound]>,
    pub(crate) clamps: bool,
    /// The bounds hold for a number that is written as text too.
    pub(crate) bounds_text: bool,
    /// It is exact, so a long number must not pass through a float.
    pub(crate) is_decimal: bool,
}

impl Range {
    /// The bounds that `value` breaks, as a number or as a decimal's text.
    pub(crate) fn broken_by(&self, value: Shape<'_>) -> impl Iterator<Item = &Bound> {
        let (number, decimal) = match value {
            Shape::Number(number) => (Some(number), None),
            Shape::String(text) if self.bounds_text => (None, Decimal::read(text)),
            _ => (None, None),
        };
        self.bounds.iter().filter(move |bound| {
            number.is_some_and(|number| !bound.allows(number))
                || decimal
                    .as_ref()
                    .is_some_and(|text| !bound.allows_text(text))
        })
    }
}

/// Inclusive bounds on a length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) min: usize,
    pub(crate) max: usize,
}

impl Size {
    pub(crate) const ANY: Self = Self {
        min: 0,
        max: usize::MAX,
    };

    #[inline]
    pub(crate) fn allows(self, len: usize) -> bool {
        (self.min..=self.max).contains(&len)
    }
}

#[derive(Debug)]
pub(crate) struct Pattern {
    pub(crate) source: String,
    pub(crate) regex: Regex,
}

#[derive(Debug)]
pub(crate) struct StringRules {
    pub(crate) chars: Size,
    pub(crate) pattern: Option<Pattern>,
    /// Its format, if that is enforced.
    pub(crate) format: Option<&'static Format>,
}

impl StringRules {
    /// Whether there is nothing to check but the length.
    pub(crate) fn allows_any_text(&self) -> bool {
        self.pattern.is_none() && self.format.is_none()
    }
}

#[derive(Debug)]
pub(crate) struct ArrayRules {
    pub(crate) len: Size,
    pub(crate) prefix: Vec<NodeId>,
    /// For the items after the prefix.
    pub(crate) items: Option<NodeId>,
    pub(crate) unique: bool,
    pub(crate) contains: Option<(NodeId, Size)>,
}

impl ArrayRules {
    #[inline]
    pub(crate) fn item(&self, index: usize) -> Option<NodeId> {
        self.prefix.get(index).copied().or(self.items)
    }
}

#[derive(Debug)]
pub(crate) struct Property {
    pub(crate) name: String,
    pub(crate) node: NodeId,
    pub(crate) required: bool,
}

#[derive(Debug)]
pub(crate) struct ObjectRules {
    pub(crate) len: Size,
    pub(crate) properties: Vec<Property>,
    pub(crate) positions: foldhash::HashMap<String, usize>,
    /// Every required name, declared as a property or not.
    pub(crate) required: Vec<String>,
    pub(crate) patterns: Vec<(Pattern, NodeId)>,
    pub(crate) additional: Option<NodeId>,
    pub(crate) names: Option<NodeId>,
    /// If the first is present, the second must be too.
    pub(crate) companions: Vec<(String, String)>,
}

impl ObjectRules {
    #[inline(never)]
    pub(crate) fn position(&self, key: &str) -> Option<usize> {
        self.positions.get(key).copied()
    }

    pub(crate) fn property(&self, key: &str) -> Option<&Property> {
        self.properties.get(self.position(key)?)
    }

    pub(crate) fn matching_patterns(&self, key: &str) -> impl Iterator<Item = NodeId> {
        self.patterns
            .iter()
            .filter_map(move |(pattern, node)| pattern.regex.is_match(key).then_some(*node))
    }

    /// The schemas that the value under `key` must fit.
    pub(crate) fn nodes_for(&self, key: &str) -> impl Iterator<Item = NodeId> {
        let declared = self.property(key).map(|property| property.node);
        let mut nodes = declared.into_iter().chain(self.matching_patterns(key));
        nodes.next().or(self.additional).into_iter().chain(nodes)
    }
}

/// The keywords that apply other schemas to the same value.
#[derive(Debug, Default)]
pub(crate) struct Logic {
    /// `$ref` and `allOf`.
    pub(crate) all: Vec<NodeId>,
    pub(crate) unions: Vec<Union>,
    pub(crate) not: Option<NodeId>,
    pub(crate) condition: Option<Condition>,
    /// Applied when the object has the key.
    pub(crate) dependents: Vec<(String, NodeId)>,
    pub(crate) unevaluated_items: Option<NodeId>,
    pub(crate) unevaluated_properties: Option<NodeId>,
}

impl Logic {
    pub(crate) fn operands(&self) -> impl Iterator<Item = NodeId> {
        let condition = self
            .condition
            .iter()
            .flat_map(|c| [Some(c.test), c.then, c.otherwise]);
        self.all
            .iter()
            .copied()
            .chain(
                self.unions
                    .iter()
                    .flat_map(|union| union.branches.iter().copied()),
            )
            .chain(self.not)
            .chain(condition.flatten())
            .chain(self.dependents.iter().map(|(_, node)| *node))
    }
}

#[derive(Debug)]
pub(crate) struct Condition {
    pub(crate) test: NodeId,
    pub(crate) then: Option<NodeId>,
    pub(crate) otherwise: Option<NodeId>,
}

#[derive(Debug)]
pub(crate) struct Union {
    pub(crate) branches: Vec<NodeId>,
    /// `oneOf` rather than `anyOf`.
    pub(crate) exclusive: bool,
    /// It stands for an untagged enum, whose variants serde tries one after another.
    pub(crate) is_retried: bool,
    pub(crate) tag: Option<Tag>,
}

/// A required property whose value tells which branch of a union an object can fit.
#[derive(Debug)]
pub(crate) struct Tag {
    pub(crate) key: String,
    /// Strings, one for each branch and all different.
    pub(crate) values: Vec<Value>,
}

impl Union {
    /// The branch whose tag is `name`.
    pub(crate) fn branch_named(&self, name: &str) -> Option<NodeId> {
        let position = self
            .tag
            .as_ref()?
            .values
            .iter()
            .position(|value| value == name)?;
        self.branches.get(position).copied()
    }
}
