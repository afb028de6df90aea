//! The first byte of an input picks the dialect, the second gives the size of the pieces, and the
//! rest is a response's body.

#![no_main]

mod pieces;

use libfuzzer_sys::fuzz_target;
use toolwright::Provider;

fuzz_target!(|input: &[u8]| {
    if let [dialect, size, body @ ..] = input {
        let provider = Provider::ALL[usize::from(*dialect) % Provider::ALL.len()];
        pieces::check(provider, body, *size);
    }
});
