//! Downloads the model into the cache that Hugging Face's own clients use.

use std::env;
use std::error::Error;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::Client;
use tempfile::NamedTempFile;

use super::{Listener, MODEL};
use crate::http::variable;
use crate::memory::EmbedError;
use crate::memory::error::with_causes;

/// Pinned, since stored vectors must stay comparable with new ones.
const REVISION: &str = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41";
const MAX_FILE_BYTES: u64 = 256 << 20;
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

/// The folder that holds all of `files`.
pub(super) async fn fetch(
    files: &[&str],
    listener: Option<&Listener>,
) -> Result<PathBuf, EmbedError> {
    let cache =
        cache().ok_or_else(|| EmbedError::new("there is no home directory; set HF_HOME"))?;
    let repository = format!("models--{}", MODEL.replace('/', "--"));
    let folder = cache.join(repository).join("snapshots").join(REVISION);
    for file in files.iter().filter(|file| !folder.join(file).is_file()) {
        download(file, &folder, listener).await.map_err(|error| {
            EmbedError::new(format!(
                "cannot download {file} of {MODEL}: {}",
                with_causes(&*error)
            ))
        })?;
    }
    Ok(folder)
}

async fn download(
    file: &str,
    folder: &Path,
    listener: Option<&Listener>,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let is_on = |value: String| matches!(&*value.to_lowercase(), "1" | "on" | "true" | "yes");
    if variable("HF_HUB_OFFLINE").is_some_and(is_on) {
        return Err("HF_HUB_OFFLINE is set".into());
    }
    let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
    let url = format!(
        "{}/{MODEL}/resolve/{REVISION}/{file}",
        endpoint.trim_end_matches('/')
    );
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|seconds| seconds.parse().ok());
    let timeout = Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS));
    let client = Client::builder()
        .connect_timeout(timeout)
        .read_timeout(timeout)
        .build()?;
    let response = client
        .get(url)
        .send()
        .await
        .and_then(reqwest::Response::error_for_status);
    let mut response = response.map_err(reqwest::Error::without_url)?;
    // A hotel's or a company's sign-in page must not end up in the cache.
    let media_type = response.headers().get("content-type");
    if media_type.is_some_and(|media_type| media_type.as_bytes().starts_with(b"text/html")) {
        return Err("the server sent a web page instead".into());
    }

    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    let (mut done, total) = (0, response.content_length());
    while let Some(chunk) = response
        .chunk()
        .await
        .map_err(reqwest::Error::without_url)?
    {
        done += chunk.len() as u64;
        if done > MAX_FILE_BYTES {
            return Err(format!("it exceeds {MAX_FILE_BYTES} bytes").into());
        }
        draft.write_all(&chunk)?;
        if let Some(listener) = listener {
            listener(file, done, total);
        }
    }
    // A cache is often filled by one account and read by another.
    #[cfg(unix)]
    draft
        .as_file()
        .set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644))?;
    draft.as_file().sync_all()?;
    draft.persist(folder.join(file))?;
    Ok(())
}
