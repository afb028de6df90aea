//! The scalars that certainly pass a node, as ranges that take two comparisons to test. Whatever
//! falls outside them gets the full check, so they may be too narrow but never too wide.

use super::node::{Node, Relation, Size, StringRules, Types};
use crate::json::{Number, Shape};

/// Each range includes both its ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct FastAccept {
    integers: (i64, i64),
    floats: (f64, f64),
    string_bytes: (usize, usize),
    booleans: bool,
}

impl FastAccept {
    pub(crate) const NOTHING: Self = Self {
        integers: (1, 0),
        floats: (1.0, 0.0),
        string_bytes: (1, 0),
        booleans: false,
    };

    pub(super) fn of(node: &Node) -> Self {
        let mut accepted = Self::NOTHING;
        if node.allowed.is_some() || node.logic.is_some() || node.bounds_text() {
            return accepted;
        }
        accepted.booleans = node.types.meets(Types::BOOLEAN);
        if let Some((min, max)) = number_range(node) {
            if node.types.meets(Types::INTEGER) {
                // Up to here every integer is a float, so the two compare alike.
                const EXACT: f64 = (1_u64 << 53) as f64;
                accepted.integers = (min.ceil().max(-EXACT) as i64, max.floor().min(EXACT) as i64);
            }
            if node.types.meets(Types::FRACTION) {
                accepted.floats = (min, max);
            }
        }
        let rules = node.string.as_deref();
        if node.types.meets(Types::STRING) && rules.is_none_or(StringRules::allows_any_text) {
            // A character has one to four bytes.
            let Size { min, max } = rules.map_or(Size::ANY, |rules| rules.chars);
            accepted.string_bytes = (min.saturating_mul(4).saturating_sub(3), max);
        }
        accepted
    }

    #[inline(always)]
    pub(super) fn contains(&self, shape: Shape<'_>) -> bool {
        fn within<T: PartialOrd>(value: T, (min, max): (T, T)) -> bool {
            min <= value && value <= max
        }
        match shape {
            Shape::String(text) => within(text.len(), self.string_bytes),
            Shape::Number(Number::Integer(integer)) => {
                i64::try_from(integer).is_ok_and(|integer| within(integer, self.integers))
            }
            Shape::Number(Number::Float(float)) => within(float, self.floats),
            Shape::Bool(_) => self.booleans,
            _ => false,
        }
    }
}

/// `None` if the bounds are not a range.
fn number_range(node: &Node) -> Option<(f64, f64)> {
    let mut min = f64::MIN;
    let mut max = f64::MAX;
    for bound in &node.bounds {
        // A large integer is rounded here, and then one step inwards is on the safe side.
        let limit = bound.limit.to_f64();
        let includes_limit = bound.allows(Number::Float(limit));
        match bound.relation {
            Relation::AtLeast | Relation::Above => {
                min = min.max(if includes_limit {
                    limit
                } else {
                    limit.next_up()
                })
            }
            Relation::AtMost | Relation::Below => {
                max = max.min(if includes_limit {
                    limit
                } else {
                    limit.next_down()
                })
            }
            Relation::MultipleOf => return None,
        }
    }
    Some((min, max))
}
