//! Finds the name that was probably meant by one that does not exist.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use icu_normalizer::ComposingNormalizerBorrowed;

use super::workspace::{or_dot, show};

/// A mistyped name must not cost a listing of millions of files.
const MAX_COMPARED_ENTRIES: usize = 100_000;

/// A sentence about the path that exists and reads like `missing`, or like a directory above it.
pub(crate) fn describe(root: &Dir, missing: &Path) -> Option<String> {
    let mut found = PathBuf::new();
    for name in missing {
        let exact = found.join(name);
        if root.symlink_metadata(&exact).is_ok() {
            found = exact;
            continue;
        }
        let wanted = fold(&name.to_string_lossy());
        let entries = root.read_dir(or_dot(&found)).ok()?;
        let similar = entries
            .take(MAX_COMPARED_ENTRIES)
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .filter(|other| fold(other) == wanted)
            .min();
        match similar {
            Some(similar) => found.push(similar),
            None => break,
        }
    }
    if missing.starts_with(&found) {
        return None;
    }
    let shown = show(&found);
    let spelling = if shown.is_ascii() {
        String::new()
    } else {
        format!(" In JSON it is \"{}\".", json_escapes(&shown))
    };
    Some(format!(
        "{shown} exists, and differs only in Unicode normalisation or case.{spelling}"
    ))
}

/// Makes `é` and `e` with an accent the same, and likewise the kinds of space.
pub(crate) fn fold(text: &str) -> String {
    let normalizer = ComposingNormalizerBorrowed::new_nfkc();
    normalizer.normalize(text).to_lowercase()
}

/// The two names look the same, so only escapes can show the difference.
fn json_escapes(text: &str) -> String {
    text.encode_utf16()
        .map(|unit| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
            _ => format!("\\u{unit:04x}"),
        })
        .collect()
}
