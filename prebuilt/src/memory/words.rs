//! Cuts text into the terms of the word index.
//!
//! The terms are stored, so a change to what [`terms`], [`IndexTerm`] or [`fingerprint`] gives
//! needs a new format version. Doing this here rather than in each database makes both rank alike,
//! and leaves no query syntax for a text to run into.

use std::collections::HashSet;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use rust_stemmers::{Algorithm, Stemmer};

use super::store::ScopeId;
use crate::support::wording::first_chars;

const MAX_TERM_CHARS: usize = 64;

/// Written as [`terms`] returns them. They are indexed like any word, so this list can change
/// without a new format.
const STOP_WORDS: &str = "a about am an and are as at be been by can did do doe for from had has have \
    he her him his how i if in is it me my of on or our s she so t that the their them there they \
    this to us was we were what when where which who whi will with would you your";

/// The distinct terms of `text`, in order: words without case, accents or English endings.
pub(super) fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let folded: Vec<char> = fold(text).chars().collect();
    let mut terms = Vec::new();
    for run in folded.chunk_by(|a, b| Class::of(*a) == Class::of(*b)) {
        match Class::of(run[0]) {
            Class::Separator => {}
            Class::Letter => {
                let word = String::from_iter(run);
                terms.push(
                    stemmer
                        .stem(first_chars(&word, MAX_TERM_CHARS))
                        .into_owned(),
                );
            }
            Class::Unspaced => {
                terms.extend(run.windows(2).map(String::from_iter));
                terms.extend(run.iter().map(char::to_string));
            }
            Class::Pictogram => terms.extend(run.iter().map(char::to_string)),
        }
    }
    let mut seen = HashSet::new();
    terms.retain(|term| seen.insert(term.clone()));
    terms
}

/// The [`terms`] that are not stop words, or all of them if there are no others.
pub(super) fn key_terms(terms: &[String]) -> Vec<&str> {
    let all = terms.iter().map(String::as_str);
    let is_stop_word =
        |term: &str| term.len() <= 5 && STOP_WORDS.split(' ').any(|word| word == term);
    let key: Vec<_> = all.clone().filter(|term| !is_stop_word(term)).collect();
    if key.is_empty() { all.collect() } else { key }
}

fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let decomposed = DecomposingNormalizerBorrowed::new_nfkd().normalize(text);
    let is_accent = |c: char| matches!(c, '\u{300}'..='\u{36F}' | '\u{FE00}'..='\u{FE0F}');
    let bare = decomposed.to_lowercase().replace(is_accent, "");
    let composed = ComposingNormalizerBorrowed::new_nfc().normalize(&bare);
    composed.replace('ß', "ss").replace('ς', "σ")
}

#[derive(PartialEq)]
enum Class {
    Separator,
    Letter,
    /// Of a script in which spaces do not mark where a word ends. Indexed singly and in pairs.
    Unspaced,
    Pictogram,
}

impl Class {
    fn of(c: char) -> Self {
        if c.is_ascii_alphanumeric() {
            return Self::Letter;
        }
        if c.is_ascii() {
            return Self::Separator;
        }
        let category = CodePointMapData::<GeneralCategory>::new().get(c);
        if category == GeneralCategory::OtherSymbol {
            return Self::Pictogram;
        }
        if !c.is_alphanumeric() && !GeneralCategoryGroup::Mark.contains(category) {
            return Self::Separator;
        }
        match c {
            // Thai and Lao, Burmese, Khmer, kana, Han, Hangul.
            '\u{E00}'..='\u{EFF}'
            | '\u{1000}'..='\u{109F}'
            | '\u{1780}'..='\u{17FF}'
            | '\u{3040}'..='\u{30FF}'
            | '\u{3400}'..='\u{9FFF}'
            | '\u{20000}'..='\u{3FFFF}'
            | '\u{AC00}'..='\u{D7AF}' => Self::Unspaced,
            _ => Self::Letter,
        }
    }
}

/// An entry of the word index: letters and digits only.
///
/// Each begins with its scope, so a search never walks another scope's entries, and its scores
/// tell nothing about them.
#[derive(Clone)]
pub(super) struct IndexTerm(String);

impl IndexTerm {
    pub(super) fn word(scope: ScopeId, term: &str) -> Self {
        Self(format!("{}w{term}", scope.0))
    }

    pub(super) fn kind(scope: ScopeId, kind: &str) -> Self {
        Self(format!("{}k{kind}", scope.0))
    }

    pub(super) fn category(scope: ScopeId, category: &str) -> Self {
        Self(format!("{}c{:x}", scope.0, fnv1a(category)))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

/// What is left of a text when case and spacing are ignored.
pub(super) fn canonical(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").to_lowercase()
}

/// Equal for texts that have the same [`canonical`] form.
pub(super) fn fingerprint(text: &str) -> i64 {
    fnv1a(&canonical(text)).cast_signed()
}

/// The standard library's hashes may change between releases, so they cannot be stored.
pub(super) fn fnv1a(text: &str) -> u64 {
    text.bytes().fold(0xCBF2_9CE4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_stored_stays_as_format_1_has_it() {
        let terms = terms("Running CAFÉS, Straße ＡＢ-12 绿茶 ☕ हिंदी running");
        let expected = "run cafe strass ab 12 绿茶 绿 茶 ☕ हिंदी";
        assert_eq!(terms.join(" "), expected);
        assert_eq!(fingerprint(" A\n").cast_unsigned(), 0xAF63_DC4C_8601_EC8C);
        assert_eq!(IndexTerm::word(ScopeId(7), "tea").as_str(), "7wtea");
    }
}
