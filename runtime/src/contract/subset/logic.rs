//! The rules that apply other schemas to the same value: references, unions and conditions.

use super::gap::listed;
use super::scalars::excludes;
use super::{Case, Comparison, Gap, MAX_WORK, Reason, TYPES};
use crate::text::{list, quote};
use crate::validator::node::{Bound, Condition, Logic, NodeId, Types, Union};

/// How far into objects a tag is sought.
const MAX_TAG_DEPTH: usize = 3;

const MAX_LISTED_KEYS: usize = 5;

impl<'c> Comparison<'c> {
    pub(super) fn logic(
        &mut self,
        case: &Case<'c>,
        one_type: Types,
        to: NodeId,
        logic: &Logic,
    ) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for part in &logic.all {
            gaps.extend(self.rules(case, one_type, *part));
        }
        for union in &logic.unions {
            gaps.extend(self.union(case, one_type, to, union));
        }
        if let Some(excluded) = logic.not
            && !self.is_disjoint(case, one_type, excluded, 0)
        {
            let values = self.to.resolve(excluded).allowed.as_deref();
            gaps.push(match values {
                Some(values) => self.gap(
                    case,
                    to,
                    Reason::Rule(format!("differ from {}", listed(values))),
                    values.to_vec(),
                ),
                None => self.sampled_gap(case, one_type, to, Reason::keyword("not")),
            });
        }
        if let Some(condition) = &logic.condition {
            gaps.extend(self.condition(case, one_type, condition));
        }
        for (key, wanted) in &logic.dependents {
            if one_type == Types::OBJECT && !case.forbids(key) {
                let own = case.logic().flat_map(|own| &own.dependents);
                let own = own.filter(|(name, _)| name == key).map(|(_, id)| *id);
                let from: Vec<_> = case.ids().iter().copied().chain(own).collect();
                gaps.extend(self.of_types(&from, one_type, *wanted));
            }
        }
        // What these two apply to depends on all the other keywords, so little can be shown.
        let unevaluated = match one_type {
            Types::ARRAY => logic.unevaluated_items.map(|_| "unevaluatedItems"),
            Types::OBJECT => match logic.unevaluated_properties {
                Some(rest) if !self.keeps_unevaluated(case, to, rest) => {
                    Some("unevaluatedProperties")
                }
                _ => None,
            },
            _ => None,
        };
        if let Some(keyword) = unevaluated {
            gaps.push(self.sampled_gap(case, one_type, to, Reason::keyword(keyword)));
        }
        gaps
    }

    /// The case must be within one branch. If it is not, the gaps are those of the nearest.
    fn union(&mut self, case: &Case<'c>, one_type: Types, to: NodeId, union: &Union) -> Vec<Gap> {
        if let Some(branch) = self.tagged_branch(case, one_type, union) {
            return self.rules(case, one_type, branch);
        }
        let mut possible = union.branches.clone();
        possible.retain(|branch| !self.is_disjoint(case, one_type, *branch, 0));
        // A case with no values is disjoint even from the branch that it was made from.
        if (!union.exclusive || possible.is_empty())
            && union
                .branches
                .iter()
                .any(|id| self.has_same(case.ids(), *id))
        {
            return Vec::new();
        }
        let mut nearest: Option<Vec<Gap>> = None;
        for branch in &possible {
            let gaps = self.rules(case, one_type, *branch);
            if gaps.is_empty() && union.exclusive && possible.len() > 1 {
                let reason = Reason::Rule("fit only one branch of its `oneOf`".to_owned());
                return vec![self.sampled_gap(case, one_type, to, reason)];
            }
            if gaps.is_empty() {
                return gaps;
            }
            if nearest.as_ref().is_none_or(|best| gaps.len() < best.len()) {
                nearest = Some(gaps);
            }
        }
        nearest.unwrap_or_else(|| {
            let reason = self.variant(case, one_type);
            vec![self.sampled_gap(case, one_type, to, reason)]
        })
    }

    /// The one branch that the case's tag allows, which saves trying a long union branch by branch.
    fn tagged_branch(&self, case: &Case<'c>, one_type: Types, union: &Union) -> Option<NodeId> {
        let tag = union.tag.as_ref()?;
        if one_type != Types::OBJECT || !case.required().contains(&tag.key.as_str()) {
            return None;
        }
        match self
            .from
            .resolve(*case.property(&tag.key).first()?)
            .allowed
            .as_deref()?
        {
            [only] => union.branch_named(only.as_str()?),
            _ => None,
        }
    }

    /// Whether each key that `unevaluatedProperties` applies to in `to` has the same rule in the case.
    fn keeps_unevaluated(&mut self, case: &Case<'c>, to: NodeId, rest: NodeId) -> bool {
        let always = self.to.reachable(&[to], |logic| logic.all.clone());
        let is_declared = |key: &str| {
            let mut rules = always.iter().flat_map(|id| &self.to.node(*id).object);
            rules.any(|rules| rules.property(key).is_some())
        };
        let mut own_rests = Vec::new();
        for id in self
            .from
            .reachable(case.ids(), |logic| logic.operands().collect())
        {
            let node = self.from.node(id);
            let own_rest = node.logic.as_ref().and_then(|it| it.unevaluated_properties);
            own_rests.extend(own_rest.map(|own_rest| (id, own_rest)));
            if let Some(rules) = &node.object
                && (rules.additional.is_some()
                    || !rules.patterns.is_empty()
                    || !rules.properties.iter().all(|it| is_declared(&it.name)))
            {
                return false;
            }
        }
        matches!(own_rests[..], [(id, own)] if case.ids().contains(&id) && self.has_same(&[own], rest))
    }

    fn condition(&mut self, case: &Case<'c>, one_type: Types, wanted: &Condition) -> Vec<Gap> {
        let mut conditions = case.logic().filter_map(|own| own.condition.as_ref());
        let own = conditions.find(|own| self.has_same(&[own.test], wanted.test));
        let mut gaps = Vec::new();
        if let Some(then) = wanted.then
            && !self.is_disjoint(case, one_type, wanted.test, 0)
        {
            let own = own.into_iter().flat_map(|own| [Some(own.test), own.then]);
            let from: Vec<_> = case.ids().iter().copied().chain(own.flatten()).collect();
            gaps.extend(self.of_types(&from, one_type, then));
        }
        if let Some(otherwise) = wanted.otherwise
            && !self.rules(case, one_type, wanted.test).is_empty()
        {
            let own = own.and_then(|own| own.otherwise);
            let from: Vec<_> = case.ids().iter().copied().chain(own).collect();
            gaps.extend(self.of_types(&from, one_type, otherwise));
        }
        gaps
    }

    /// Whether no value of this type in the case can pass `to`. False if that is not known.
    fn is_disjoint(&mut self, case: &Case<'c>, one_type: Types, to: NodeId, depth: usize) -> bool {
        self.work += 1;
        let node = self.to.node(to);
        if !node.admits.meets(one_type) {
            return true;
        }
        if self.work > MAX_WORK {
            return false;
        }
        if let Some(mut values) = case.listed_values(one_type) {
            return !values.any(|value| self.passes(to, value) && case.accepts(value));
        }
        let is_beyond = |wanted: &Bound| case.bounds().any(|own| excludes(&own, wanted));
        if Types::NUMBER.meets(one_type) && node.bounds.iter().any(is_beyond) {
            return true;
        }
        if let Some(allowed) = &node.allowed {
            return !allowed.iter().any(|value| case.accepts(value));
        }
        if one_type == Types::OBJECT && self.keys_differ(case, to, depth) {
            return true;
        }
        if let Some(logic) = &node.logic {
            let mut is_disjoint = |id: &NodeId| self.is_disjoint(case, one_type, *id, depth);
            if logic.all.iter().any(&mut is_disjoint)
                || logic
                    .unions
                    .iter()
                    .any(|it| it.branches.iter().all(&mut is_disjoint))
            {
                return true;
            }
        }
        self.has_same(&case.excluded(), to)
    }

    /// Whether there is a key that one side requires, and for which the two share no value.
    fn keys_differ(&mut self, case: &Case<'c>, to: NodeId, depth: usize) -> bool {
        let Some(rules) = &self.to.node(to).object else {
            return false;
        };
        if rules.required.iter().any(|key| case.forbids(key)) {
            return true;
        }
        let wanted = rules.required.iter().map(String::as_str);
        depth < MAX_TAG_DEPTH
            && case.required().into_iter().chain(wanted).any(|key| {
                let own = case.property(key);
                rules
                    .nodes_for(key)
                    .any(|id| self.share_no_value(&own, id, depth + 1))
            })
    }

    fn share_no_value(&mut self, from: &[NodeId], to: NodeId, depth: usize) -> bool {
        Case::split(self.from, from, &mut self.work)
            .iter()
            .all(|case| {
                let mut types = TYPES.into_iter().filter(|it| case.types().meets(*it));
                types.all(|one_type| self.is_disjoint(case, one_type, to, depth))
            })
    }

    /// Names a case by its tag, or else by the keys that it requires.
    fn variant(&self, case: &Case<'c>, one_type: Types) -> Reason {
        let required = case.required();
        if one_type != Types::OBJECT || required.is_empty() {
            return Reason::Types(one_type);
        }
        let tag = required.iter().find_map(|key| {
            let id = *case.property(key).first()?;
            let values = self.from.resolve(id).allowed.as_deref()?;
            (values.len() == 1).then(|| format!("with {key} = {}", listed(values)))
        });
        let keys = || list(required.iter().map(|key| quote(key)), MAX_LISTED_KEYS);
        Reason::Variant(tag.unwrap_or_else(|| format!("with {}", keys())))
    }
}
