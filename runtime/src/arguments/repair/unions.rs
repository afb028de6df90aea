//! Repairs where the schema offers a choice: unions and conditions.

use super::Repairer;
use super::containers::Edit;
use super::scalars::ignoring_case;
use crate::RepairKind;
use crate::json::{Cursor, Json, Shape, Written, equal};
use crate::validator::Checker;
use crate::validator::node::{Condition, NodeId, Types, Union};

impl Repairer<'_> {
    /// Whether another branch of an open choice admits the current value's `own` type. It was then
    /// meant as that, and giving it another type would get round that branch's constraints: 99 must
    /// not become `"99"` or `[99]` because the integers end at 10.
    pub(super) fn must_stay(&self, own: Types) -> bool {
        let admits = |id: &NodeId| self.validator.node(*id).admits.meets(own);
        self.alternatives.iter().any(admits)
    }

    fn choosing<T>(&mut self, branches: &[NodeId], choose: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.alternatives.len();
        self.alternatives.extend(branches);
        let outcome = choose(self);
        self.alternatives.truncate(outer);
        outcome
    }

    pub(super) fn condition(&mut self, condition: &Condition, sent: Written<'_>) -> Option<String> {
        if !self.spend_fuel(sent) {
            return None;
        }
        let branch = Checker::new(self.validator).consequence(condition, sent.value)?;
        self.choosing(&[condition.test], |this| this.visit(branch, sent))
    }

    pub(super) fn union(&mut self, union: &Union, sent: Written<'_>) -> Option<String> {
        let repaired = self.drop_nulls_of_other_branches(union, sent);
        self.then(sent, repaired, |this, sent| {
            if let Some(branch) = this.tagged_branch(union, sent) {
                return this.visit(branch, sent);
            }
            // The null branch of an `Option` does not count as an alternative, so the inner type is
            // repaired as if there were no union.
            let is_possible = |id: &&NodeId| {
                let admits = this.validator.node(**id).admits;
                match sent.value.shape() {
                    Shape::Null => true,
                    Shape::Object(_) => admits.meets(Types::OBJECT | Types::ARRAY),
                    _ => admits != Types::NULL,
                }
            };
            let branches: Vec<_> = union.branches.iter().filter(is_possible).copied().collect();
            match branches[..] {
                [only] => this.visit(only, sent),
                _ => this.choosing(&union.branches, |this| this.choose(&branches, sent)),
            }
        })
    }

    fn tagged_branch(&self, union: &Union, object: Written<'_>) -> Option<NodeId> {
        let tag = union.tag.as_ref()?;
        let sent = object.value.field(&tag.key)?.text()?;
        match union.branch_named(sent) {
            None if self.is_on => union.branch_named(ignoring_case(sent, &tag.values)?),
            branch => branch,
        }
    }

    /// A union at the root is shown as one object, in which a property that only some branches
    /// have is optional. A strict dialect sends `null` for those of the other branches.
    fn drop_nulls_of_other_branches(&mut self, union: &Union, sent: Written<'_>) -> Option<String> {
        let is_null = |value: Cursor<'_>| matches!(value.shape(), Shape::Null);
        if !self.path.0.is_empty()
            || !sent.value.entries().any(|(_, child)| is_null(child))
            || !self.spend_fuel(sent)
            || union.branches.iter().any(|id| self.fits(*id, sent))
        {
            return None;
        }
        let validator = self.validator;
        self.rewrite(sent, |this, _, key, child| {
            let property = |id: &NodeId| validator.resolve(*id).object.as_ref()?.property(key);
            let owners = || union.branches.iter().filter_map(property);
            let is_absent = is_null(child.value)
                && (1..union.branches.len()).contains(&owners().count())
                && !owners().any(|property| this.fits(property.node, child));
            if !is_absent {
                return Edit::Keep;
            }
            this.note_at(key, RepairKind::Absent);
            Edit::Remove
        })
    }

    /// Repairs a value for a union that has no tag to go by.
    fn choose(&mut self, branches: &[NodeId], sent: Written<'_>) -> Option<String> {
        if !self.spend_fuel(sent) {
            return None;
        }
        if let Some(branch) = branches.iter().find(|id| self.fits(**id, sent)) {
            // Only a blank that did not decode can be wrong in a value that fits.
            self.blanks.as_ref()?;
            return self.visit(*branch, sent);
        }
        // It is valid, but for an integer that was written as a float.
        let passes = |id: &&NodeId| Checker::new(self.validator).passes(**id, sent.value);
        if let Some(branch) = branches.iter().find(passes) {
            return self.visit(*branch, sent);
        }
        // Wrapping comes second, since "7" is the number 7 before it is a list of one.
        let may_wrap = std::mem::replace(&mut self.may_wrap, false);
        let mut meanings = self.meanings(branches, sent);
        self.may_wrap = may_wrap;
        if may_wrap && matches!(meanings, Meanings::None) {
            meanings = self.meanings(branches, sent);
        }
        match meanings {
            Meanings::One(text) => return Some(text),
            Meanings::Several => return None,
            Meanings::None => {}
        }
        // The call will be refused. Repairing it for the branch that is to be explained keeps its
        // harmless mistakes out of the message.
        let nearest = self.validator.nearest_branch(branches, sent.value)?;
        if matches!(sent.value.shape(), Shape::Array(_) | Shape::Object(_)) && self.spend_fuel(sent)
        {
            return self.visit(nearest, sent);
        }
        None
    }

    /// What `sent` becomes under the branches that it can be made to fit. Repairs are noted only if
    /// that is one value.
    fn meanings(&mut self, branches: &[NodeId], sent: Written<'_>) -> Meanings {
        let repairs_before = self.repairs.len();
        let mut first: Option<String> = None;
        for branch in branches {
            let repairs_so_far = self.repairs.len();
            let repaired = if self.spend_fuel(sent) {
                self.visit(*branch, sent)
            } else {
                None
            };
            let fits = |text: &String| {
                self.scan(text)
                    .is_some_and(|it| self.fits(*branch, it.written()))
            };
            match (repaired.filter(fits), &first) {
                (Some(text), None) => first = Some(text),
                (Some(text), Some(first)) if !self.is_same_value(&text, first) => {
                    self.repairs.truncate(repairs_before);
                    return Meanings::Several;
                }
                _ => self.repairs.truncate(repairs_so_far),
            }
        }
        match first {
            None => Meanings::None,
            Some(text) if self.fuel > 0 => Meanings::One(text),
            // If the fuel ran out, a branch that was not fully tried might have given a different
            // value.
            Some(_) => {
                self.repairs.truncate(repairs_before);
                Meanings::Several
            }
        }
    }

    fn is_same_value(&self, a: &str, b: &str) -> bool {
        a == b
            || self
                .scan(a)
                .zip(self.scan(b))
                .is_some_and(|(a, b)| equal(a.root(), b.root()))
    }
}

enum Meanings {
    None,
    One(String),
    Several,
}
