//! Key names as tmux spells them, and what an xterm sends for each.

pub(super) const END_OF_FILE: &str = "\x04";

/// What to send if `name` as a whole names a key.
pub(super) fn sequence(mut name: &str) -> Option<String> {
    let mut shift = false;
    let mut meta = false;
    let mut control = false;
    loop {
        let (held, rest) = match name.split_at_checked(2) {
            Some(("C-", rest)) => (&mut control, rest),
            Some(("M-", rest)) => (&mut meta, rest),
            Some(("S-", rest)) => (&mut shift, rest),
            _ if name.starts_with('^') => (&mut control, &name[1..]),
            _ => break,
        };
        if rest.is_empty() || *held {
            break;
        }
        (*held, name) = (true, rest);
    }
    let modifiers = 1 + u8::from(shift) + 2 * u8::from(meta) + 4 * u8::from(control);
    if let Some((number, last)) = function_key(name) {
        return Some(match (modifiers, last) {
            (1, '~') => format!("\x1b[{number}~"),
            (1, 'P'..='S') => format!("\x1bO{last}"),
            (1, _) => format!("\x1b[{last}"),
            _ => format!("\x1b[{number};{modifiers}{last}"),
        });
    }
    let character = match name {
        "Tab" if shift => return sequence("BTab"),
        "Enter" => '\r',
        "Escape" => '\x1b',
        "Space" => ' ',
        "Tab" => '\t',
        "BSpace" => '\x7f',
        _ if modifiers > 1 => name.parse().ok()?,
        _ => return None,
    };
    let character = match character {
        ' ' | '@'..='_' | 'a'..='z' if control => char::from(character as u8 & 0x1f),
        '?' if control => '\x7f',
        _ if shift => character.to_ascii_uppercase(),
        _ => character,
    };
    Some(format!("{}{character}", if meta { "\x1b" } else { "" }))
}

/// The parameter and the last character of a key's escape sequence.
fn function_key(name: &str) -> Option<(u8, char)> {
    Some(match name {
        "Up" => (1, 'A'),
        "Down" => (1, 'B'),
        "Right" => (1, 'C'),
        "Left" => (1, 'D'),
        "End" => (1, 'F'),
        "Home" => (1, 'H'),
        "BTab" => (1, 'Z'),
        "IC" => (2, '~'),
        "DC" => (3, '~'),
        "PageUp" | "PgUp" | "PPage" => (5, '~'),
        "PageDown" | "PgDn" | "NPage" => (6, '~'),
        "F1" => (1, 'P'),
        "F2" => (1, 'Q'),
        "F3" => (1, 'R'),
        "F4" => (1, 'S'),
        "F5" => (15, '~'),
        "F6" => (17, '~'),
        "F7" => (18, '~'),
        "F8" => (19, '~'),
        "F9" => (20, '~'),
        "F10" => (21, '~'),
        "F11" => (23, '~'),
        "F12" => (24, '~'),
        _ => return None,
    })
}
