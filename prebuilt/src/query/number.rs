//! Reads a number as people write it, or refuses it.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;

/// A whole number with a plus sign and this many digits is taken for a telephone number.
const PHONE_DIGITS: usize = 7;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
pub(super) enum DecimalSeparator {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
    Integer(i64),
    Real(f64),
}

impl Number {
    pub(super) fn to_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Real(real) => real,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Real(real) => write!(f, "{real:?}"),
        }
    }
}

/// `None` for anything that a number would not hold faithfully, such as `007` or 20 digits.
pub(super) fn parse(text: &str, separator: DecimalSeparator) -> Option<Number> {
    let (decimal, thousands) = match separator {
        DecimalSeparator::Point => ('.', ','),
        DecimalSeparator::Comma => (',', '.'),
    };
    let unsigned = text.strip_prefix(['-', '\u{2212}', '+']).unwrap_or(text);
    let is_negative = text.starts_with(['-', '\u{2212}']);
    let (whole, tail) =
        unsigned.split_at(unsigned.find([decimal, 'e', 'E']).unwrap_or(unsigned.len()));
    let is_grouped = !is_digits(whole);
    if (whole.len() > 1 && whole.starts_with('0'))
        || (is_grouped && !has_thousands(whole, thousands))
    {
        return None;
    }
    let ungrouped: String;
    let whole = if is_grouped {
        ungrouped = whole.chars().filter(char::is_ascii_digit).collect();
        &ungrouped
    } else {
        whole
    };
    if tail.is_empty() {
        if text.starts_with('+') && whole.len() >= PHONE_DIGITS {
            return None;
        }
        let magnitude: i128 = whole.parse().ok()?;
        let integer = if is_negative { -magnitude } else { magnitude };
        return integer.try_into().ok().map(Number::Integer);
    }
    // `1.` is how a list or a rank is numbered.
    if tail.ends_with(decimal) {
        return None;
    }
    let magnitude: f64 = if is_grouped || separator == DecimalSeparator::Comma {
        format!("{whole}{}", tail.replace(decimal, "."))
            .parse()
            .ok()?
    } else {
        unsigned.parse().ok()?
    };
    let real = if is_negative { -magnitude } else { magnitude };
    real.is_finite().then_some(Number::Real(real))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether one kind of mark splits the digits into threes, or as in India's `12,34,567`.
fn has_thousands(whole: &str, thousands: char) -> bool {
    let marks = [thousands, ' ', '\u{A0}', '\u{202F}', '\'', '\u{2019}'];
    let Some(mark) = whole
        .chars()
        .find(|c| !c.is_ascii_digit())
        .filter(|c| marks.contains(c))
    else {
        return false;
    };
    let has_groups_of = |size| {
        let mut sizes = whole.split(mark).map(str::len);
        sizes.next_back() == Some(3)
            && sizes
                .next()
                .is_some_and(|first| (1..=size).contains(&first))
            && sizes.all(|middle| middle == size)
    };
    (has_groups_of(3) || (mark == ',' && has_groups_of(2))) && whole.split(mark).all(is_digits)
}
