//! Reading text from standard input or a file.

use std::io::Read;

use super::Failure;
use crate::Registry;

/// The arguments that were given, or for `-` those on standard input.
pub(super) fn given_or_read(arguments: String, registry: &Registry) -> Result<String, Failure> {
    match arguments.as_str() {
        "-" => read_text(
            std::io::stdin(),
            "standard input",
            registry.limits().argument_bytes,
        ),
        _ => Ok(arguments),
    }
}

/// Reads UTF-8, or the UTF-16 that Windows PowerShell writes. `name` is for the errors.
pub(super) fn read_text(input: impl Read, name: &str, limit: usize) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    input
        .take((limit as u64).saturating_add(1))
        .read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(Failure::Other(format!(
            "{name} is larger than the limit of {limit} bytes"
        )));
    }
    let text = match bytes.as_slice() {
        [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
        _ => String::from_utf8(bytes).ok(),
    };
    text.ok_or_else(|| {
        Failure::Usage(format!(
            "{name} is neither UTF-8 nor UTF-16 with a byte order mark"
        ))
    })
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Option<String> {
    let (pairs, []) = bytes.as_chunks() else {
        return None;
    };
    String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()).ok()
}
