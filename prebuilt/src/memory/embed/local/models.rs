//! The models that can be run, each pinned to its files' digests.

use aws_lc_rs::digest::{SHA256, digest};
use serde::Deserialize;

/// A model that a [`LocalEmbedder`](super::LocalEmbedder) can run. Each gives 384 dimensions.
///
/// Needs the `embed-local` feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub enum LocalModel {
    /// all-MiniLM-L6-v2 (91 MB) reads English, and the first 256 tokens of a text. Its files are
    /// `model.safetensors` and `vocab.txt`.
    #[default]
    #[serde(rename = "all-MiniLM-L6-v2")]
    AllMiniLmL6V2,
    /// paraphrase-multilingual-MiniLM-L12-v2 (480 MB) reads some 50 languages, and the first 128
    /// tokens of a text. Its files are `model.safetensors` and `tokenizer.json`.
    #[serde(rename = "paraphrase-multilingual-MiniLM-L12-v2")]
    ParaphraseMultilingualMiniLmL12V2,
}

pub(super) struct ModelSpec {
    /// Its name on the hub, and its identity in a store.
    pub(super) repository: &'static str,
    /// Pinned, since stored vectors must stay comparable with new ones.
    pub(super) revision: &'static str,
    pub(super) tokenizer: ModelFile,
    pub(super) tokenizer_format: TokenizerFormat,
    pub(super) weights: ModelFile,
    pub(super) layers: usize,
    pub(super) vocabulary_size: usize,
    /// The length that it was trained on, with the marks at both ends.
    pub(super) max_tokens: usize,
}

pub(super) enum TokenizerFormat {
    /// The vocabulary of an uncased BERT, one token a line.
    WordPiece,
    Json,
}

pub(super) struct ModelFile {
    pub(super) name: &'static str,
    pub(super) size: u64,
    sha256: &'static str,
}

impl ModelFile {
    pub(super) fn verify(&self, bytes: &[u8]) -> Result<(), String> {
        let found = digest(&SHA256, bytes);
        let found: String = found
            .as_ref()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect();
        if found != self.sha256 {
            return Err(format!(
                "it is damaged or another model's: its SHA-256 is not {}",
                self.sha256
            ));
        }
        Ok(())
    }
}

impl LocalModel {
    pub(super) fn spec(self) -> &'static ModelSpec {
        match self {
            Self::AllMiniLmL6V2 => &ModelSpec {
                repository: "sentence-transformers/all-MiniLM-L6-v2",
                revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
                tokenizer: ModelFile {
                    name: "vocab.txt",
                    size: 231_508,
                    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
                },
                tokenizer_format: TokenizerFormat::WordPiece,
                weights: ModelFile {
                    name: "model.safetensors",
                    size: 90_868_376,
                    sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
                },
                layers: 6,
                vocabulary_size: 30_522,
                max_tokens: 256,
            },
            Self::ParaphraseMultilingualMiniLmL12V2 => &ModelSpec {
                repository: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
                revision: "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
                tokenizer: ModelFile {
                    name: "tokenizer.json",
                    size: 9_081_518,
                    sha256: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
                },
                tokenizer_format: TokenizerFormat::Json,
                weights: ModelFile {
                    name: "model.safetensors",
                    size: 470_641_600,
                    sha256: "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
                },
                layers: 12,
                vocabulary_size: 250_037,
                max_tokens: 128,
            },
        }
    }
}
