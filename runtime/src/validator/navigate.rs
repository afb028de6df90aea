//! Finding the schemas that apply at a place in the arguments.

use super::Validator;
use super::check::{Checker, Child};
use super::format::Format;
use super::node::{Logic, NodeId, ObjectRules};
use crate::json::{Address, Cursor, Json, Shape, Step};

/// An object in the arguments, with the steps that lead to it and every set of rules for it.
pub(crate) struct Visited<'v, 'a> {
    pub(crate) trail: &'v [Child<'a>],
    pub(crate) object: Cursor<'a>,
    pub(crate) rules: Vec<&'v ObjectRules>,
}

impl Validator {
    /// `roots` and all that `follow` leads to from them, each once.
    pub(crate) fn reachable(
        &self,
        roots: &[NodeId],
        mut follow: impl FnMut(&Logic) -> Vec<NodeId>,
    ) -> Vec<NodeId> {
        let mut found = Vec::new();
        let mut pending = roots.to_vec();
        let mut seen = foldhash::HashSet::default();
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                pending.extend(
                    self.node(id)
                        .logic
                        .as_deref()
                        .map_or(Vec::new(), &mut follow),
                );
            }
        }
        found
    }

    /// The schemas that `parents` have for one of their children.
    fn below(&self, parents: &[NodeId], child: Child<'_>) -> Vec<NodeId> {
        let mut nodes = Vec::new();
        for node in parents.iter().map(|id| self.node(*id)) {
            match (child, &node.array, &node.object) {
                (Child::Index(index), Some(rules), _) => nodes.extend(rules.item(index)),
                (Child::Key(key), _, Some(rules)) => nodes.extend(rules.nodes_for(key)),
                _ => {}
            }
        }
        nodes
    }

    /// The schemas that `step` can lead to from `roots`, by any branch.
    pub(crate) fn possible_below(&self, roots: &[NodeId], step: &Step) -> Vec<NodeId> {
        let child = match step {
            Step::Index(index) => Child::Index(*index),
            Step::Key(key) => Child::Key(key),
            Step::AnyIndex | Step::AnyKey => return Vec::new(),
        };
        let parents = self.reachable(roots, |logic| logic.operands().collect());
        self.below(&parents, child)
    }

    pub(super) fn first_example(&self, nodes: &[NodeId]) -> Option<&str> {
        let mut nodes = nodes.iter().map(|id| self.node(*id));
        nodes.find_map(|node| node.example.as_deref())
    }

    /// A string of the form that is asked for at `address` in `arguments`, if one is known.
    pub(crate) fn example_at(&self, arguments: Cursor<'_>, address: Address) -> Option<&str> {
        self.first_example(&self.nodes_at(arguments, address)?)
    }

    /// Whether `text`, which is at `address`, breaks a `format` that is only a hint there.
    pub(crate) fn breaks_format(
        &self,
        arguments: Cursor<'_>,
        address: Address,
        text: &str,
    ) -> bool {
        let nodes = self.nodes_at(arguments, address).unwrap_or_default();
        let format = |id: &NodeId| Format::named(self.node(*id).format.as_deref()?);
        nodes
            .iter()
            .filter_map(format)
            .any(|format| !format.allows(text))
    }

    fn nodes_at(&self, arguments: Cursor<'_>, address: Address) -> Option<Vec<NodeId>> {
        let mut checker = Checker::new(self);
        let mut roots = vec![Self::ROOT];
        let mut here = arguments;
        loop {
            let nodes = checker.applicable(&roots, here);
            if here.address() == address {
                return Some(nodes);
            }
            let (child, value) = children_of(here).find(|(_, value)| value.holds(address))?;
            (roots, here) = (self.below(&nodes, child), value);
        }
    }

    /// Visits the objects among the first `max_containers` arrays and objects of `arguments`.
    pub(crate) fn for_each_object<'a>(
        &self,
        arguments: Cursor<'a>,
        max_containers: usize,
        mut visit: impl FnMut(Visited<'_, 'a>),
    ) {
        let mut checker = Checker::new(self);
        let mut trail = Vec::new();
        // For each container that is open: its schemas, and the children that are still to come.
        let mut open = Vec::new();
        let mut next = Some((vec![Self::ROOT], arguments));
        for _ in 0..max_containers {
            let Some((roots, value)) = next.take() else {
                break;
            };
            let nodes = checker.applicable(&roots, value);
            if let Shape::Object(_) = value.shape() {
                let rules = nodes
                    .iter()
                    .filter_map(|id| self.node(*id).object.as_deref());
                visit(Visited {
                    trail: &trail,
                    object: value,
                    rules: rules.collect(),
                });
            }
            open.push((nodes, containers_in(value)));
            while let (None, Some((nodes, children))) = (&next, open.last_mut()) {
                if let Some((child, value)) = children.next() {
                    trail.push(child);
                    next = Some((self.below(nodes, child), value));
                } else {
                    open.pop();
                    trail.pop();
                }
            }
        }
    }
}

fn children_of(value: Cursor<'_>) -> impl Iterator<Item = (Child<'_>, Cursor<'_>)> {
    let items = (0..).map(Child::Index).zip(value.items());
    let entries = value.entries().map(|(key, value)| (Child::Key(key), value));
    items.chain(entries)
}

fn containers_in(value: Cursor<'_>) -> impl Iterator<Item = (Child<'_>, Cursor<'_>)> {
    children_of(value)
        .filter(|(_, child)| matches!(child.shape(), Shape::Array(_) | Shape::Object(_)))
}
