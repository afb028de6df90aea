//! The tool names that every provider takes.

pub const MAX_NAME_LEN: usize = 64;

/// Completes a sentence about what a name has.
pub const NAME_RULE: &str = "1 to 64 ASCII letters, digits, `_` or `-`";

pub fn is_portable_name(name: &str) -> bool {
    name.len() <= MAX_NAME_LEN
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(is_name_char)
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}
