//! Text as the terms that the index holds.

use rust_stemmers::{Algorithm, Stemmer};

/// English words that say nothing of what a tool does. Sorted.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "but", "by",
    "can", "could", "d", "did", "do", "does", "for", "from", "had", "has", "have", "he", "her", "his",
    "how", "i", "if", "in", "into", "is", "it", "its", "just", "ll", "m", "may", "me", "might", "my",
    "of", "on", "or", "our", "please", "re", "s", "she", "should", "so", "some", "such", "t", "than",
    "that", "the", "their", "them", "then", "there", "these", "they", "this", "those", "to", "us",
    "ve", "very", "was", "we", "were", "what", "when", "where", "which", "while", "who", "why",
    "will", "with", "would", "you", "your",
];

/// Longer runs are keys and encoded data, and stemming them would only take time.
const MAX_STEMMED_BYTES: usize = 64;

/// The terms of `text`, with repeats.
pub(super) fn terms(text: &str) -> Vec<String> {
    let stemmer = Stemmer::create(Algorithm::English);
    let mut terms = Vec::new();
    let chars: Vec<char> = text.chars().collect();
    for run in chars.chunk_by(|a, b| script(*a) == script(*b)) {
        match script(run[0]) {
            Script::Separator => {}
            // Nothing shows where a word ends, so each character and each pair stands for one.
            Script::Unspaced => {
                terms.extend(run.windows(1).chain(run.windows(2)).map(String::from_iter))
            }
            Script::Spaced => {
                let parts = camel_case_parts(run);
                // `GitHub` is also found as `github`.
                let whole = (parts.len() > 1).then_some(run);
                terms.extend(
                    parts
                        .into_iter()
                        .chain(whole)
                        .filter_map(|word| term(word, &stemmer)),
                );
            }
        }
    }
    terms
}

fn term(word: &[char], stemmer: &Stemmer) -> Option<String> {
    let word = String::from_iter(word).to_lowercase();
    if STOP_WORDS.binary_search(&word.as_str()).is_ok() {
        return None;
    }
    if word.len() > MAX_STEMMED_BYTES {
        return Some(word);
    }
    Some(stemmer.stem(&word).into_owned())
}

/// `get`, `HTTP` and `Status` for `getHTTPStatus`. `URLs` is one part.
fn camel_case_parts(word: &[char]) -> Vec<&[char]> {
    let begins_part = |at: usize| {
        let is_lower = |at: usize| word.get(at).is_some_and(|c| c.is_lowercase());
        let is_plural = word.get(at + 1) == Some(&'s') && !is_lower(at + 2);
        word[at].is_uppercase() && (!word[at - 1].is_uppercase() || is_lower(at + 1) && !is_plural)
    };
    let mut parts = Vec::new();
    let mut start = 0;
    for at in (1..word.len()).filter(|at| begins_part(*at)) {
        parts.push(&word[start..at]);
        start = at;
    }
    parts.push(&word[start..]);
    parts
}

#[derive(PartialEq)]
enum Script {
    Separator,
    Spaced,
    Unspaced,
}

fn script(c: char) -> Script {
    match c {
        // Thai, Lao, Myanmar and Khmer, with their marks.
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => {
            Script::Unspaced
        }
        _ if !c.is_alphanumeric() => Script::Separator,
        // Kana and Han, and Hangul, whose words have their particles attached.
        '\u{3005}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}'
        | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}'
        | '\u{20000}'..='\u{3ffff}' => Script::Unspaced,
        _ => Script::Spaced,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_becomes_terms() {
        assert!(STOP_WORDS.is_sorted());
        for (text, expected) in [
            ("Sending the invoices", "send invoic"),
            ("list_pull-requests", "list pull request"),
            ("getHTTPStatus", "get http status gethttpstatus"),
            ("URLs", "url"),
            ("PDF発票、送る", "pdf 発 票 発票 送 る 送る"),
            ("ÜBER", "über"),
            ("", ""),
        ] {
            assert_eq!(terms(text).join(" "), expected);
        }
    }
}
