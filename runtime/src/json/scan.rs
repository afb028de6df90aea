//! From text to a [`Document`].
//!
//! It reads only well-formed JSON with no repeated key, and never says what is wrong: that is
//! [`diagnose`](super::diagnose)'s job. Escapes and long numbers go to serde_json, so that the two
//! cannot read one text differently.

use super::Number;
use super::document::{Document, Token};

/// Longer text gets room for all its tokens at once, since growing could waste as much again.
const PRESIZED_BYTES: usize = 64 * 1024;

/// A decimal of up to this many digits is an exact float divided by an exact power of ten.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

impl<'a> Document<'a> {
    /// Reads text that is exactly one value.
    #[inline]
    pub(crate) fn scan(text: &'a str, max_depth: usize) -> Option<Self> {
        let mut document = Self::empty(text);
        if text.len() > PRESIZED_BYTES {
            document.tokens.reserve_exact(max_tokens(text.as_bytes()));
        }
        let rest = match text.strip_prefix('{') {
            Some(inside) => object(inside, &mut document, max_depth.checked_sub(1)?)?,
            None => value_out_of_line(text, &mut document, max_depth)?,
        };
        skip_space(rest).is_empty().then_some(document)
    }
}

/// At most how many values and keys `json` has: each but the first follows one of these symbols.
#[inline(never)]
fn max_tokens(json: &[u8]) -> usize {
    let is_symbol = |byte: &&u8| matches!(byte, b',' | b':' | b'[' | b'{');
    1 + json.iter().filter(is_symbol).count().min(json.len() / 2)
}

// Each function below reads one thing from the start of `text`, and returns what follows it.

#[inline(always)]
fn skip_space(text: &str) -> &str {
    match text.as_bytes().first() {
        Some(..=b' ') => skip_some_space(text),
        _ => text,
    }
}

#[inline(never)]
fn skip_some_space(text: &str) -> &str {
    let is_space = |byte: &u8| matches!(byte, b' ' | b'\n' | b'\r' | b'\t');
    &text[text.bytes().take_while(is_space).count()..]
}

/// Steps over `symbol` and any white space before it.
#[inline(always)]
fn expect(text: &str, symbol: char) -> Option<&str> {
    text.strip_prefix(symbol)
        .or_else(|| skip_space(text).strip_prefix(symbol))
}

#[inline(always)]
fn value<'a>(text: &'a str, out: &mut Document<'a>, levels_left: usize) -> Option<&'a str> {
    // Models write one space after a colon or a comma, if any.
    let text = text.strip_prefix(' ').unwrap_or(text);
    if let Some(inside) = text.strip_prefix('"') {
        string(inside, out).map(|(rest, _)| rest)
    } else if text.as_bytes().first()?.is_ascii_digit() {
        number(text, out)
    } else {
        other_value(text, out, levels_left)
    }
}

#[inline(never)]
fn value_out_of_line<'a>(text: &'a str, out: &mut Document<'a>, levels: usize) -> Option<&'a str> {
    value(text, out, levels)
}

/// Anything but a string or an unsigned number.
fn other_value<'a>(text: &'a str, out: &mut Document<'a>, levels_left: usize) -> Option<&'a str> {
    let (word, token) = match text.as_bytes().first()? {
        b'{' => return object(text.strip_prefix('{')?, out, levels_left.checked_sub(1)?),
        b'[' => return array(text.strip_prefix('[')?, out, levels_left.checked_sub(1)?),
        b'-' => return unusual_number(text, out),
        b' ' | b'\n' | b'\r' | b'\t' => return value(skip_space(text), out, levels_left),
        b't' => ("true", Token::Bool(true)),
        b'f' => ("false", Token::Bool(false)),
        _ => ("null", Token::Null),
    };
    out.tokens.push(token);
    text.strip_prefix(word)
}

#[inline(never)]
fn array<'a>(mut text: &'a str, out: &mut Document<'a>, levels_left: usize) -> Option<&'a str> {
    let start = out.tokens.len();
    let mut len = 0;
    out.tokens.push(Token::Array { len, span: 1 });
    if let Some(rest) = expect(text, ']') {
        return Some(rest);
    }
    loop {
        text = value(text, out, levels_left)?;
        len += 1;
        match expect(text, ',') {
            Some(rest) => text = rest,
            None => break,
        }
    }
    close(&mut out.tokens[start..], len);
    expect(text, ']')
}

#[inline(never)]
fn object<'a>(mut text: &'a str, out: &mut Document<'a>, levels_left: usize) -> Option<&'a str> {
    let start = out.tokens.len();
    let mut len = 0;
    let mut fingerprints = 0_u64;
    out.tokens.push(Token::Object { len, span: 1 });
    if let Some(rest) = expect(text, '}') {
        return Some(rest);
    }
    let mut may_repeat = false;
    loop {
        let (rest, key) = string(expect(text, '"')?, out)?;
        may_repeat |= fingerprints & key != 0;
        fingerprints |= key;
        text = value(expect(rest, ':')?, out, levels_left)?;
        len += 1;
        match expect(text, ',') {
            Some(rest) => text = rest.strip_prefix(' ').unwrap_or(rest),
            None => break,
        }
    }
    let object = &mut out.tokens[start..];
    close(object, len);
    if may_repeat && Document::repeats_a_key(object, len) {
        return None;
    }
    expect(text, '}')
}

/// Fills in the first token of `container`, now that its size is known.
#[inline(always)]
fn close(container: &mut [Token<'_>], children: usize) {
    let tokens = container.len();
    if let [Token::Array { len, span } | Token::Object { len, span }, ..] = container {
        (*len, *span) = (children, tokens);
    }
}

/// Starts after the opening quote. Also gives the string's [`fingerprint`].
#[inline(always)]
fn string<'a>(text: &'a str, out: &mut Document<'a>) -> Option<(&'a str, u64)> {
    let (plain, rest) = text.split_at_checked(next_special(text.as_bytes())?)?;
    let Some(rest) = rest.strip_prefix('"') else {
        return escaped_string(text, plain.len(), out);
    };
    push(out, || Token::Str(plain));
    Some((rest, fingerprint(plain)))
}

/// Builds the token only once there is room, so that it is written straight into place.
#[inline(always)]
fn push<'a>(out: &mut Document<'a>, token: impl FnOnce() -> Token<'a>) {
    if out.tokens.len() < out.tokens.capacity() {
        out.tokens.push(token());
    } else {
        grow_and_push(out, token());
    }
}

#[cold]
#[inline(never)]
fn grow_and_push<'a>(out: &mut Document<'a>, token: Token<'a>) {
    out.tokens.push(token);
}

#[cold]
fn escaped_string<'a>(
    text: &'a str,
    mut end: usize,
    out: &mut Document<'a>,
) -> Option<(&'a str, u64)> {
    let bytes = text.as_bytes();
    while *bytes.get(end)? == b'\\' {
        end += 2 + next_special(bytes.get(end + 2..)?)?;
    }
    let (written, rest) = text.split_at_checked(end + 1)?;
    let unescaped: Box<str> = serde_json::from_str(&["\"", written].concat()).ok()?;
    let fingerprint = fingerprint(&unescaped);
    out.owns_strings = true;
    out.tokens.push(Token::String(unescaped));
    Some((rest, fingerprint))
}

/// Starts at a digit.
#[inline(always)]
fn number<'a>(text: &'a str, out: &mut Document<'a>) -> Option<&'a str> {
    let (point, whole) = digits(text.as_bytes(), 0, 0);
    let rest = text.get(point..)?;
    if point > 1 && (point > EXACT_DIGITS || text.starts_with('0')) {
        return unusual_number(text, out);
    }
    if let Some(b'.' | b'e' | b'E') = rest.as_bytes().first() {
        return decimal(text, point, whole, out);
    }
    push(out, || Token::Unsigned(whole));
    Some(rest)
}

/// A number that goes on after its `whole` part, which ends at `point`.
#[inline(never)]
fn decimal<'a>(text: &'a str, point: usize, whole: u64, out: &mut Document<'a>) -> Option<&'a str> {
    let bytes = text.as_bytes();
    let (end, all) = digits(bytes, point + 1, whole);
    let is_plain = bytes.get(point) == Some(&b'.') && (point + 2..=EXACT_DIGITS).contains(&end);
    if !is_plain || matches!(bytes.get(end), Some(b'e' | b'E')) {
        return unusual_number(text, out);
    }
    let scale = POWERS_OF_TEN.get(end - point - 1)?;
    push(out, || Token::Float {
        value: all as f64 / scale,
        from_end: text.len(),
        is_long: false,
    });
    text.get(end..)
}

/// A number with a sign, an exponent or many digits, or a malformed one.
#[inline(never)]
fn unusual_number<'a>(text: &'a str, out: &mut Document<'a>) -> Option<&'a str> {
    let (written, rest) = split_number(text);
    let number: serde_json::Number = written.parse().ok()?;
    out.tokens.push(match (number.as_u64(), number.as_i64()) {
        (Some(unsigned), _) => Token::Unsigned(unsigned),
        (_, Some(negative)) => Token::Negative(negative),
        _ => Token::Float {
            value: Number::from(&number).to_f64(),
            from_end: text.len(),
            is_long: written.len() > EXACT_DIGITS && !written.contains(['e', 'E']),
        },
    });
    Some(rest)
}

/// The number that `text` starts with, and what follows it.
pub(super) fn split_number(text: &str) -> (&str, &str) {
    let in_number = |byte: &u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    text.split_at(text.bytes().take_while(in_number).count())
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

/// The offset of the first quote, backslash or control character, eight bytes at a step.
#[inline(always)]
fn next_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let mut rest = bytes;
    while let Some((chunk, after)) = rest.split_first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        // A byte below the one subtracted sets its top bit. Flipping one bit first moves the
        // quote to just above the control characters.
        let quote_or_control = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
        let backslash = (word ^ (ONES * u64::from(b'\\'))).wrapping_sub(ONES);
        let found = (quote_or_control | backslash) & !word & (ONES * 0x80);
        if found != 0 {
            return Some(bytes.len() - rest.len() + found.trailing_zeros() as usize / 8);
        }
        rest = after;
    }
    let special = |byte: &u8| matches!(byte, b'"' | b'\\' | ..b' ');
    Some(bytes.len() - rest.len() + rest.iter().position(special)?)
}

/// One bit that equal keys share, so that most objects need no comparison of keys.
#[inline(always)]
fn fingerprint(key: &str) -> u64 {
    let first = key.as_bytes().first().map_or(0, |byte| usize::from(*byte));
    1 << ((first + key.len() * 9) % 64)
}
