//! JSON numbers, compared by their mathematical value.

use std::cmp::Ordering;
use std::fmt;

/// From here on a float no longer tells neighbouring integers apart.
const EXACT_FLOATS_END: f64 = 9_007_199_254_740_992.0;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub(crate) fn is_whole(self) -> bool {
        match self {
            Self::Integer(_) => true,
            Self::Float(float) => float.fract() == 0.0,
        }
    }

    /// The integer that was written, unless reading it as a float may have rounded it.
    pub(crate) fn exact_integer(self) -> Option<i128> {
        match self {
            Self::Integer(integer) => Some(integer),
            Self::Float(float) => {
                (self.is_whole() && float.abs() < EXACT_FLOATS_END).then_some(float as i128)
            }
        }
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    #[inline]
    pub(crate) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.cmp(&b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(&b).unwrap_or(Ordering::Equal),
            (Self::Integer(a), Self::Float(b)) => compare_mixed(a, b),
            (Self::Float(a), Self::Integer(b)) => compare_mixed(b, a).reverse(),
        }
    }

    /// Decided in decimal, where `0.3` is a multiple of `0.1` as its author meant.
    pub(crate) fn is_multiple_of(self, step: Self) -> bool {
        let ((digits, exponent), (step, step_exponent)) = (self.decimal(), step.decimal());
        if digits == 0 || step == 0 {
            return digits == 0;
        }
        match u32::try_from(step_exponent - exponent) {
            Ok(shift) => (10u128.checked_pow(shift))
                .and_then(|scale| scale.checked_mul(step))
                .is_some_and(|step| digits % step == 0),
            Err(_) => {
                let remainder = digits % step;
                (step_exponent..exponent).fold(remainder, |left, _| left * 10 % step) == 0
            }
        }
    }

    /// The magnitude as `digits * 10^exponent`.
    fn decimal(self) -> (u128, i32) {
        let float = match self {
            Self::Integer(integer) => return (integer.unsigned_abs(), 0),
            Self::Float(float) => format!("{:e}", float.abs()),
        };
        let (mantissa, exponent) = float.split_once('e').unwrap_or((&float, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = format!("{whole}{fraction}").parse().unwrap_or(0);
        (
            digits,
            exponent.parse().unwrap_or(0) - fraction.len() as i32,
        )
    }
}

/// Exact, where converting the integer to a float would round it.
fn compare_mixed(integer: i128, float: f64) -> Ordering {
    let floor = float.floor();
    let beyond_floor = if float > floor {
        Ordering::Less
    } else {
        Ordering::Equal
    };
    integer.cmp(&(floor as i128)).then(beyond_floor)
}

impl From<&serde_json::Number> for Number {
    fn from(number: &serde_json::Number) -> Self {
        let integer = number
            .as_u64()
            .map(i128::from)
            .or(number.as_i64().map(i128::from));
        // `as_f64` fails only under serde_json's `arbitrary_precision`, past the largest float.
        integer.map_or_else(
            || Self::Float(number.as_f64().unwrap_or(f64::MAX)),
            Self::Integer,
        )
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => integer.fmt(f),
            Self::Float(float) => serde_json::Value::from(*float).fmt(f),
        }
    }
}
