//! Whether every value that one schema accepts, another accepts too.
//!
//! The first schema is split into cases that have no unions, and each case by JSON type. Each rule of
//! the second schema must then follow from the case's own rules. One that is not shown to follow is
//! a [`Gap`]. So no gap means a subset, but a gap is certain only once a value confirms it.

mod case;
mod containers;
mod gap;
mod logic;
mod scalars;

pub(super) use case::{Case, TYPES};
pub(super) use gap::{Direction, Gap};

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::sample::Sampler;
use crate::schema::{Normalised, Sameness};
use crate::validator::node::{NodeId, Types};
use crate::validator::{Checker, Origin, Validator};
use gap::Reason;

/// Subschemas that one comparison may read. Real tools take a few thousand.
const MAX_WORK: usize = 2_000_000;

/// Reading this many values of an enum takes about as long as reading one subschema.
const ENUM_VALUES_PER_STEP: usize = 100;

/// Levels of the value, which bound the stack. Arguments have at most 64 unless the host allows more.
const MAX_DEPTH: usize = 64;

/// Gaps reported for one schema. More would not change the verdict.
const MAX_GAPS: usize = 100;

pub(super) struct Compiled<'s> {
    pub(super) validator: Validator,
    /// By node.
    sources: Vec<&'s Value>,
}

impl<'s> Compiled<'s> {
    pub(super) fn output(schema: &'s Normalised) -> Self {
        let (validator, sources) = Validator::compile_with_sources(schema, Origin::Foreign);
        Self { validator, sources }
    }

    pub(super) fn input(schema: &'s Normalised) -> Self {
        let mut compiled = Self::output(schema);
        compiled.validator.require_object();
        compiled
    }
}

/// What `from` may accept and `to` may refuse. With `checks_format_hints`, a `format` that is only a hint is
/// a rule too.
pub(super) fn gaps(from: &Compiled<'_>, to: &Compiled<'_>, checks_format_hints: bool) -> Vec<Gap> {
    let mut comparison = Comparison {
        from: &from.validator,
        to: &to.validator,
        sources: [&from.sources, &to.sources],
        sameness: Sameness::new([from, to].map(|side| side.sources[Validator::ROOT])),
        sampler: Sampler::new(&from.validator),
        checks_format_hints,
        proved: HashSet::default(),
        proved_in_order: Vec::new(),
        refuted: HashMap::default(),
        max_enum_len: to
            .validator
            .nodes()
            .iter()
            .flat_map(|it| &it.allowed)
            .map(|it| it.len())
            .max()
            .unwrap_or(0),
        depth: 0,
        work: 0,
    };
    comparison.value(&[Validator::ROOT], Validator::ROOT)
}

/// Nodes of `from` that all apply to a value, and a node of `to`.
type Claim = (Vec<NodeId>, NodeId);

struct Comparison<'c> {
    from: &'c Validator,
    to: &'c Validator,
    sources: [&'c [&'c Value]; 2],
    sameness: Sameness<'c>,
    sampler: Sampler<'c>,
    checks_format_hints: bool,
    /// A claim counts as proved while it is being checked, which is what ends a recursive schema.
    proved: HashSet<Claim>,
    proved_in_order: Vec<Claim>,
    refuted: HashMap<Claim, Vec<Gap>>,
    max_enum_len: usize,
    depth: usize,
    work: usize,
}

impl<'c> Comparison<'c> {
    /// Compares the schemas of a whole value: the root, an item or a property.
    fn value(&mut self, from: &[NodeId], to: NodeId) -> Vec<Gap> {
        let claim = (from.to_vec(), to);
        if self.proved.contains(&claim) || self.has_same(from, to) {
            return Vec::new();
        }
        if let Some(gaps) = self.refuted.get(&claim) {
            self.work += gaps.len();
            return gaps.clone();
        }
        if self.depth >= MAX_DEPTH {
            return vec![Gap::new(Reason::TooLarge, Vec::new())];
        }
        let proved_before = self.proved_in_order.len();
        self.proved.insert(claim.clone());
        self.proved_in_order.push(claim.clone());
        self.depth += 1;
        let gaps = self.of_types(from, Types::ANY, to);
        self.depth -= 1;
        if !gaps.is_empty() {
            // What was proved since may have relied on this claim.
            for withdrawn in self.proved_in_order.drain(proved_before..) {
                self.proved.remove(&withdrawn);
            }
            self.refuted.insert(claim, gaps.clone());
        }
        gaps
    }

    fn of_types(&mut self, from: &[NodeId], types: Types, to: NodeId) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for case in Case::split(self.from, from, &mut self.work) {
            for one_type in TYPES {
                if (case.types() & types).meets(one_type) {
                    for gap in self.of_one_type(&case, one_type, to) {
                        gap.add_to(&mut gaps);
                    }
                }
            }
            if gaps.len() >= MAX_GAPS {
                gaps.truncate(MAX_GAPS);
                break;
            }
        }
        gaps
    }

    fn of_one_type(&mut self, case: &Case<'c>, one_type: Types, to: NodeId) -> Vec<Gap> {
        if let Some(values) = case.listed_values(one_type) {
            return self.listed(case, values, to);
        }
        let mut gaps = self.rules(case, one_type, to);
        // The rules of a short range do not show that an enum or a union covers it.
        if !gaps.is_empty()
            && one_type == Types::INTEGER
            && let Some(mut values) = case.short_range()
        {
            values.retain(|value| !self.passes(to, value));
            let Some(lost) = values.first() else {
                return Vec::new();
            };
            gaps.iter_mut()
                .for_each(|gap| gap.examples.push(lost.clone()));
        }
        gaps
    }

    fn listed<'v>(
        &mut self,
        case: &Case<'_>,
        values: impl Iterator<Item = &'v Value>,
        to: NodeId,
    ) -> Vec<Gap> {
        let known: HashSet<_> = self.plain_enum(to).iter().collect();
        let mut lost = Vec::new();
        for value in values.filter(|value| !known.contains(value)) {
            // The validator reads an enum from its start for each value.
            self.work += 1 + self.max_enum_len / ENUM_VALUES_PER_STEP;
            if self.work > MAX_WORK {
                return vec![Gap::new(Reason::TooLarge, lost)];
            }
            if !self.passes(to, value) && case.accepts(value) {
                lost.push(value.clone());
            }
        }
        if lost.is_empty() {
            return Vec::new();
        }
        vec![Gap::new(Reason::Values(lost.clone()), lost)]
    }

    /// The values of `to`, if it is an enum that refuses none of them.
    fn plain_enum(&self, to: NodeId) -> &'c [Value] {
        let node = self.to.node(to);
        let has_rules = node.string.is_some() || node.range.is_some() || node.logic.is_some();
        match &node.allowed {
            Some(values)
                if !has_rules
                    && node.types.meets(Types::STRING)
                    && values.iter().all(Value::is_string) =>
            {
                values
            }
            _ => &[],
        }
    }

    /// The rules of `to` that do not follow from those of `case`, for values of one type.
    fn rules(&mut self, case: &Case<'c>, one_type: Types, to: NodeId) -> Vec<Gap> {
        self.work += 1;
        if self.work > MAX_WORK {
            return vec![Gap::new(Reason::TooLarge, Vec::new())];
        }
        if self.has_same(case.ids(), to) {
            return Vec::new();
        }
        let node = self.to.node(to);
        if !node.admits.meets(one_type) {
            return vec![self.sampled_gap(case, one_type, to, Reason::Types(one_type))];
        }
        if let Some(allowed) = &node.allowed {
            return vec![self.sampled_gap(case, one_type, to, Reason::one_of(allowed))];
        }
        let mut gaps = match one_type {
            Types::STRING => self.strings(case, to),
            Types::ARRAY => self.arrays(case, to),
            Types::OBJECT => self.objects(case, to),
            _ => self.numbers(case, one_type, to),
        };
        if let Some(logic) = &node.logic {
            gaps.extend(self.logic(case, one_type, to, logic));
        }
        gaps
    }

    /// A gap with those of `candidates` that show it.
    fn gap(&self, case: &Case<'_>, to: NodeId, reason: Reason, mut candidates: Vec<Value>) -> Gap {
        candidates.retain(|value| case.accepts(value) && !self.passes(to, value));
        Gap::new(reason, candidates)
    }

    fn sampled_gap(&mut self, case: &Case<'_>, one_type: Types, to: NodeId, reason: Reason) -> Gap {
        let samples = self.sampler.several(case, one_type);
        self.gap(case, to, reason, samples)
    }

    fn passes(&self, to: NodeId, value: &Value) -> bool {
        Checker::new(self.to).passes(to, value)
    }

    fn has_same(&mut self, from: &[NodeId], to: NodeId) -> bool {
        let [own, other] = self.sources;
        from.iter()
            .any(|id| self.sameness.holds(own[*id], other[to], &mut self.work))
    }
}
