//! BERT's uncased WordPiece tokenizer.

use std::collections::HashMap;

use icu_normalizer::DecomposingNormalizerBorrowed;
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};

pub(super) const VOCABULARY_SIZE: usize = 30_522;
/// Including the marks at both ends. The model was made for no more.
const MAX_TOKENS: usize = 256;
const MAX_WORD_CHARS: usize = 100;
const UNKNOWN: usize = 100;
const START: usize = 101;
const END: usize = 102;

pub(super) struct Tokenizer(HashMap<String, usize>);

impl Tokenizer {
    /// `vocabulary` has one token a line.
    pub(super) fn new(vocabulary: &str) -> Option<Self> {
        let tokens: Vec<_> = vocabulary.trim_end().lines().map(str::to_owned).collect();
        (tokens.len() == VOCABULARY_SIZE).then(|| Self(tokens.into_iter().zip(0..).collect()))
    }

    pub(super) fn encode(&self, text: &str) -> Vec<usize> {
        let text = spaced(text);
        let pieces = text
            .split_whitespace()
            .flat_map(|word| self.pieces(word).unwrap_or(vec![UNKNOWN]));
        [START]
            .into_iter()
            .chain(pieces.take(MAX_TOKENS - 2))
            .chain([END])
            .collect()
    }

    /// Takes the longest known piece again and again.
    fn pieces(&self, word: &str) -> Option<Vec<usize>> {
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }
        let (mut pieces, mut rest) = (Vec::new(), word);
        while !rest.is_empty() {
            let prefix = if pieces.is_empty() { "" } else { "##" };
            let mut ends = rest
                .char_indices()
                .rev()
                .map(|(start, c)| start + c.len_utf8());
            let (piece, end) = ends
                .find_map(|end| Some((self.0.get(&format!("{prefix}{}", &rest[..end]))?, end)))?;
            pieces.push(*piece);
            rest = &rest[end..];
        }
        Some(pieces)
    }
}

/// In lower case, without accents or control characters, and with spaces around what stands alone.
fn spaced(text: &str) -> String {
    use GeneralCategory::{Control, Format, NonspacingMark, PrivateUse};

    let mut spaced = String::new();
    for c in DecomposingNormalizerBorrowed::new_nfd().normalize_iter(text.chars()) {
        let category = CodePointMapData::<GeneralCategory>::new().get(c);
        let is_mark =
            c.is_ascii_punctuation() || GeneralCategoryGroup::Punctuation.contains(category);
        match (c, category) {
            ('\t' | '\n' | '\r', _) => spaced.push(' '),
            (char::REPLACEMENT_CHARACTER, _)
            | (_, Control | Format | NonspacingMark | PrivateUse) => {}
            _ if is_mark || is_han(c) => spaced.extend([' ', c, ' ']),
            _ => spaced.extend(c.to_lowercase()),
        }
    }
    spaced
}

fn is_han(c: char) -> bool {
    matches!(
        u32::from(c),
        0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x2A6DF | 0x2A700..=0x2CEAF
    )
}
