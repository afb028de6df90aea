//! Guessing which branch of a union a faulty value was meant for.

use super::Validator;
use super::node::{NodeId, ObjectRules, Types};
use crate::json::{Json, equal};
use crate::text::nearest_name;

/// A guess needs no more evidence than this many keys or items.
const SAMPLE: usize = 64;

/// How many unions within unions a guess looks into.
const LOOKAHEAD: usize = 3;

impl Validator {
    /// `None` when nothing singles out one branch, so that all of them are to be shown.
    pub(crate) fn nearest_branch<'a>(
        &self,
        branches: &[NodeId],
        value: impl Json<'a>,
    ) -> Option<NodeId> {
        let kind = Types::kind_of(value.shape());
        let mut candidates: Vec<_> = branches
            .iter()
            .filter(|branch| self.node(**branch).admits.meets(kind))
            .map(|branch| (self.likeness(*branch, value, LOOKAHEAD), *branch))
            .collect();
        candidates.sort_by_key(|(likeness, _)| std::cmp::Reverse(*likeness));
        let has_alternatives = || {
            branches
                .iter()
                .filter(|id| self.node(**id).admits != Types::NULL)
                .count()
                > 1
        };
        match candidates[..] {
            // A value that is in no list may have been meant for a branch of another type.
            [(_, only)] if self.resolve(only).allowed.is_some() && has_alternatives() => None,
            [(_, only)] => Some(only),
            [(best, branch), (next, _), ..] if best > next && best > 0 => Some(branch),
            _ => None,
        }
    }

    fn likeness<'a>(&self, id: NodeId, value: impl Json<'a>, lookahead: usize) -> isize {
        let node = self.resolve(id);
        let mut likeness = node
            .object
            .as_ref()
            .map_or(0, |rules| self.shared_keys(rules, value));
        if let Some(rules) = &node.array {
            let items = value.items().take(SAMPLE).enumerate();
            let fitting = items
                .filter(|(i, item)| rules.item(*i).is_some_and(|id| self.could_pass(id, *item)));
            likeness += fitting.count() as isize;
        }
        if let (Some(logic), Some(lookahead)) = (&node.logic, lookahead.checked_sub(1)) {
            let of = |id: &NodeId| self.likeness(*id, value, lookahead);
            likeness += logic.all.iter().map(of).sum::<isize>();
            let best = logic
                .unions
                .iter()
                .filter_map(|union| union.branches.iter().map(of).max());
            likeness += best.sum::<isize>();
        }
        likeness
    }

    /// A key counts most if its value could pass too, less if only its name is right, and least if it
    /// is misspelt. Missing keys only break ties: together they cost less than any one key earns.
    fn shared_keys<'a>(&self, rules: &ObjectRules, object: impl Json<'a>) -> isize {
        let names = || {
            rules
                .properties
                .iter()
                .map(|property| property.name.as_str())
        };
        let evidence = |(key, value)| match rules.property(key) {
            Some(property) if self.could_pass(property.node, value) => 4,
            Some(_) => 3,
            None if nearest_name(key, names()).is_some() => 2,
            None => 0,
        };
        let missing = rules
            .required
            .iter()
            .filter(|key| object.field(key).is_none())
            .count();
        object.entries().take(SAMPLE).map(evidence).sum::<isize>() * 2 - missing.min(3) as isize
    }

    /// Whether `value` has the right type and is among the allowed values, if there is a list.
    fn could_pass<'a>(&self, id: NodeId, value: impl Json<'a>) -> bool {
        self.node(id).admits.meets(Types::of(value.shape()))
            && self
                .resolve(id)
                .allowed
                .as_ref()
                .is_none_or(|allowed| allowed.iter().any(|candidate| equal(value, candidate)))
    }
}
