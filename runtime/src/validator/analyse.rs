//! What can be worked out about compiled nodes ahead of any call.

use super::Validator;
use super::fast_accept::FastAccept;
use super::node::{Node, NodeId, Types};
use crate::json::Json;

impl Validator {
    pub(super) fn analyse(&mut self) {
        let mut is_settled = vec![false; self.nodes.len()];
        for id in 0..self.nodes.len() {
            self.settle(id, &mut is_settled);
        }
        self.has_retried_unions = self.find_retried_unions();
        self.has_secrets = self.nodes.iter().any(|node| node.is_secret);
    }

    /// Fills in what depends on a node's operands. Normalising has bounded their depth.
    fn settle(&mut self, id: NodeId, is_settled: &mut [bool]) {
        if std::mem::replace(&mut is_settled[id], true) {
            return;
        }
        if let Some(mut logic) = self.nodes[id].logic.take() {
            for operand in logic.operands() {
                self.settle(operand, is_settled);
            }
            // A tag says nothing of a value that is no object.
            for union in &mut logic.unions {
                let is_object = |branch: &NodeId| self.node(*branch).admits == Types::OBJECT;
                if !union.branches.iter().all(is_object) {
                    union.tag = None;
                }
            }
            self.nodes[id].logic = Some(logic);
        }
        self.nodes[id].admits = self.admitted_types(&self.nodes[id]);
        self.nodes[id].fast_accept = FastAccept::of(&self.nodes[id]);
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
}
