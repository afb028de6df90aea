//! Downloads a model into the cache that Hugging Face's own clients use.

use std::env;
use std::error::Error;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::{Client, Response, Url};
use tempfile::NamedTempFile;

use super::Listener;
use super::models::{ModelFile, ModelSpec};
use crate::memory::EmbedError;
use crate::support::http::transport::is_loopback;
use crate::support::http::variable;
use crate::support::http::with_causes;

/// How long the server may stay silent.
const DEFAULT_TIMEOUT_SECONDS: u64 = 30;

fn cache() -> Option<PathBuf> {
    let path = |name| {
        let path = PathBuf::from(variable(name)?);
        match path.strip_prefix("~") {
            Ok(rest) => Some(env::home_dir()?.join(rest)),
            Err(_) => Some(path),
        }
    };
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    path("HF_HUB_CACHE").or_else(|| Some(home()?.join("hub")))
}

/// The folder that holds the model's files.
pub(super) async fn fetch(
    spec: &ModelSpec,
    listener: Option<&Listener>,
) -> Result<PathBuf, EmbedError> {
    let cache =
        cache().ok_or_else(|| EmbedError::new("there is no home directory; set HF_HOME"))?;
    let repository = format!("models--{}", spec.repository.replace('/', "--"));
    let folder = cache.join(repository).join("snapshots").join(spec.revision);
    for file in [&spec.tokenizer, &spec.weights] {
        if !folder.join(file.name).is_file()
            && let Err(error) = download(spec, file, &folder, listener).await
        {
            let cause = with_causes(&*error);
            return Err(EmbedError::new(format!(
                "cannot download {} of {}: {cause}",
                file.name, spec.repository
            )));
        }
    }
    Ok(folder)
}

/// The file is held in memory until it is verified, so a download that is killed leaves nothing.
async fn download(
    spec: &ModelSpec,
    file: &ModelFile,
    folder: &Path,
    listener: Option<&Listener>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let is_on = |value: String| matches!(&*value.to_lowercase(), "1" | "on" | "true" | "yes");
    if variable("HF_HUB_OFFLINE").is_some_and(is_on) {
        return Err("HF_HUB_OFFLINE is set".into());
    }
    fs::create_dir_all(folder)?;
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let path = format!(
        "{}/resolve/{}/{}",
        spec.repository, spec.revision, file.name
    );
    let url = Url::parse(&format!("{}/{path}", endpoint.trim_end_matches('/')))?;
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
    let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
    let mut client = Client::builder()
        .connect_timeout(timeout)
        .read_timeout(timeout);
    if is_loopback(&url) {
        client = client.no_proxy();
    }
    let request = client.build()?.get(url);
    let response = request.send().await.and_then(Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;

    let mut bytes = Vec::new();
    while bytes.len() as u64 <= file.size
        && let Some(chunk) = response
            .chunk()
            .await
            .map_err(reqwest::Error::without_url)?
    {
        bytes.extend_from_slice(&chunk);
        if let Some(listener) = listener {
            listener(file.name, bytes.len() as u64, Some(file.size));
        }
    }
    file.verify(&bytes)?;

    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(&bytes)?;
    // A cache is often filled by one account and read by another.
    #[cfg(unix)]
    draft
        .as_file()
        .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(file.name))?;
    Ok(())
}
