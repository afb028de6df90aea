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
                && sorted_entries(a)
                    .into_iter()
                    .zip(sorted_entries(b))
                    .all(|((a_key, a), (b_key, b))| a_key == b_key && equal(a, b))
        }
        _ => false,
    }
}

/// `a == b` for texts of 1 to 16 bytes, and false for any others. A call to `memcmp` would cost
/// more than comparing a typical key.
#[inline(always)]
pub(crate) fn same_short_text(a: &str, b: &str) -> bool {
    fn ends_match<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        a.first_chunk::<N>() == b.first_chunk() && a.last_chunk::<N>() == b.last_chunk()
    }
    let (a, b) = (a.as_bytes(), b.as_bytes());
    a.len() == b.len()
        && match a.len() {
            4..=8 => ends_match::<4>(a, b),
            1..=3 => ends_match::<1>(a, b) && a[a.len() / 2] == b[a.len() / 2],
            9..=16 => ends_match::<8>(a, b),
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
        Shape::Array(_) => value.items().fold(1, |so_far, item| {
            state.hash_one((so_far, hash(item, state)))
        }),
        Shape::Object(_) => value
            .entries()
            .map(|(key, value)| state.hash_one((key, hash(value, state))))
            .fold(2, u64::wrapping_add),
    }
}

#[cfg(test)]
mod tests {
    use super::same_short_text;

    #[test]
    fn short_texts_differ_if_any_one_byte_does() {
        for len in 1..=20 {
            let text = "a".repeat(len);
            assert_eq!(same_short_text(&text, &text), len <= 16);
            assert!(!same_short_text(&text, &text[1..]));
            for at in 0..len {
                assert!(
                    !same_short_text(&text, &[&text[..at], "b", &text[at + 1..]].concat()),
                    "{at} of {len}"
                );
            }
        }
    }
}
