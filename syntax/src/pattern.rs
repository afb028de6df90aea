//! JSON Schema's patterns are JavaScript's; ours run on the `regex` crate, in linear time.

/// A literal hyphen in a class, written so that it cannot be taken for a range's.
const HYPHEN: &str = r"\x2D";
const WORD: &str = "0-9A-Za-z_";
const SPACE: &str = r"\t-\r\p{Zs}\u2028\u2029\uFEFF";

const POSIX_CLASSES: [(&str, &str); 14] = [
    ("[:alnum:]", "0-9A-Za-z"),
    ("[:alpha:]", "A-Za-z"),
    ("[:ascii:]", r"\x00-\x7F"),
    ("[:blank:]", r"\t "),
    ("[:cntrl:]", r"\x00-\x1F\x7F"),
    ("[:digit:]", "0-9"),
    ("[:graph:]", "!-~"),
    ("[:lower:]", "a-z"),
    ("[:print:]", " -~"),
    ("[:punct:]", r"!-/:-@\x5B-`{-~"),
    ("[:space:]", r"\t-\r "),
    ("[:upper:]", "A-Z"),
    ("[:word:]", WORD),
    ("[:xdigit:]", "0-9A-Fa-f"),
];

/// Writes out each POSIX class, which JavaScript would take for the letters of its name, and
/// escapes a hyphen beside a class, as in `[\w-.]`, which others would take for a range's.
pub fn with_plain_classes(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut in_class = false;
    let mut follows_class = false;
    let mut class_start = 0;
    let mut rest = source;
    loop {
        if in_class && let Some((written, plain)) = leading_class(rest) {
            out.push_str(plain);
            rest = &rest[written.len()..];
            follows_class = true;
            continue;
        }
        let Some(c) = take_char(&mut rest) else {
            return out;
        };
        if c == '-' && in_class && (follows_class || leading_class(rest).is_some()) {
            let is_at_edge = matches!(&out[class_start..], "" | "^") || rest.starts_with(']');
            if !is_at_edge {
                out.push('\\');
            }
        }
        follows_class = false;
        out.push(c);
        match c {
            '\\' => out.extend(take_char(&mut rest)),
            '[' if !in_class => (in_class, class_start) = (true, out.len()),
            ']' => in_class = false,
            _ => {}
        }
    }
}

/// The POSIX or Perl class that `rest` starts with, and how JavaScript writes it.
fn leading_class(rest: &str) -> Option<(&'static str, &'static str)> {
    let perl = [r"\d", r"\w", r"\s", r"\D", r"\W", r"\S"].map(|class| (class, class));
    let mut classes = POSIX_CLASSES.into_iter().chain(perl);
    classes.find(|(written, _)| rest.starts_with(written))
}

/// Whether other validators read `source` as we do. They refuse or misread inline flags, Python's
/// named groups, and escapes such as `\A` and `\pL`.
pub fn is_standard(source: &str) -> bool {
    let mut in_class = false;
    let mut rest = source.as_bytes();
    loop {
        rest = match rest {
            [] => return true,
            [b'\\', b'A' | b'z' | b'a' | b'U', ..] | [b'\\', b'x', b'{', ..] => return false,
            [b'\\', b'p' | b'P', next, ..] if *next != b'{' => return false,
            [b'(', b'?', next, ..] if !in_class && !b":<".contains(next) => return false,
            [b'\\', _, tail @ ..] => tail,
            [bracket @ (b'[' | b']'), tail @ ..] => {
                in_class = *bracket == b'[';
                tail
            }
            [_, tail @ ..] => tail,
        }
    }
}

/// Rewrites what the two dialects read differently: in JavaScript `\d`, `\w` and `\b` are
/// ASCII, `.` stops at more line ends, classes do not nest and a stray brace is a literal.
/// `source` comes from [`with_plain_classes`].
pub fn translate(source: &str) -> String {
    let mut out = String::with_capacity(source.len());
    let mut in_class = false;
    let mut rest = source;
    while let Some(c) = take_char(&mut rest) {
        match c {
            '\\' => translate_escape(&mut rest, in_class, &mut out),
            '[' | '&' | '~' if in_class => out.extend(['\\', c]),
            '[' if rest.starts_with("^]") => {
                rest = &rest[2..];
                out.push_str("(?s:.)");
            }
            '[' if rest.starts_with(']') => {
                rest = &rest[1..];
                out.push_str(r"[^\s\S]");
            }
            '[' | ']' => {
                in_class = c == '[';
                out.push(c);
                if in_class && rest.starts_with('^') {
                    out.extend(take_char(&mut rest));
                }
                if in_class && let Some(after) = rest.strip_prefix('-') {
                    out.push_str(HYPHEN);
                    rest = after;
                }
            }
            '-' if in_class && out.ends_with('-') => out.push_str(HYPHEN),
            '.' if !in_class => out.push_str(r"[^\n\r\u2028\u2029]"),
            '{' if !in_class && !starts_with_repetition(rest) => out.push_str(r"\{"),
            _ => out.push(c),
        }
    }
    out
}

fn translate_escape(rest: &mut &str, in_class: bool, out: &mut String) {
    let Some(c) = take_char(rest) else {
        return out.push('\\');
    };
    match c {
        'd' | 'w' | 's' | 'D' | 'W' | 'S' => {
            let members = match c.to_ascii_lowercase() {
                'd' => "0-9",
                'w' => WORD,
                _ => SPACE,
            };
            out.extend(["[", if c.is_uppercase() { "^" } else { "" }, members, "]"]);
            if in_class && let Some(after) = rest.strip_prefix('-') {
                out.push_str(HYPHEN);
                *rest = after;
            }
        }
        '-' => out.push_str(HYPHEN),
        'b' if in_class => out.push_str(r"\x08"),
        'b' => out.push_str(r"(?-u:\b)"),
        'B' => out.push_str(r"(?-u:\B)"),
        '0' => out.push_str(r"\x00"),
        '<' | '>' => out.push(c),
        'c' if rest.starts_with(|c: char| c.is_ascii_alphabetic()) => {
            let control = take_char(rest).map_or(0, u32::from) % 32;
            out.push_str(&format!(r"\x{control:02X}"));
        }
        'p' | 'P' | 'u' | 'x' if rest.starts_with('{') => {
            let (braced, after) = rest.split_at(rest.find('}').map_or(rest.len(), |end| end + 1));
            out.extend(['\\', c]);
            out.push_str(braced);
            *rest = after;
        }
        _ => out.extend(['\\', c]),
    }
}

fn take_char(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let first = chars.next();
    *rest = chars.as_str();
    first
}

/// Whether what follows a `{` is `2}`, `2,}` or `2,5}`.
fn starts_with_repetition(rest: &str) -> bool {
    rest.starts_with(|c: char| c.is_ascii_digit())
        && rest
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ',')
            .starts_with('}')
}
