//! What can be worked out about compiled nodes ahead of any call.

use serde_json::Value;

use super::Validator;
use super::fast_accept::FastAccept;
use super::node::{Node, NodeId, Tag, Types};
use crate::json::Json;

/// The most references and unions that may apply to one value, one inside the next. This
/// bounds the stack of every walk over them.
const MAX_CHAIN: usize = 32;

type Refusal = (NodeId, String);

impl Validator {
    pub(super) fn analyse(&mut self) -> Result<(), Refusal> {
        let mut heights = vec![None; self.nodes.len()];
        for id in 0..self.nodes.len() {
            self.settle_types(id, 0, &mut heights)?;
        }
        for id in 0..self.nodes.len() {
            let unions = self.nodes[id].logic.iter().flat_map(|logic| &logic.unions);
            let tags: Vec<_> = unions
                .map(|union| self.common_tag(&union.branches))
                .collect();
            let unions = self.nodes[id]
                .logic
                .iter_mut()
                .flat_map(|logic| &mut logic.unions);
            unions.zip(tags).for_each(|(union, tag)| union.tag = tag);
        }
        self.has_retried_unions = self.find_retried_unions();
        Ok(())
    }

    /// Fills in `admits` and `fast_accept`, and gives the longest chain that starts here.
    fn settle_types(
        &mut self,
        id: NodeId,
        depth: usize,
        heights: &mut [Option<usize>],
    ) -> Result<usize, Refusal> {
        if let Some(height) = heights[id] {
            return Ok(height);
        }
        let too_long = || {
            let reason = format!(
                "references and unions loop, or nest more than {MAX_CHAIN} deep, \
                 without reaching into the value"
            );
            Err((id, reason))
        };
        if depth > MAX_CHAIN {
            return too_long();
        }
        let operands: Vec<_> = self.nodes[id]
            .logic
            .iter()
            .flat_map(|l| l.operands())
            .collect();
        let mut height = 0;
        for operand in operands {
            height = height.max(1 + self.settle_types(operand, depth + 1, heights)?);
        }
        if height > MAX_CHAIN {
            return too_long();
        }
        self.nodes[id].admits = self.admitted_types(&self.nodes[id]);
        self.nodes[id].fast_accept = FastAccept::of(&self.nodes[id]);
        heights[id] = Some(height);
        Ok(height)
    }

    fn admitted_types(&self, node: &Node) -> Types {
        let either = |types: &mut dyn Iterator<Item = Types>| types.fold(Types::NONE, |a, b| a | b);
        let mut admits = node.types;
        if let Some(allowed) = &node.allowed {
            admits = admits & either(&mut allowed.iter().map(|value| Types::of(value.shape())));
        }
        if let Some(logic) = &node.logic {
            for part in &logic.all {
                admits = admits & self.node(*part).admits;
            }
            for union in &logic.unions {
                admits =
                    admits & either(&mut union.branches.iter().map(|id| self.node(*id).admits));
            }
        }
        admits
    }

    fn common_tag(&self, branches: &[NodeId]) -> Option<Tag> {
        let first = self.resolve(*branches.first()?).object.as_ref()?;
        first.properties.iter().find_map(|property| {
            let values = branches
                .iter()
                .map(|branch| self.tag_value(*branch, &property.name));
            let values: Vec<&Value> = values.collect::<Option<_>>()?;
            let distinct: foldhash::HashSet<_> =
                values.iter().map(|value| value.as_str()).collect();
            (distinct.len() == values.len()).then(|| Tag {
                key: property.name.clone(),
                values: values.into_iter().cloned().collect(),
            })
        })
    }

    /// The one string that whatever fits `branch` has under `key`.
    fn tag_value(&self, branch: NodeId, key: &str) -> Option<&Value> {
        let property = self.resolve(branch).object.as_ref()?.property(key)?;
        let is_tag = property.required && self.node(branch).admits == Types::OBJECT;
        match self.resolve(property.node).allowed.as_deref()? {
            [only @ Value::String(_)] if is_tag => Some(only),
            _ => None,
        }
    }
}
