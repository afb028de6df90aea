//! Turns text into vectors.

#[cfg(feature = "embed-local")]
mod local;
mod openai;
mod ranker;

use std::error::Error;
use std::fmt::{self, Display};
use std::pin::Pin;
use std::sync::Arc;

#[cfg(feature = "embed-local")]
pub use self::local::{LocalEmbedder, LocalModel};
pub use self::openai::OpenAiEmbedder;
pub use self::ranker::EmbeddingRanker;
use super::background;
use super::error::{MemoryError, Result};

/// The most that pgvector stores.
const MAX_DIMENSIONS: usize = 16_000;

/// A text that any working embedder takes.
pub(super) const SAMPLE_TEXT: &str = "A short text.";

/// Makes vectors that are close together for texts that mean much the same.
///
/// It is called on a Tokio runtime that the store owns, and must not block it.
pub trait Embedder: Send + Sync + 'static {
    /// Names the model. A store records it, and refuses to mix the vectors of two.
    fn identity(&self) -> String;

    /// One vector for each text, in order, all with the same number of dimensions.
    ///
    /// # Errors
    /// [`EmbedError::refused`] if a text is at fault, and otherwise [`EmbedError::new`].
    fn embed(
        &self,
        texts: &[String],
    ) -> impl Future<Output = Result<Vec<Vec<f32>>, EmbedError>> + Send;
}

/// Why an [`Embedder`] made no vectors. A model may be shown the message.
#[derive(Clone, Debug)]
pub struct EmbedError {
    message: String,
    is_refusal: bool,
}

impl EmbedError {
    /// The embedder is unavailable. The store tries the same texts again later.
    pub fn new(message: impl Display) -> Self {
        Self {
            message: message.to_string(),
            is_refusal: false,
        }
    }

    /// One of the texts cannot be embedded. The store finds out which, goes on without it, and
    /// tries it again later.
    pub fn refused(message: impl Display) -> Self {
        Self {
            is_refusal: true,
            ..Self::new(message)
        }
    }
}

impl Display for EmbedError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for EmbedError {}

type Vectors = Result<Vec<Vec<f32>>, EmbedError>;
type Embed = dyn Fn(Vec<String>) -> Pin<Box<dyn Future<Output = Vectors> + Send>> + Send + Sync;

/// A text's vector, or why the embedder refused it.
pub(super) type Outcome = Result<Vec<f32>, String>;

/// Wraps an embedder, checks its output and normalises its vectors to length 1.
#[derive(Clone)]
pub(super) struct CheckedEmbedder {
    identity: Arc<str>,
    embed: Arc<Embed>,
}

impl CheckedEmbedder {
    pub(super) fn new(embedder: impl Embedder) -> Self {
        let embedder = Arc::new(embedder);
        Self {
            identity: embedder.identity().into(),
            embed: Arc::new(move |texts| {
                let embedder = Arc::clone(&embedder);
                Box::pin(async move { embedder.embed(&texts).await })
            }),
        }
    }

    pub(super) fn identity(&self) -> &str {
        &self.identity
    }

    pub(super) async fn embed_one(&self, text: &str) -> Result<Vec<f32>> {
        let outcomes = self.embed_batch(vec![text.to_owned()]).await;
        let outcome = outcomes.map_err(MemoryError::embedding)?.remove(0);
        outcome.map_err(MemoryError::embedding)
    }

    /// One outcome for each text, so that a text which is refused does not hold up the rest.
    pub(super) async fn embed_each(&self, texts: Vec<String>) -> Result<Vec<Outcome>> {
        match self.embed_batch(texts.clone()).await {
            Err(error) if error.is_refusal => {}
            outcomes => return outcomes.map_err(MemoryError::embedding),
        }
        // A server also answers 400 to a wrong model or setting. Then no text is at fault.
        self.embed_one(SAMPLE_TEXT).await?;
        let mut outcomes = Vec::new();
        for text in texts {
            match self.embed_batch(vec![text]).await {
                Err(error) if error.is_refusal => outcomes.push(Err(error.message)),
                outcome => outcomes.extend(outcome.map_err(MemoryError::embedding)?),
            }
        }
        Ok(outcomes)
    }

    async fn embed_batch(&self, texts: Vec<String>) -> Result<Vec<Outcome>, EmbedError> {
        let count = texts.len();
        let runtime = background::runtime().map_err(EmbedError::new)?;
        let task = runtime.spawn((self.embed)(texts));
        let vectors = task
            .await
            .map_err(|_| EmbedError::new("the embedder panicked"))??;
        if vectors.len() != count {
            let message = format!("got {} vectors for {count} texts", vectors.len());
            return Err(EmbedError::new(message));
        }
        Ok(vectors.into_iter().map(unit).collect())
    }
}

fn unit(mut vector: Vec<f32>) -> Outcome {
    if vector.len() > MAX_DIMENSIONS {
        let dimensions = vector.len();
        return Err(format!(
            "the vector has {dimensions} dimensions, and the limit is {MAX_DIMENSIONS}"
        ));
    }
    let length = vector
        .iter()
        .map(|x| f64::from(*x).powi(2))
        .sum::<f64>()
        .sqrt();
    if !length.is_normal() {
        return Err("the vector is empty, all zeros, or not finite".to_owned());
    }
    for x in &mut vector {
        *x = (f64::from(*x) / length) as f32;
    }
    Ok(vector)
}
