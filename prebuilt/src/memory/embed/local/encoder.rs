//! A loaded model: its tokenizer, its BERT network, and the mean over a text's tokens.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{BertModel, Config};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::normalizers::BertNormalizer;
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::processors::bert::BertProcessing;
use tokenizers::{Result, Tokenizer, TruncationParams};

use super::models::{ModelFile, ModelSpec, TokenizerFormat};
use crate::support::wording::first_chars;

/// The tokenizer works through all of a text before it truncates. This holds 256 of the longest words.
const MAX_TEXT_CHARS: usize = 32_000;

pub(super) struct Encoder {
    tokenizer: Tokenizer,
    network: BertModel,
}

impl Encoder {
    pub(super) fn load(spec: &ModelSpec, folder: &Path) -> Result<Self> {
        let read = |file: &ModelFile| {
            read_verified(folder, file).map_err(|error| format!("{}: {error}", file.name))
        };
        let tokenizer = tokenizer(spec, &read(&spec.tokenizer)?)?;
        let weights =
            VarBuilder::from_buffered_safetensors(read(&spec.weights)?, DType::F32, &Device::Cpu)?;
        let config = Config {
            vocab_size: spec.vocabulary_size,
            num_hidden_layers: spec.layers,
            hidden_size: 384,
            intermediate_size: 1536,
            ..Config::default()
        };
        let network = BertModel::load(weights, &config)?;
        Ok(Self { tokenizer, network })
    }

    /// A vector of length 1.
    pub(super) fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let tokens = self
            .tokenizer
            .encode_fast(first_chars(text, MAX_TEXT_CHARS), true)?;
        let ids = Tensor::new(tokens.get_ids(), &Device::Cpu)?.unsqueeze(0)?;
        let states = self.network.forward(&ids, &ids.zeros_like()?, None)?;
        let mean = states.squeeze(0)?.mean(0)?;
        let length = mean.sqr()?.sum_all()?.sqrt()?;
        Ok(mean.broadcast_div(&length)?.to_vec1()?)
    }
}

fn read_verified(folder: &Path, file: &ModelFile) -> Result<Vec<u8>> {
    let source = File::open(folder.join(file.name))?;
    let mut bytes = Vec::with_capacity(usize::try_from(file.size)?);
    // One byte too many is enough to fail the check.
    source.take(file.size + 1).read_to_end(&mut bytes)?;
    file.verify(&bytes)?;
    Ok(bytes)
}

fn tokenizer(spec: &ModelSpec, file: &[u8]) -> Result<Tokenizer> {
    let mut tokenizer = match spec.tokenizer_format {
        TokenizerFormat::Json => Tokenizer::from_bytes(file)?,
        TokenizerFormat::WordPiece => {
            let pieces = WordPiece::builder()
                .vocab(WordPiece::read_bytes(file)?)
                .build()?;
            let mut tokenizer = Tokenizer::new(pieces);
            tokenizer.with_normalizer(Some(BertNormalizer::default()))?;
            tokenizer.with_pre_tokenizer(Some(BertPreTokenizer));
            tokenizer.with_post_processor(Some(BertProcessing::default()));
            tokenizer
        }
    };
    tokenizer.with_truncation(Some(TruncationParams {
        max_length: spec.max_tokens,
        ..TruncationParams::default()
    }))?;
    Ok(tokenizer)
}
