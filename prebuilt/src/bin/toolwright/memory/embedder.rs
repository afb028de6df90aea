//! The `[memory.embedder]` table.

#[cfg(feature = "embed-local")]
use std::path::PathBuf;

use serde::Deserialize;
use toolwright_prebuilt::Secret;
#[cfg(feature = "embed-local")]
use toolwright_prebuilt::memory::{LocalEmbedder, LocalModel};
use toolwright_prebuilt::memory::{MemoryBuilder, OpenAiEmbedder};

use super::{EmbedderUse, Result};

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub(super) enum EmbedderSettings {
    None {},
    Local(LocalSettings),
    OpenAi(OpenAiSettings),
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "embed-local", serde(deny_unknown_fields))]
pub(super) struct LocalSettings {
    #[cfg(feature = "embed-local")]
    folder: Option<PathBuf>,
    #[cfg(feature = "embed-local")]
    model: LocalModel,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OpenAiSettings {
    base_url: String,
    model: String,
    api_key: Option<Secret>,
    dimensions: Option<u32>,
    max_input_chars: Option<usize>,
}

pub(super) async fn add(
    builder: MemoryBuilder,
    settings: Option<&EmbedderSettings>,
    embedder_use: EmbedderUse,
) -> Result<MemoryBuilder> {
    match settings {
        Some(EmbedderSettings::OpenAi(openai)) => Ok(builder.embedder(openai.embedder()?)),
        Some(EmbedderSettings::Local(local)) => {
            Ok(builder.embedder(local.start(embedder_use).await?))
        }
        None if cfg!(feature = "embed-local") => {
            match LocalSettings::default().start(embedder_use).await {
                Ok(embedder) => Ok(builder.embedder(embedder)),
                // The user did not configure this model, so a failure to load it is only a warning.
                Err(error) => {
                    print_error!("warning: {error}; searching by words alone");
                    Ok(builder)
                }
            }
        }
        Some(EmbedderSettings::None {}) | None => Ok(builder),
    }
}

impl OpenAiSettings {
    fn embedder(&self) -> Result<OpenAiEmbedder> {
        let mut embedder = OpenAiEmbedder::new(&self.base_url, &self.model)?;
        if let Some(key) = &self.api_key {
            embedder = embedder.api_key(key.reveal("api_key")?);
        }
        if let Some(dimensions) = self.dimensions {
            embedder = embedder.dimensions(dimensions);
        }
        if let Some(chars) = self.max_input_chars {
            embedder = embedder.max_input_chars(chars);
        }
        Ok(embedder)
    }
}

impl LocalSettings {
    #[cfg(not(feature = "embed-local"))]
    async fn start(&self, _: EmbedderUse) -> Result<OpenAiEmbedder> {
        Err("the local embedder needs a build with the embed-local feature".into())
    }

    #[cfg(feature = "embed-local")]
    async fn start(&self, embedder_use: EmbedderUse) -> Result<LocalEmbedder> {
        let embedder = self
            .folder
            .as_ref()
            .map_or_else(LocalEmbedder::from_hub, LocalEmbedder::from_folder);
        let embedder = embedder.model(self.model).on_progress(show_progress());
        if embedder_use == EmbedderUse::Now {
            embedder.load().await?;
            return Ok(embedder);
        }
        let loading = embedder.clone();
        std::thread::spawn(move || {
            if let Err(error) = super::block_on(loading.load()) {
                print_error!(
                    "warning: {error}; searching by words alone until it loads. To do without it, \
                     set embedder.kind = \"none\" under [memory]"
                );
            }
        });
        Ok(embedder)
    }
}

/// Prints a line for every 10 MB.
#[cfg(feature = "embed-local")]
fn show_progress() -> impl Fn(&str, u64, Option<u64>) {
    use std::sync::atomic::{AtomicU64, Ordering};

    const MEGABYTE: u64 = 1_000_000;
    let shown = AtomicU64::new(0);
    move |file, done, total| {
        let step = done / (10 * MEGABYTE);
        if shown.swap(step, Ordering::Relaxed) != step || (Some(done) == total && step > 0) {
            let rounded = |bytes: u64| bytes.saturating_add(MEGABYTE / 2) / MEGABYTE;
            let total = total.map_or(String::new(), |total| format!(" of {}", rounded(total)));
            print_error!("downloading {file}: {}{total} MB", rounded(done));
        }
    }
}
