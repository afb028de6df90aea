//! The parts of a pattern that stand for one character: escapes and classes.

use super::Translator;

const DIGIT: &str = "0-9";
pub(super) const WORD: &str = "0-9A-Za-z_";
const SPACE: &str =
    r"\t-\r \x{A0}\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}";
pub(super) const ANY: &str = "(?s:.)";
const NOTHING: &str = r"[^\x{0}-\x{10FFFF}]";

/// What an escape or a character stands for inside or outside brackets.
pub(super) enum Member {
    /// A code point, which may be half of a surrogate pair.
    Point(u32),
    Class(String),
}

impl Member {
    pub(super) fn text(self) -> String {
        match self {
            Self::Point(point) if char::from_u32(point).is_some() => format!("\\x{{{point:X}}}"),
            Self::Point(_) => NOTHING.to_owned(),
            Self::Class(class) => class,
        }
    }
}

impl Translator<'_> {
    pub(super) fn class(&mut self) -> Result<String, String> {
        let is_negated = self.skip("^");
        let mut members = String::new();
        while !self.skip("]") {
            let low = self.member()?;
            if self.rest.starts_with("-]") || !self.skip("-") {
                members += &low.text();
                continue;
            }
            members += &match (low, self.member()?) {
                (Member::Point(low), Member::Point(high)) if low > high => {
                    return Err("a range in brackets is out of order".to_owned());
                }
                (Member::Point(low), Member::Point(high)) => range(low, high),
                (low, high) => format!("{}\\-{}", low.text(), high.text()),
            };
        }
        Ok(match (members.is_empty(), is_negated) {
            (true, true) => ANY.to_owned(),
            (true, false) => NOTHING.to_owned(),
            (false, true) => format!("[^{members}]"),
            (false, false) => format!("[{members}]"),
        })
    }

    fn member(&mut self) -> Result<Member, String> {
        match self.next_char().map_err(|_| "unclosed [")? {
            '\\' if self.skip("b") => Ok(Member::Point(8)),
            '\\' => self.escaped_member(),
            literal => Ok(Member::Point(literal.into())),
        }
    }

    pub(super) fn escaped_member(&mut self) -> Result<Member, String> {
        let letter = self.next_char()?;
        let class = |members| {
            Member::Class(format!(
                "[{}{members}]",
                if letter.is_uppercase() { "^" } else { "" }
            ))
        };
        Ok(Member::Point(match letter {
            'd' | 'D' => return Ok(class(DIGIT)),
            'w' | 'W' => return Ok(class(WORD)),
            's' | 'S' => return Ok(class(SPACE)),
            'p' | 'P' if self.skip("{") => {
                let is_name = |name: &&str| {
                    name.chars()
                        .all(|c| c.is_ascii_alphanumeric() || "_=".contains(c))
                };
                let property = self
                    .until('}')
                    .filter(is_name)
                    .ok_or("invalid property name")?;
                return Ok(Member::Class(format!("\\{letter}{{{property}}}")));
            }
            '0' if !self.rest.starts_with(|c: char| c.is_ascii_digit()) => 0,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            'c' if self.rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
                u32::from(self.next_char()?) % 32
            }
            'x' => self.hex(2)?,
            'u' => self.code_point()?,
            // JavaScript would take the bare letter, which is never what `\h` or `\K` was meant as.
            _ if letter.is_ascii_alphanumeric() => {
                return Err(format!("unknown escape \\{letter}"));
            }
            _ => letter.into(),
        }))
    }

    fn code_point(&mut self) -> Result<u32, String> {
        let unit = self.hex(4)?;
        let before = self.rest;
        if (0xD800..0xDC00).contains(&unit) && self.skip("\\u") {
            match self.hex(4)? {
                low @ 0xDC00..0xE000 => {
                    return Ok(0x10000 + ((unit - 0xD800) << 10) + (low - 0xDC00));
                }
                _ => self.rest = before,
            }
        }
        Ok(unit)
    }

    /// So many hex digits, or any number of them in braces.
    fn hex(&mut self, count: usize) -> Result<u32, String> {
        let digits = if self.skip("{") {
            self.until('}')
        } else {
            self.rest.split_at_checked(count).map(|(digits, rest)| {
                self.rest = rest;
                digits
            })
        };
        let point = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        point
            .filter(|&point| point <= 0x10_FFFF)
            .ok_or_else(|| "invalid hexadecimal escape".to_owned())
    }
}

/// Rust's strings have no surrogates, so a range's ends are moved off them.
fn range(low: u32, high: u32) -> String {
    let low = char::from_u32(low).unwrap_or('\u{E000}');
    let high = char::from_u32(high).unwrap_or('\u{D7FF}');
    if low > high {
        return NOTHING.to_owned();
    }
    format!(
        "{}-{}",
        Member::Point(low.into()).text(),
        Member::Point(high.into()).text()
    )
}
