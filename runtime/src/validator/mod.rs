//! A normalised schema, compiled once into the form that checks arguments, guides their repair and
//! explains their faults. A general validator could not do the last two, and would double the
//! number of dependencies.

mod analyse;
mod check;
mod compile;
mod explain;
mod fast_accept;
pub(crate) mod format;
mod logic;
mod navigate;
mod nearest;
pub(crate) mod node;
mod retries;
mod signature;
#[cfg(test)]
pub(crate) mod tests;

pub(crate) use check::{Checker, Child};
pub(crate) use compile::Origin;
pub(crate) use explain::{Explanation, Finding, example_note, type_phrase};
pub(crate) use logic::MAX_LOGIC_DEPTH;

use node::{Node, NodeId, Types};

use crate::json::Json;

#[derive(Debug, Default)]
pub(crate) struct Validator {
    nodes: Vec<Node>,
    has_retried_unions: bool,
    pub(crate) has_secrets: bool,
}

impl Validator {
    pub(crate) const ROOT: NodeId = 0;

    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id]
    }

    /// The node that `id` stands for, if it is no more than a reference.
    pub(crate) fn resolve(&self, mut id: NodeId) -> &Node {
        loop {
            let node = self.node(id);
            let has_rules = node.object.is_some() || node.array.is_some() || node.allowed.is_some();
            match node.logic.as_deref() {
                Some(logic) if logic.all.len() == 1 && logic.unions.is_empty() && !has_rules => {
                    id = logic.all[0];
                }
                _ => return node,
            }
        }
    }

    /// Arguments are an object, even where the root is a reference or a union.
    pub(crate) fn require_object(&mut self) {
        let root = &mut self.nodes[Self::ROOT];
        root.types = Types::OBJECT;
        root.admits = root.admits & Types::OBJECT;
        root.fast_accept = fast_accept::FastAccept::NOTHING;
    }

    /// The root, or its branches if it is no more than a union.
    pub(crate) fn root_forms(&self) -> Vec<&Node> {
        let root = self.resolve(Self::ROOT);
        let has_own = root
            .object
            .as_ref()
            .is_some_and(|rules| !rules.properties.is_empty());
        match root.logic.as_ref().and_then(|logic| logic.unions.first()) {
            Some(union) if !has_own => union.branches.iter().map(|id| self.resolve(*id)).collect(),
            _ => vec![root],
        }
    }

    pub(crate) fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The standard's verdict.
    pub(crate) fn is_valid<'a>(&self, value: impl Json<'a>) -> bool {
        let mut checker = Checker::new(self);
        checker.passes(Self::ROOT, value) && !checker.gave_up()
    }

    /// Whether `value` is valid and can be decoded as it is. See [`Checker::fits`].
    #[inline]
    pub(crate) fn fits<'a>(&self, value: impl Json<'a>) -> bool {
        Checker::new(self).fits(Self::ROOT, value)
    }
}
