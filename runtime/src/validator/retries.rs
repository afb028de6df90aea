//! serde decodes an untagged enum by trying each variant in turn, and nothing can interrupt it.
//! Where variants share a recursive field, that takes time exponential in the nesting, so the
//! work is estimated beforehand.

use super::Validator;
use super::node::{NodeId, Types};
use crate::json::{Address, Json};

/// Decoding each value this many times over still counts as linear.
const FREE_TRIES: usize = 64;

impl Validator {
    /// At most how many steps beyond the linear ones decoding `value` takes.
    #[inline]
    pub(crate) fn retries<'a>(&self, value: impl Json<'a>) -> usize {
        if self.has_retried_unions {
            self.count_retries(value)
        } else {
            0
        }
    }

    #[inline(never)]
    fn count_retries<'a>(&self, value: impl Json<'a>) -> usize {
        let steps = Estimate {
            validator: self,
            known: foldhash::HashMap::default(),
        }
        .steps(Self::ROOT, value);
        steps.saturating_sub(size(value).saturating_mul(FREE_TRIES))
    }

    /// Whether some untagged enum has several variants that can hold further values.
    pub(super) fn find_retried_unions(&self) -> bool {
        let is_container =
            |id: &&NodeId| self.node(**id).admits.meets(Types::ARRAY | Types::OBJECT);
        let logic = self.nodes.iter().filter_map(|node| node.logic.as_ref());
        logic
            .flat_map(|logic| &logic.unions)
            .any(|union| union.is_retried && union.branches.iter().filter(is_container).count() > 1)
    }
}

fn size<'a>(value: impl Json<'a>) -> usize {
    1 + value
        .items()
        .chain(value.entries().map(|(_, child)| child))
        .map(size)
        .sum::<usize>()
}

struct Estimate<'v> {
    validator: &'v Validator,
    known: foldhash::HashMap<(NodeId, Address), usize>,
}

impl Estimate<'_> {
    /// Assumes the worst: that every variant is tried, and fails only at its end.
    fn steps<'a>(&mut self, id: NodeId, value: impl Json<'a>) -> usize {
        let node = self.validator.node(id);
        if !node
            .admits
            .meets(Types::of(value.shape()) & (Types::ARRAY | Types::OBJECT))
        {
            return 1;
        }
        if let Some(steps) = self.known.get(&(id, value.address())) {
            return *steps;
        }
        let items = value
            .items()
            .enumerate()
            .filter_map(|(index, item)| Some((node.array.as_ref()?.item(index)?, item)));
        let fields = value
            .entries()
            .filter_map(|(key, child)| Some((node.object.as_ref()?.nodes_for(key).next()?, child)));
        let parts = node
            .logic
            .iter()
            .flat_map(|logic| &logic.all)
            .map(|part| (*part, value));
        let mut steps = items
            .chain(fields)
            .chain(parts)
            .map(|(id, value)| self.steps(id, value))
            .fold(1, usize::saturating_add);
        for union in node.logic.iter().flat_map(|logic| &logic.unions) {
            let combine = if union.is_retried {
                usize::saturating_add
            } else {
                usize::max
            };
            steps = steps.saturating_add(
                union
                    .branches
                    .iter()
                    .map(|branch| self.steps(*branch, value))
                    .fold(0, combine),
            );
        }
        if node.logic.is_some() {
            self.known.insert((id, value.address()), steps);
        }
        steps
    }
}
