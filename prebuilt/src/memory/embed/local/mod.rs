//! all-MiniLM-L6-v2, run in this process.
//!
//! The network is small and fixed, so it is written out here over a matrix library. A general
//! inference engine and tokenizer would add minutes to every build that has this feature.

mod hub;
mod network;
mod tokenizer;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

use self::network::Network;
use self::tokenizer::Tokenizer;
use super::{EmbedError, Embedder};
use crate::memory::background;

const MODEL: &str = "sentence-transformers/all-MiniLM-L6-v2";
const VOCABULARY: &str = "vocab.txt";
const WEIGHTS: &str = "model.safetensors";

/// A text and the start of its vector. Other models have files of the very same shape.
const PROBE: (&str, [f32; 4]) = ("A short text.", [0.0046, 0.1598, 0.0154, 0.0317]);

type Listener = Arc<dyn Fn(&str, u64, Option<u64>) + Send + Sync>;

/// An [`Embedder`] that runs all-MiniLM-L6-v2 on the CPU. It reads English, up to 256 tokens a text.
///
/// The model is loaded at its first use, or by [`load`](Self::load). Clones share it.
#[derive(Clone)]
#[must_use]
pub struct LocalEmbedder {
    folder: Option<PathBuf>,
    listener: Option<Listener>,
    model: Arc<OnceCell<Arc<Model>>>,
}

impl LocalEmbedder {
    /// Takes the model from the Hugging Face cache, and downloads it (91 MB) if it is not there.
    ///
    /// It honours `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME`, `HF_HUB_OFFLINE` and
    /// `HF_HUB_DOWNLOAD_TIMEOUT`.
    pub fn from_hub() -> Self {
        Self {
            folder: None,
            listener: None,
            model: Arc::default(),
        }
    }

    /// Takes `model.safetensors` and `vocab.txt` from a folder, and downloads nothing.
    pub fn from_folder(folder: impl Into<PathBuf>) -> Self {
        Self {
            folder: Some(folder.into()),
            ..Self::from_hub()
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
    /// If the files cannot be had, or are not this model's.
    pub async fn load(&self) -> Result<(), EmbedError> {
        let this = self.clone();
        let loading = background::run(async move { Ok(this.model().await.map(drop)) });
        loading.await.map_err(EmbedError::new)?
    }

    async fn model(&self) -> Result<Arc<Model>, EmbedError> {
        let model = self.model.get_or_try_init(|| async {
            let folder = match &self.folder {
                Some(folder) => folder.clone(),
                None => hub::fetch(&[VOCABULARY, WEIGHTS], self.listener.as_ref()).await?,
            };
            let model = off_thread(move || {
                Model::read(&folder).map_err(|fault| {
                    EmbedError::new(format!(
                        "cannot load {MODEL} from {}: {fault}",
                        folder.display()
                    ))
                })
            });
            model.await?.map(Arc::new)
        });
        model.await.cloned()
    }
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, EmbedError> {
    background::run_blocking(|| Ok(work()))
        .await
        .map_err(EmbedError::new)
}

impl Embedder for LocalEmbedder {
    fn identity(&self) -> String {
        MODEL.to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        self.load().await?;
        let (model, texts) = (self.model().await?, texts.to_vec());
        off_thread(move || texts.iter().map(|text| model.embed(text)).collect()).await
    }
}

impl fmt::Debug for LocalEmbedder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEmbedder")
            .field("folder", &self.folder)
            .finish_non_exhaustive()
    }
}

struct Model {
    tokenizer: Tokenizer,
    network: Network,
}

impl Model {
    fn read(folder: &Path) -> Result<Self, String> {
        let read =
            |name| std::fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));
        let model = Self {
            tokenizer: Tokenizer::new(&String::from_utf8_lossy(&read(VOCABULARY)?))
                .ok_or_else(|| format!("{VOCABULARY} is not this model's vocabulary"))?,
            network: Network::new(&read(WEIGHTS)?)
                .map_err(|fault| format!("{WEIGHTS} is damaged or another model's ({fault})"))?,
        };
        let (text, expected) = PROBE;
        if !model
            .embed(text)
            .iter()
            .zip(expected)
            .all(|(x, y)| (x - y).abs() < 1e-3)
        {
            return Err("the files are damaged or another model's".to_owned());
        }
        Ok(model)
    }

    fn embed(&self, text: &str) -> Vec<f32> {
        self.network.embed(&self.tokenizer.encode(text))
    }
}
