//! JavaScript's strings, which may hold half of a surrogate pair, as Rust's.

/// `json` with U+FFFD for each escape of a lone surrogate, which serde_json would refuse.
pub(crate) fn replace_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut rest = json;
    let mut replaced = String::new();
    while let Some(start) = rest.find('\\') {
        replaced += &rest[..start];
        rest = &rest[start..];
        let (length, is_lone) = match unit(rest) {
            Some(0xd800..0xdc00) if matches!(unit(&rest[6..]), Some(0xdc00..0xe000)) => (12, false),
            Some(0xd800..0xe000) => (6, true),
            _ => (1 + usize::from(rest.starts_with("\\\\")), false),
        };
        replaced += if is_lone { "\\ufffd" } else { &rest[..length] };
        rest = &rest[length..];
    }
    replaced + rest
}
