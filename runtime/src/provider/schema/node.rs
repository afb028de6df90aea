//! A schema as a typed tree, in which each node has one shape.

use std::collections::{BTreeMap, BTreeSet};

use super::walk::Object;

/// Deepest that resolving references and unions may nest.
pub(super) const MAX_DEPTH: usize = 64;

pub(super) struct Tree {
    pub root: Node,
    pub definitions: BTreeMap<String, Node>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Node {
    pub shape: Shape,
    /// Annotations, and the constraints that the shape does not express.
    pub keywords: Object,
}

#[derive(Clone, PartialEq)]
pub(super) enum Shape {
    Any,
    Never,
    Null,
    /// A boolean, integer, number or string, by its JSON Schema name.
    Scalar(&'static str),
    Array {
        prefix: Vec<Node>,
        items: Box<Node>,
    },
    Object {
        properties: Vec<Property>,
        others: Others,
    },
    Union(Vec<Node>),
    Reference(String),
}

#[derive(Clone, PartialEq)]
pub(super) struct Property {
    pub name: String,
    pub required: bool,
    pub node: Node,
}

/// What an object says about the keys that it does not list.
#[derive(Clone, PartialEq)]
pub(super) enum Others {
    Refused,
    Unstated,
    Allowed(Box<Node>),
}

impl From<Shape> for Node {
    fn from(shape: Shape) -> Self {
        Self {
            shape,
            keywords: Object::new(),
        }
    }
}

impl Node {
    /// The union of `branches`, without repeats, impossible branches or needless nesting.
    pub(super) fn union(branches: impl IntoIterator<Item = Node>) -> Self {
        let mut distinct = Vec::new();
        for branch in branches {
            let parts = match branch.shape {
                Shape::Never => continue,
                Shape::Union(inner) if branch.keywords.is_empty() => inner,
                _ => vec![branch],
            };
            for part in parts {
                if !distinct.contains(&part) {
                    distinct.push(part);
                }
            }
        }
        match distinct.len() {
            0 => Shape::Never.into(),
            1 => distinct.remove(0),
            _ => Shape::Union(distinct).into(),
        }
    }

    /// Adds the keywords of the place where this node is used. Both descriptions are kept.
    pub(super) fn used_with(mut self, outer: &Object) -> Self {
        for (keyword, value) in outer {
            let inner = self.keywords.get(keyword).and_then(|inner| inner.as_str());
            let joined = match (keyword.as_str(), value.as_str(), inner) {
                ("description", Some(outer), Some(inner)) if outer != inner => {
                    format!("{outer}\n{inner}").into()
                }
                _ => value.clone(),
            };
            self.keywords.insert(keyword.clone(), joined);
        }
        self
    }

    fn children(&self) -> Vec<&Node> {
        match &self.shape {
            Shape::Array { prefix, items } => prefix.iter().chain([&**items]).collect(),
            Shape::Object { properties, others } => {
                let mut nodes: Vec<_> = properties.iter().map(|property| &property.node).collect();
                if let Others::Allowed(node) = others {
                    nodes.push(node);
                }
                nodes
            }
            Shape::Union(branches) => branches.iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl Tree {
    /// Whether following references from `node` can lead to the definition `name`.
    pub(super) fn reaches(&self, node: &Node, name: &str) -> bool {
        let refers = |node: &Node| matches!(&node.shape, Shape::Reference(to) if to == name);
        self.search(node, Node::children, refers)
    }

    pub(super) fn admits_null(&self, node: &Node) -> bool {
        fn branches(node: &Node) -> Vec<&Node> {
            match &node.shape {
                Shape::Union(branches) => branches.iter().collect(),
                _ => Vec::new(),
            }
        }
        self.search(node, branches, |node| {
            matches!(node.shape, Shape::Null | Shape::Any)
        })
    }

    fn search(
        &self,
        start: &Node,
        next: fn(&Node) -> Vec<&Node>,
        wanted: impl Fn(&Node) -> bool,
    ) -> bool {
        let (mut pending, mut seen) = (vec![start], BTreeSet::new());
        while let Some(node) = pending.pop() {
            if wanted(node) {
                return true;
            }
            match &node.shape {
                Shape::Reference(name) if seen.insert(name) => {
                    pending.extend(self.definitions.get(name));
                }
                _ => pending.extend(next(node)),
            }
        }
        false
    }
}
