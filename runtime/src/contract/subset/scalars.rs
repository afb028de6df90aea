//! The rules for numbers and strings.

use serde_json::Value;

use super::case::for_integers;
use super::{Case, Comparison, Gap, Reason};
use crate::contract::sample::{numbers_near, texts};
use crate::json::{Json as _, Number};
use crate::text::{count, quote};
use crate::validator::node::{Bound, NodeId, Relation, Size, Types};

impl<'c> Comparison<'c> {
    pub(super) fn numbers(&mut self, case: &Case<'c>, one_type: Types, to: NodeId) -> Vec<Gap> {
        let mut own: Vec<_> = case.bounds().collect();
        if one_type == Types::INTEGER {
            own = own.into_iter().map(for_integers).collect();
            own.push(Bound {
                relation: Relation::MultipleOf,
                limit: Number::Integer(1),
                printed: false,
            });
        }
        let mut gaps = Vec::new();
        for bound in &self.to.node(to).bounds {
            if !own.iter().any(|own| implies(own, bound)) {
                let mut candidates = numbers_near(case, Some(bound.limit));
                candidates.retain(|value| {
                    let number = value.as_number().map(Number::from);
                    Types::of(value.shape()) == one_type && !number.is_some_and(|n| bound.allows(n))
                });
                gaps.push(self.gap(case, to, bound_reason(bound), candidates));
            }
        }
        gaps
    }

    pub(super) fn strings(&mut self, case: &Case<'c>, to: NodeId) -> Vec<Gap> {
        let node = self.to.node(to);
        let mut gaps = Vec::new();
        let len = case.string_len();
        if let Some(rules) = &node.string {
            for (reason, len) in size_gaps(len, rules.chars, "character") {
                gaps.push(self.gap(case, to, reason, texts(case, len)));
            }
            let mut patterns = case.strings().filter_map(|own| own.pattern.as_ref());
            if let Some(pattern) = &rules.pattern
                && !patterns.any(|own| own.source == pattern.source)
            {
                let reason = Reason::Rule(format!("match {}", quote(&pattern.source)));
                gaps.push(self.sampled_gap(case, Types::STRING, to, reason));
            }
            let mut formats = case.strings().filter_map(|own| own.format);
            if let Some(format) = rules.format
                && !formats.any(|own| own.name == format.name)
            {
                gaps.push(self.sampled_gap(case, Types::STRING, to, format_reason(format.name)));
            }
        }
        let is_enforced = node.string.as_ref().is_some_and(|it| it.format.is_some());
        if let Some(hint) = &node.format
            && self.checks_format_hints
            && !is_enforced
            && !case
                .nodes()
                .flat_map(|own| &own.format)
                .any(|own| format_implies(own, hint))
        {
            gaps.push(Gap::new(format_reason(hint), Vec::new()));
        }
        gaps.extend(self.decimals(case, to));
        gaps
    }

    /// The bounds on a number that is written as text.
    fn decimals(&self, case: &Case<'c>, to: NodeId) -> Vec<Gap> {
        let node = self.to.node(to);
        let Some(range) = node.range.as_ref().filter(|range| range.bounds_text) else {
            return Vec::new();
        };
        let ranges = case.nodes().filter(|own| own.bounds_text());
        let own: Vec<_> = ranges
            .flat_map(|own| &own.range)
            .flat_map(|own| &own.bounds)
            .collect();
        let is_new = |bound: &&Bound| !own.iter().any(|own| implies(own, bound));
        let gap = |bound: &Bound| {
            let numbers = numbers_near(case, Some(bound.limit));
            let texts = numbers.iter().map(|number| Value::from(number.to_string()));
            self.gap(case, to, bound_reason(bound), texts.collect())
        };
        range.bounds.iter().filter(is_new).map(gap).collect()
    }
}

/// Whether each number that `own` allows, `other` allows.
fn implies(own: &Bound, other: &Bound) -> bool {
    use Relation::{Above, AtLeast, AtMost, Below, MultipleOf};
    let order = own.limit.compare(other.limit);
    match (own.relation, other.relation) {
        (AtLeast | Above, AtLeast) | (Above, Above) => order.is_ge(),
        (AtLeast, Above) => order.is_gt(),
        (AtMost | Below, AtMost) | (Below, Below) => order.is_le(),
        (AtMost, Below) => order.is_lt(),
        (MultipleOf, MultipleOf) => own.limit.is_multiple_of(other.limit),
        _ => false,
    }
}

/// Whether no number is allowed by both.
pub(super) fn excludes(own: &Bound, other: &Bound) -> bool {
    let relation = match other.relation {
        Relation::AtLeast => Relation::Below,
        Relation::Above => Relation::AtMost,
        Relation::AtMost => Relation::Above,
        Relation::Below => Relation::AtLeast,
        Relation::MultipleOf => return false,
    };
    implies(own, &Bound { relation, ..*other })
}

/// Whether each text of the format `own` has the format `other` too.
fn format_implies(own: &str, other: &str) -> bool {
    own == other || matches!((own, other), ("ipv4" | "ipv6", "ip"))
}

fn bound_reason(bound: &Bound) -> Reason {
    Reason::Rule(format!("be {bound}"))
}

fn format_reason(name: &str) -> Reason {
    Reason::Rule(format!("have the format {}", quote(name)))
}

/// Each end of `wanted` that `own` reaches past, with a length that shows it.
pub(super) fn size_gaps(own: Size, wanted: Size, unit: &str) -> Vec<(Reason, usize)> {
    let mut gaps = Vec::new();
    if own.min < wanted.min {
        let rule = format!("have at least {}", count(wanted.min, unit));
        gaps.push((Reason::Rule(rule), own.min));
    }
    if own.max > wanted.max {
        let rule = format!("have at most {}", count(wanted.max, unit));
        gaps.push((Reason::Rule(rule), own.min.max(wanted.max + 1)));
    }
    gaps
}
