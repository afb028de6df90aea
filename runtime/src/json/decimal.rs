//! A number that is written as text, read without rounding.

use std::cmp::Ordering;

use super::Number;

pub(crate) struct Decimal {
    /// The nearest float, which settles all but the closest comparisons.
    rounded: f64,
    magnitude: Magnitude,
}

/// `0.DIGITS * 10^exponent`, with no zero at either end of the digits. Zero has the least exponent.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Magnitude {
    exponent: i64,
    digits: String,
}

impl Decimal {
    /// Takes what Rust's number types take, `inf` and `NaN` too, and `_` between digits.
    pub(crate) fn read(text: &str) -> Option<Self> {
        let text = text.trim().replace('_', "");
        let rounded = text.parse().ok()?;
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let mantissa = mantissa.trim_start_matches(['+', '-']);
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = [whole, fraction].concat();
        let significant = all.trim_start_matches('0');
        // An exponent too long for an integer saturates.
        let exponent = exponent.parse::<f64>().ok()? as i64;
        let exponent = match significant.len() {
            0 => i64::MIN,
            len => exponent.saturating_add(len as i64 - fraction.len() as i64),
        };
        let digits = significant.trim_end_matches('0').to_owned();
        Some(Self {
            rounded,
            magnitude: Magnitude { exponent, digits },
        })
    }

    /// `None` for a NaN. A float stands for the shortest decimal that gives it, as its author wrote it.
    pub(crate) fn compare(&self, other: Number) -> Option<Ordering> {
        let other = Self::read(&other.to_string())?;
        let order = self.rounded.partial_cmp(&other.rounded)?;
        let by_magnitude = self.magnitude.cmp(&other.magnitude);
        Some(order.then(if self.rounded.is_sign_negative() {
            by_magnitude.reverse()
        } else {
            by_magnitude
        }))
    }

    /// The same number, if a float has room for it.
    pub(crate) fn to_number(&self) -> Option<Number> {
        let number = Number::Float(self.rounded);
        (self.compare(number)? == Ordering::Equal).then_some(number)
    }
}

#[cfg(test)]
mod tests {
    use super::Ordering::{Equal, Greater, Less};
    use super::*;

    #[test]
    fn text_is_compared_to_its_last_digit() {
        let five_hundred = Number::Integer(500);
        let zero = Number::Integer(0);
        for (text, limit, order) in [
            ("9999", five_hundred, Some(Greater)),
            ("500.000", five_hundred, Some(Equal)),
            ("5e2", five_hundred, Some(Equal)),
            ("0_500", five_hundred, Some(Equal)),
            ("500.00000000000000000000001", five_hundred, Some(Greater)),
            ("499.99999999999999999999999", five_hundred, Some(Less)),
            (
                "-500.0000000000000000000001",
                Number::Integer(-500),
                Some(Less),
            ),
            ("0.1", Number::Float(0.1), Some(Equal)),
            ("0.10000000000000000001", Number::Float(0.1), Some(Greater)),
            ("-0.00", zero, Some(Equal)),
            ("1e-999", zero, Some(Greater)),
            ("-1e-99999999999999999999", zero, Some(Less)),
            ("1e99999999999999999999", five_hundred, Some(Greater)),
            ("inf", five_hundred, Some(Greater)),
            ("NaN", five_hundred, None),
        ] {
            assert_eq!(Decimal::read(text).unwrap().compare(limit), order, "{text}");
        }
        assert!(Decimal::read("ten").is_none());
    }
}
