//! The two calculators, which share a parser, and `stats`.

pub(super) mod exact;
pub(super) mod formula;
pub(super) mod stats;
mod syntax;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// A finite number that is written without a fraction when it is whole.
#[derive(Clone, Copy, JsonSchema)]
#[schemars(inline, description = "")]
struct Number(f64);

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // From 10^16 on, a float is written with an exponent and no fraction anyway.
        if self.0.fract() == 0.0 && self.0.abs() < 1e16 {
            return serializer.serialize_i64(self.0 as i64);
        }
        serializer.serialize_f64(self.0)
    }
}
