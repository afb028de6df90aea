//! The fast way from text to a [`Document`].
//!
//! It reads only well-formed JSON within the limits and with no repeated key, and never says
//! what is wrong: serde_json reads whatever it declines, and explains. Escapes and long
//! numbers go to serde_json too, so that the two cannot read one text differently.

use super::document::{Document, Token};
use crate::Limits;

/// Room for typical arguments in one allocation, without reserving much for one long string.
const MOST_TOKENS_RESERVED: usize = 1024;

/// A decimal of up to this many digits is an exact float divided by an exact power of ten.
const EXACT_DIGITS: usize = 15;

impl<'a> Document<'a> {
    #[inline]
    pub(crate) fn scan(text: &'a str, limits: &Limits) -> Option<Self> {
        if text.len() > limits.argument_bytes {
            return None;
        }
        let reserved = (text.len() / 6 + 8).min(MOST_TOKENS_RESERVED);
        let mut scanner = Scanner {
            text,
            tokens: Vec::with_capacity(reserved),
        };
        let end = scanner.value(0, limits.argument_depth)?;
        match scanner.next_symbol(end) {
            None => Some(Self {
                tokens: scanner.tokens,
            }),
            Some(_) => None,
        }
    }
}

/// Each method takes the offset to start at, and returns the offset after what it read.
struct Scanner<'a> {
    text: &'a str,
    tokens: Vec<Token<'a>>,
}

impl<'a> Scanner<'a> {
    /// The next byte that is not white space, and its offset.
    #[inline(always)]
    fn next_symbol(&self, mut at: usize) -> Option<(u8, usize)> {
        loop {
            let byte = *self.text.as_bytes().get(at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Some((byte, at));
            }
            at += 1;
        }
    }

    #[inline(always)]
    fn value(&mut self, at: usize, levels_left: usize) -> Option<usize> {
        let (symbol, at) = self.next_symbol(at)?;
        match symbol {
            b'"' => self.string(at + 1).map(|(end, _)| end),
            b'0'..=b'9' | b'-' => self.number(at),
            b'{' => self.object(at + 1, levels_left.checked_sub(1)?),
            b'[' => self.array(at + 1, levels_left.checked_sub(1)?),
            b't' => self.word(at, b"true", Token::Bool(true)),
            b'f' => self.word(at, b"false", Token::Bool(false)),
            b'n' => self.word(at, b"null", Token::Null),
            _ => None,
        }
    }

    #[inline]
    fn word<const N: usize>(
        &mut self,
        at: usize,
        word: &[u8; N],
        token: Token<'a>,
    ) -> Option<usize> {
        self.tokens.push(token);
        (self.text.as_bytes().get(at..)?.first_chunk() == Some(word)).then_some(at + N)
    }

    fn array(&mut self, mut at: usize, levels_left: usize) -> Option<usize> {
        let start = self.tokens.len();
        self.tokens.push(Token::Null);
        let mut len = 0;
        let mut symbol;
        (symbol, at) = self.next_symbol(at)?;
        while symbol != b']' {
            if len > 0 {
                at = (symbol == b',').then_some(at + 1)?;
            }
            at = self.value(at, levels_left)?;
            len += 1;
            (symbol, at) = self.next_symbol(at)?;
        }
        self.tokens[start] = Token::Array {
            len,
            span: self.tokens.len() - start,
        };
        Some(at + 1)
    }

    fn object(&mut self, mut at: usize, levels_left: usize) -> Option<usize> {
        let start = self.tokens.len();
        self.tokens.push(Token::Null);
        let (mut len, mut seen, mut seen_twice) = (0, 0, 0);
        let mut symbol;
        (symbol, at) = self.next_symbol(at)?;
        while symbol != b'}' {
            if len > 0 {
                (symbol, at) = self.next_symbol((symbol == b',').then_some(at + 1)?)?;
            }
            let (key_end, key) = self.string((symbol == b'"').then_some(at + 1)?)?;
            seen_twice |= seen & key;
            seen |= key;
            (symbol, at) = self.next_symbol(key_end)?;
            at = self.value((symbol == b':').then_some(at + 1)?, levels_left)?;
            len += 1;
            (symbol, at) = self.next_symbol(at)?;
        }
        self.tokens[start] = Token::Object {
            len,
            span: self.tokens.len() - start,
        };
        let repeats = seen_twice != 0 && Document::repeats_a_key(&self.tokens[start..], len);
        (!repeats).then_some(at + 1)
    }

    /// Starts after the opening quote. Also gives the string's [`fingerprint`].
    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<(usize, u64)> {
        let end = next_special(self.text.as_bytes(), start)?;
        if self.text.as_bytes().get(end) != Some(&b'"') {
            return self.escaped_string(start, end);
        }
        let text = self.text.get(start..end)?;
        self.tokens.push(Token::Str(text));
        Some((end + 1, fingerprint(text)))
    }

    #[cold]
    fn escaped_string(&mut self, start: usize, mut end: usize) -> Option<(usize, u64)> {
        let bytes = self.text.as_bytes();
        while *bytes.get(end)? == b'\\' {
            end = next_special(bytes, end + 2)?;
        }
        let text: Box<str> = serde_json::from_str(self.text.get(start - 1..=end)?).ok()?;
        let fingerprint = fingerprint(&text);
        self.tokens.push(Token::String(text));
        Some((end + 1, fingerprint))
    }

    #[inline(always)]
    fn number(&mut self, start: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let (end, whole) = digits(bytes, start, 0);
        let plain = (1..=EXACT_DIGITS).contains(&(end - start))
            && (end - start == 1 || bytes.get(start) != Some(&b'0'));
        let (end, token) = match bytes.get(end) {
            Some(b'.') if plain => match digits(bytes, end + 1, whole) {
                (last, all) if last > end + 1 && last - start <= EXACT_DIGITS => {
                    let scale = 10u64.pow((last - end - 1) as u32);
                    (last, Token::Float(all as f64 / scale as f64))
                }
                _ => return self.unusual_number(start),
            },
            _ => (end, Token::Unsigned(whole)),
        };
        if !plain || matches!(bytes.get(end), Some(b'e' | b'E')) {
            return self.unusual_number(start);
        }
        self.tokens.push(token);
        Some(end)
    }

    /// A number with a sign, an exponent or many digits, or a malformed one.
    fn unusual_number(&mut self, start: usize) -> Option<usize> {
        let rest = self.text.get(start..)?;
        let in_number = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let len = rest.bytes().take_while(in_number).count();
        self.tokens
            .push(Token::number(&rest.get(..len)?.parse().ok()?));
        Some(start + len)
    }
}

/// Appends a run of digits to `value`, which is meaningful only if the run is short.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut value: u64) -> (usize, u64) {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        at += 1;
    }
    (at, value)
}

/// The offset of the next quote, backslash or control character, eight bytes at a step.
#[inline(always)]
fn next_special(bytes: &[u8], mut at: usize) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let below = |word: u64, bound: u8| word.wrapping_sub(ONES * u64::from(bound)) & !word;
    while let Some(chunk) = bytes.get(at..)?.first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // Flipping one bit moves the quote to just above the control characters.
        let quote_or_control = below(word ^ (ONES * 0x02), b' ' + 1);
        let backslash = below(word ^ (ONES * u64::from(b'\\')), 1);
        let found = (quote_or_control | backslash) & (ONES * 0x80);
        if found != 0 {
            return Some(at + found.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    let special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
    Some(at + bytes.get(at..)?.iter().position(special)?)
}

/// One bit that equal keys share, so that most objects need no comparison of keys.
#[inline(always)]
fn fingerprint(key: &str) -> u64 {
    let first = key.as_bytes().first().map_or(0, |byte| usize::from(*byte));
    1 << ((first + key.len() * 9) % 64)
}
