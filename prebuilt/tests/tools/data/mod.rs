mod calculators;
mod csv;
mod extract;
mod html;
mod json;
mod oracles;
mod stats;
mod time;

use proptest::prelude::*;

/// Up to `count` of `pieces` in a row: noise that gets further into a parser than random characters.
fn random_concatenation(
    pieces: &'static [&'static str],
    count: usize,
) -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(pieces), 1..count).prop_map(|pieces| pieces.concat())
}
