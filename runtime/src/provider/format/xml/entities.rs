//! XML's five named entities and its numeric references.

/// Longest name between `&` and `;` that is looked at, leaving room for leading zeros.
const MAX_NAME: usize = 16;

/// Decodes each reference once. Anything else that begins with `&` stays as it is.
pub(super) fn decode(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut out = String::from(pieces.next().unwrap_or_default());
    for piece in pieces {
        let reference = piece
            .split_once(';')
            .filter(|(name, _)| name.len() <= MAX_NAME);
        let (first, rest) = reference
            .and_then(|(name, rest)| Some((character(name)?, rest)))
            .unwrap_or(('&', piece));
        out.push(first);
        out.push_str(rest);
    }
    out
}

fn character(name: &str) -> Option<char> {
    match name {
        "lt" => Some('<'),
        "gt" => Some('>'),
        "amp" => Some('&'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        _ => {
            let number = name.strip_prefix('#')?;
            let (digits, radix) = number
                .strip_prefix(['x', 'X'])
                .map_or((number, 10), |hex| (hex, 16));
            if digits.starts_with('+') {
                return None;
            }
            let code = u32::from_str_radix(digits, radix).ok()?;
            char::from_u32(code)
        }
    }
}
