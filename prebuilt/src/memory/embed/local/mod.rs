//! An embedding model that runs in this process, on candle.

mod encoder;
mod hub;
mod models;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::OnceCell;

use self::encoder::Encoder;
pub use self::models::LocalModel;
use super::{EmbedError, Embedder};
use crate::memory::background;

type Listener = Arc<dyn Fn(&str, u64, Option<u64>) + Send + Sync>;

/// An [`Embedder`] that runs a [`LocalModel`] on the CPU.
///
/// The model is loaded at its first use, or by [`load`](Self::load). Clones share it.
///
/// Needs the `embed-local` feature. Each file's SHA-256 is checked whenever the model is loaded.
#[derive(Clone)]
#[must_use]
pub struct LocalEmbedder {
    folder: Option<PathBuf>,
    listener: Option<Listener>,
    model: LocalModel,
    encoder: Arc<OnceCell<Arc<Encoder>>>,
}

impl LocalEmbedder {
    /// Takes the model from the Hugging Face cache, and downloads it if it is not there.
    ///
    /// It honours `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME`, `HF_HUB_OFFLINE` and
    /// `HF_HUB_DOWNLOAD_TIMEOUT`.
    pub fn from_hub() -> Self {
        Self {
            folder: None,
            listener: None,
            model: LocalModel::default(),
            encoder: Arc::default(),
        }
    }

    /// Takes the model's files from a folder, and downloads nothing.
    pub fn from_folder(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..Self::from_hub()
        }
    }

    /// Default: [`LocalModel::AllMiniLmL6V2`], for English.
    pub fn model(self, model: LocalModel) -> Self {
        Self {
            model,
            encoder: Arc::default(),
            ..self
        }
    }

    /// Calls `listener` during a download, with the file's name, the bytes so far and the total.
    pub fn on_progress(
        mut self,
        listener: impl Fn(&str, u64, Option<u64>) + Send + Sync + 'static,
    ) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }

    /// Loads the model now, so that no tool call waits for a download.
    ///
    /// # Errors
    /// If the files cannot be had, or their SHA-256 is not this model's.
    pub async fn load(&self) -> Result<(), EmbedError> {
        self.encoder().await.map(drop)
    }

    /// Loading goes on if the caller stops waiting, so that the next one need not start again.
    async fn encoder(&self) -> Result<Arc<Encoder>, EmbedError> {
        let this = self.clone();
        let loading = background::run(async move {
            Ok(this.encoder.get_or_try_init(|| this.read()).await.cloned())
        });
        loading.await.map_err(EmbedError::new)?
    }

    async fn read(&self) -> Result<Arc<Encoder>, EmbedError> {
        let spec = self.model.spec();
        let folder = match &self.folder {
            Some(folder) => folder.clone(),
            None => hub::fetch(spec, self.listener.as_ref()).await?,
        };
        off_thread(move || match Encoder::load(spec, &folder) {
            Ok(encoder) => Ok(Arc::new(encoder)),
            Err(error) => Err(format!(
                "cannot load {} from {}: {error}",
                spec.repository,
                folder.display()
            )
            .into()),
        })
        .await
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> tokenizers::Result<T> + Send + 'static,
) -> Result<T, EmbedError> {
    let outcome = background::run_blocking(|| Ok(work())).await;
    outcome.map_err(EmbedError::new)?.map_err(EmbedError::new)
}

impl Embedder for LocalEmbedder {
    fn identity(&self) -> String {
        self.model.spec().repository.to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let encoder = self.encoder().await?;
        let texts = texts.to_vec();
        off_thread(move || texts.iter().map(|text| encoder.embed(text)).collect()).await
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEmbedder")
            .field("model", &self.model)
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}
