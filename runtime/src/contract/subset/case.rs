//! A schema with one branch of each union chosen, and what its rules come to together.
//!
//! Each method may omit a constraint but never adds one, so a case over-approximates the values that
//! it accepts.

use serde_json::Value;

use crate::json::{Json as _, Number};
use crate::validator::node::{
    ArrayRules, Bound, Logic, Node, NodeId, ObjectRules, Relation, Size, StringRules, Types,
};
use crate::validator::{Checker, Validator};

/// Every value has exactly one of these. Samples are sought in this order.
pub(in crate::contract) const TYPES: [Types; 7] = [
    Types::STRING,
    Types::INTEGER,
    Types::FRACTION,
    Types::BOOLEAN,
    Types::OBJECT,
    Types::ARRAY,
    Types::NULL,
];

/// Unions side by side multiply. Past this the rest are left whole.
const MAX_CASES: usize = 4096;

/// A range of this many integers is tried value by value.
const MAX_SHORT_RANGE: i128 = 256;

#[derive(Clone)]
pub(in crate::contract) struct Case<'v> {
    validator: &'v Validator,
    /// They all apply, and include the targets of their references and their `allOf`s.
    ids: Vec<NodeId>,
}

impl<'v> Case<'v> {
    /// Cases that together accept the values which pass all of `ids`.
    pub(in crate::contract) fn split(
        validator: &'v Validator,
        ids: &[NodeId],
        work: &mut usize,
    ) -> Vec<Self> {
        let empty = Self {
            validator,
            ids: Vec::new(),
        };
        let mut cases = Vec::new();
        let mut pending = vec![empty.with(ids)];
        let mut made = 1;
        while let Some(case) = pending.pop() {
            *work += case.ids.len();
            let mut unions = case.logic().flat_map(|logic| &logic.unions);
            match unions.find(|union| !union.branches.iter().any(|id| case.ids.contains(id))) {
                Some(union) if made + union.branches.len() <= MAX_CASES => {
                    made += union.branches.len();
                    pending.extend(union.branches.iter().rev().map(|id| case.with(&[*id])));
                }
                _ => cases.push(case.clone()),
            }
        }
        cases
    }

    fn with(&self, more: &[NodeId]) -> Self {
        let mut case = self.clone();
        for id in self.validator.reachable(more, |logic| logic.all.clone()) {
            if !case.ids.contains(&id) {
                case.ids.push(id);
            }
        }
        case
    }

    pub(super) fn ids(&self) -> &[NodeId] {
        &self.ids
    }

    pub(in crate::contract) fn nodes(&self) -> impl Iterator<Item = &'v Node> {
        self.ids.iter().map(|id| self.validator.node(*id))
    }

    pub(super) fn logic(&self) -> impl Iterator<Item = &'v Logic> {
        self.nodes().filter_map(|node| node.logic.as_deref())
    }

    pub(in crate::contract) fn types(&self) -> Types {
        self.nodes().fold(Types::ANY, |all, node| all & node.admits)
    }

    pub(in crate::contract) fn accepts(&self, value: &Value) -> bool {
        let mut checker = Checker::new(self.validator);
        self.ids.iter().all(|id| checker.passes(*id, value))
    }

    /// The nodes that no value of the case passes: each `not`, and the other branches of a `oneOf`.
    pub(super) fn excluded(&self) -> Vec<NodeId> {
        let mut excluded: Vec<_> = self.logic().filter_map(|logic| logic.not).collect();
        for union in self.logic().flat_map(|logic| &logic.unions) {
            let chosen = union.branches.iter().find(|id| self.ids.contains(id));
            if let Some(chosen) = chosen
                && union.exclusive
            {
                excluded.extend(union.branches.iter().filter(|id| *id != chosen));
            }
        }
        excluded
    }

    /// Its values of this type, if it or the type lists them. Its other rules may refuse some.
    pub(in crate::contract) fn listed_values(
        &self,
        one_type: Types,
    ) -> Option<impl Iterator<Item = &'v Value> + use<'v>> {
        static SIMPLE: [Value; 3] = [Value::Null, Value::Bool(true), Value::Bool(false)];
        let values = match one_type {
            Types::NULL | Types::BOOLEAN => &SIMPLE[..],
            _ => self.nodes().find_map(|node| node.allowed.as_deref())?,
        };
        Some(
            values
                .iter()
                .filter(move |value| Types::of(value.shape()) == one_type),
        )
    }

    /// All its integers, if they are few.
    pub(super) fn short_range(&self) -> Option<Vec<Value>> {
        let limits = |relation| {
            let bounds = self.bounds().map(for_integers);
            bounds.filter_map(move |bound| match bound.limit {
                Number::Integer(limit) if bound.relation == relation => Some(limit),
                _ => None,
            })
        };
        let min = limits(Relation::AtLeast).max()?;
        let max = limits(Relation::AtMost).min()?;
        if max - min > MAX_SHORT_RANGE {
            return None;
        }
        let numbers = (min..=max).map(serde_json::Number::from_i128);
        let mut values = numbers
            .map(|it| it.map(Value::from))
            .collect::<Option<Vec<_>>>()?;
        values.retain(|value| self.accepts(value));
        Some(values)
    }

    pub(in crate::contract) fn bounds(&self) -> impl Iterator<Item = Bound> {
        self.nodes().flat_map(|node| node.bounds.iter().copied())
    }

    pub(in crate::contract) fn strings(&self) -> impl Iterator<Item = &'v StringRules> {
        self.nodes().filter_map(|node| node.string.as_deref())
    }

    pub(super) fn arrays(&self) -> impl Iterator<Item = &'v ArrayRules> {
        self.nodes().filter_map(|node| node.array.as_deref())
    }

    pub(in crate::contract) fn objects(&self) -> impl Iterator<Item = &'v ObjectRules> {
        self.nodes().filter_map(|node| node.object.as_deref())
    }

    pub(in crate::contract) fn string_len(&self) -> Size {
        tightest(self.strings().map(|rules| rules.chars))
    }

    pub(in crate::contract) fn array_len(&self) -> Size {
        let mut len = tightest(self.arrays().map(|rules| rules.len));
        if let Some(end) =
            (0..=self.prefix_len()).find(|index| self.accepts_nothing(&self.item(*index)))
        {
            len.max = len.max.min(end);
        }
        len
    }

    pub(super) fn prefix_len(&self) -> usize {
        let lengths = self.arrays().map(|rules| rules.prefix.len());
        lengths.max().unwrap_or(0)
    }

    pub(in crate::contract) fn has_unique_items(&self) -> bool {
        self.arrays().any(|rules| rules.unique)
    }

    pub(in crate::contract) fn item(&self, index: usize) -> Vec<NodeId> {
        self.arrays()
            .filter_map(|rules| rules.item(index))
            .collect()
    }

    pub(in crate::contract) fn object_len(&self) -> Size {
        let mut len = tightest(self.objects().map(|rules| rules.len));
        len.min = len.min.max(self.required().len());
        if self.is_closed() {
            len.max = len.max.min(self.declared().len());
        }
        len
    }

    pub(in crate::contract) fn required(&self) -> Vec<&'v str> {
        distinct(self.objects().flat_map(|rules| &rules.required))
    }

    pub(in crate::contract) fn declared(&self) -> Vec<&'v str> {
        let properties = self.objects().flat_map(|rules| &rules.properties);
        distinct(properties.map(|property| &property.name))
    }

    pub(in crate::contract) fn property(&self, key: &str) -> Vec<NodeId> {
        self.objects()
            .flat_map(|rules| rules.nodes_for(key))
            .collect()
    }

    /// Whether it allows only the keys that it declares.
    pub(super) fn is_closed(&self) -> bool {
        self.objects().any(|rules| {
            rules.patterns.is_empty() && self.accepts_nothing(rules.additional.as_slice())
        })
    }

    pub(super) fn forbids(&self, key: &str) -> bool {
        let mut names = self.objects().filter_map(|rules| rules.names);
        self.accepts_nothing(&self.property(key))
            || names.any(|id| !Checker::new(self.validator).passes(id, &Value::from(key)))
    }

    /// Whether no value passes all of `ids`.
    fn accepts_nothing(&self, ids: &[NodeId]) -> bool {
        let admits = ids.iter().map(|id| self.validator.node(*id).admits);
        admits.fold(Types::ANY, |all, one| all & one) == Types::NONE
    }
}

/// The same bound as an inclusive one, for values that are whole.
pub(super) fn for_integers(bound: Bound) -> Bound {
    let (floor, ceiling) = match bound.limit {
        Number::Integer(limit) => (limit, limit),
        // Further out, the limit may not fit an `i128`.
        Number::Float(limit) if limit.abs() < 1e30 => (limit.floor() as i128, limit.ceil() as i128),
        Number::Float(_) => return bound,
    };
    let (relation, limit) = match bound.relation {
        Relation::AtLeast => (Relation::AtLeast, ceiling),
        Relation::Above => (Relation::AtLeast, floor + 1),
        Relation::AtMost => (Relation::AtMost, floor),
        Relation::Below => (Relation::AtMost, ceiling - 1),
        Relation::MultipleOf => return bound,
    };
    Bound {
        relation,
        limit: Number::Integer(limit),
        ..bound
    }
}

fn tightest(sizes: impl Iterator<Item = Size>) -> Size {
    sizes.fold(Size::ANY, |all, one| Size {
        min: all.min.max(one.min),
        max: all.max.min(one.max),
    })
}

fn distinct<'v>(names: impl Iterator<Item = &'v String>) -> Vec<&'v str> {
    crate::schema::distinct(names.map(String::as_str))
}
