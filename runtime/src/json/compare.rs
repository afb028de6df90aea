//! Equality as JSON Schema defines it: `1` equals `1.0`, and key order does not count.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::{Json, Shape};

pub(crate) fn equal<'a, 'b>(a: impl Json<'a>, b: impl Json<'b>) -> bool {
    match (a.shape(), b.shape()) {
        (Shape::Null, Shape::Null) => true,
        (Shape::Bool(a), Shape::Bool(b)) => a == b,
        (Shape::Number(a), Shape::Number(b)) => a.compare(b).is_eq(),
        (Shape::String(a), Shape::String(b)) => a == b,
        (Shape::Array(a_len), Shape::Array(b_len)) => {
            a_len == b_len && a.items().zip(b.items()).all(|(a, b)| equal(a, b))
        }
        (Shape::Object(a_len), Shape::Object(b_len)) => {
            a_len == b_len
                && (sorted_entries(a).into_iter().zip(sorted_entries(b)))
                    .all(|((a_key, a), (b_key, b))| a_key == b_key && equal(a, b))
        }
        _ => false,
    }
}

fn sorted_entries<'a, J: Json<'a>>(object: J) -> Vec<(&'a str, J)> {
    let mut entries: Vec<_> = object.entries().collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    entries
}

/// The positions of the first item that repeats an earlier one: the earlier, then the repeat.
pub(crate) fn first_repeat<'a, J: Json<'a>>(array: J) -> Option<(usize, usize)> {
    let state = RandomState::default();
    let mut seen = foldhash::HashMap::<u64, Vec<(usize, J)>>::default();
    for (position, item) in array.items().enumerate() {
        let alike = seen.entry(hash(item, &state)).or_default();
        if let Some((earlier, _)) = alike.iter().find(|(_, other)| equal(item, *other)) {
            return Some((*earlier, position));
        }
        alike.push((position, item));
    }
    None
}

fn hash<'a>(value: impl Json<'a>, state: &RandomState) -> u64 {
    match value.shape() {
        Shape::Null => 0,
        Shape::Bool(flag) => state.hash_one(flag),
        // Adding zero turns -0.0 into 0.0.
        Shape::Number(number) => state.hash_one((number.to_f64() + 0.0).to_bits()),
        Shape::String(text) => state.hash_one(text),
        Shape::Array(_) => (value.items()).fold(1, |so_far, item| {
            state.hash_one((so_far, hash(item, state)))
        }),
        Shape::Object(_) => (value.entries())
            .map(|(key, value)| state.hash_one((key, hash(value, state))))
            .fold(2, u64::wrapping_add),
    }
}
