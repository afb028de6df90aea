//! The part of the walk that applies several schemas to one value: references, unions,
//! conditions, and the `unevaluated*` keywords that depend on them.

use super::check::{Checker, Child, Problem, Report, Stop, Verdict, Walk};
use super::node::{Condition, Logic, NodeId, Union};
use crate::json::{Json, Shape};
use crate::text::nearest_name;

/// Branches that share a subschema can visit one value exponentially often, so a verdict that took
/// more visits than this is remembered. To remember all would take more memory than the arguments.
const MAX_REPEATED_VISITS: usize = 16;

/// Keeps the walk within a thread's stack. Arguments at the deepest limit still have three
/// references or unions to spend on each level.
pub(crate) const MAX_LOGIC_DEPTH: usize = 384;

impl Checker<'_> {
    #[inline(never)]
    pub(super) fn logic<'a, J: Json<'a>, R: Report<'a, J>>(
        &mut self,
        id: NodeId,
        logic: &Logic,
        value: J,
        report: &mut R,
    ) -> Walk {
        if self.logic_depth >= MAX_LOGIC_DEPTH {
            self.gave_up = true;
        }
        if self.gave_up {
            return Err(Stop);
        }
        self.logic_depth += 1;
        let walk = if self.logic_passes(id, logic, value) {
            Ok(())
        } else if R::EXPLAINS {
            self.apply(id, logic, value, report)
        } else {
            Err(Stop)
        };
        self.logic_depth -= 1;
        walk
    }

    fn logic_passes<'a>(&mut self, id: NodeId, logic: &Logic, value: impl Json<'a>) -> bool {
        self.logic_visits += 1;
        let key = (id, value.address());
        let seen_before = std::mem::take(&mut self.needs_rewriting);
        let remembered = self.memo.as_ref().and_then(|memo| memo.get(&key).copied());
        let (passes, needs_rewriting) = remembered.unwrap_or_else(|| {
            let before = self.logic_visits - self.remembered_visits;
            let outcome = (
                self.apply(id, logic, value, &mut Verdict).is_ok(),
                self.needs_rewriting,
            );
            let visits = self.logic_visits - self.remembered_visits - before;
            if visits > MAX_REPEATED_VISITS {
                self.memo.get_or_insert_default().insert(key, outcome);
                self.remembered_visits += visits;
            }
            outcome
        });
        self.needs_rewriting = seen_before || (passes && needs_rewriting);
        passes
    }

    fn apply<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        logic: &Logic,
        value: J,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        for part in &logic.all {
            self.visit(*part, value, report)?;
        }
        for union in &logic.unions {
            self.union(union, value, report)?;
        }
        if let Some(excluded) = logic.not
            && self.passes(excluded, value)
        {
            report.fault(value, Problem::Excluded(excluded))?;
        }
        if let Some(branch) = logic
            .condition
            .as_ref()
            .and_then(|c| self.consequence(c, value))
        {
            self.visit(branch, value, report)?;
        }
        for (_, dependent) in logic
            .dependents
            .iter()
            .filter(|(key, _)| value.field(key).is_some())
        {
            self.visit(*dependent, value, report)?;
        }
        match (
            value.shape(),
            logic.unevaluated_items,
            logic.unevaluated_properties,
        ) {
            (Shape::Array(len), Some(rest), _) | (Shape::Object(len), _, Some(rest)) => {
                self.unevaluated(id, rest, value, len, report)
            }
            _ => Ok(()),
        }
    }

    /// `then` or `else`, whichever applies to `value`.
    pub(crate) fn consequence<'a>(
        &mut self,
        condition: &Condition,
        value: impl Json<'a>,
    ) -> Option<NodeId> {
        if self.passes(condition.test, value) {
            condition.then
        } else {
            condition.otherwise
        }
    }

    fn union<'a, J: Json<'a>, R: Report<'a, J>>(
        &mut self,
        union: &Union,
        value: J,
        report: &mut R,
    ) -> Walk {
        if let (Some(tag), Shape::Object(_)) = (&union.tag, value.shape()) {
            let sent = value.field(&tag.key);
            let name = sent.and_then(Json::text);
            if let Some(branch) = name.and_then(|name| union.branch_named(name)) {
                return self.visit(branch, value, report);
            }
            match sent {
                None => report.fault(value, Problem::MissingTag(&tag.key, &tag.values))?,
                Some(sent) => {
                    report.enter(Child::Key(value_key(value, &tag.key)), value);
                    report.fault(sent, Problem::NotAllowed(&tag.values))?;
                    report.leave();
                }
            }
            // Also report the faults in the likeliest branch, or the model would need another retry
            // to see them.
            report.settle(&tag.key);
            let meant =
                name.and_then(|name| nearest_name(name, tag.values.iter().filter_map(Json::text)));
            let branch = meant.and_then(|name| union.branch_named(name));
            return match branch.or_else(|| self.validator.nearest_branch(&union.branches, value)) {
                Some(branch) => self.visit(branch, value, report),
                None => Ok(()),
            };
        }

        let mut passed = 0;
        let mut fitted = false;
        let seen_before = self.needs_rewriting;
        for branch in &union.branches {
            self.needs_rewriting = false;
            if self.passes(*branch, value) {
                passed += 1;
                fitted |= !self.needs_rewriting;
                if fitted && !union.exclusive {
                    break;
                }
            }
        }
        self.needs_rewriting = seen_before || !fitted;
        match passed {
            0 if !R::EXPLAINS => Err(Stop),
            0 => match self.validator.nearest_branch(&union.branches, value) {
                Some(branch) => self.visit(branch, value, report),
                None => report.fault(value, Problem::NoBranch(&union.branches)),
            },
            2.. if union.exclusive => {
                report.fault(value, Problem::SeveralBranches(&union.branches))
            }
            _ => Ok(()),
        }
    }

    /// Applies `rest` to the children of `value` that nothing else in node `id` covers.
    fn unevaluated<'a, J: Json<'a>>(
        &mut self,
        id: NodeId,
        rest: NodeId,
        value: J,
        len: usize,
        report: &mut impl Report<'a, J>,
    ) -> Walk {
        let mut covered = vec![false; len];
        for part in self.applicable(&[id], value) {
            self.cover(part, part != id, value, &mut covered);
        }
        for (index, item) in value
            .items()
            .enumerate()
            .filter(|(index, _)| !covered[*index])
        {
            self.visit_child(rest, (Child::Index(index), item), value, report)?;
        }
        let declared = self.validator.node(id).object.as_deref();
        for ((key, child), _) in value.entries().zip(covered).filter(|(_, covered)| !covered) {
            report.enter(Child::Key(key), value);
            self.undeclared(rest, child, declared, report)?;
            report.leave();
        }
        Ok(())
    }

    /// `roots` and every schema that applies to `value` through them. Of a union that `value`
    /// fails, that is the branch which it was probably meant for.
    pub(super) fn applicable<'a>(&mut self, roots: &[NodeId], value: impl Json<'a>) -> Vec<NodeId> {
        let validator = self.validator;
        validator.reachable(roots, |logic| {
            let mut parts = logic.all.clone();
            for (key, dependent) in &logic.dependents {
                if value.field(key).is_some() {
                    parts.push(*dependent);
                }
            }
            for Union {
                branches,
                is_retried,
                ..
            } in &logic.unions
            {
                let before = parts.len();
                // serde takes the first variant that fits.
                let most = if *is_retried { 1 } else { usize::MAX };
                parts.extend(
                    branches
                        .iter()
                        .filter(|id| self.passes(**id, value))
                        .take(most),
                );
                if parts.len() == before {
                    parts.extend(validator.nearest_branch(branches, value));
                }
            }
            if let Some(condition) = &logic.condition {
                if self.passes(condition.test, value) {
                    parts.push(condition.test);
                }
                parts.extend(self.consequence(condition, value));
            }
            parts
        })
    }

    fn cover<'a>(
        &mut self,
        id: NodeId,
        is_nested: bool,
        value: impl Json<'a>,
        covered: &mut [bool],
    ) {
        let node = self.validator.node(id);
        let takes_the_rest = node
            .logic
            .as_ref()
            .is_some_and(|logic| match value.shape() {
                Shape::Array(_) => logic.unevaluated_items.is_some(),
                _ => logic.unevaluated_properties.is_some(),
            });
        if is_nested && takes_the_rest {
            return covered.fill(true);
        }
        if let Some(rules) = &node.array {
            for (index, item) in value.items().enumerate() {
                covered[index] |= rules.item(index).is_some()
                    || rules
                        .contains
                        .is_some_and(|(wanted, _)| self.passes(wanted, item));
            }
        }
        if let Some(rules) = &node.object {
            for (index, (key, _)) in value.entries().enumerate() {
                covered[index] |= rules.nodes_for(key).next().is_some();
            }
        }
    }
}

/// `key` as it is stored in `object`, for the longer lifetime.
fn value_key<'a>(object: impl Json<'a>, key: &str) -> &'a str {
    object
        .entries()
        .find_map(|(own, _)| (own == key).then_some(own))
        .unwrap_or_default()
}
