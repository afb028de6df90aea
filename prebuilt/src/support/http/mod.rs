//! The HTTP client code that several families share.

#[cfg(any(feature = "agents", feature = "memory", feature = "search"))]
pub(crate) mod google;
#[cfg(any(feature = "agents", feature = "memory"))]
pub(crate) mod openai;
#[cfg(any(feature = "agents", feature = "memory", feature = "search"))]
pub(crate) mod retry;
mod secret;
#[cfg(any(feature = "agents", feature = "memory", feature = "search"))]
pub(crate) mod service;
#[cfg(any(feature = "agents", feature = "memory", feature = "search"))]
pub(crate) mod transport;

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Certificate, Client, ClientBuilder, Response, redirect};
use tokio::sync::OnceCell;

pub use self::secret::Secret;
pub(crate) use self::secret::{Redactor, sensitive_header};
use crate::OptionsError;

pub(crate) const USER_AGENT: &str = concat!("toolwright/", env!("CARGO_PKG_VERSION"));

/// A model may visit any number of hosts, and each idle connection holds a file descriptor.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE_PER_HOST: usize = 8;

/// The registry's time-out for a tool that keeps a deadline of its own. It comes later, so that
/// the model reads the tool's account of what stalled, and a page that came late is converted.
pub(crate) fn registry_timeout(timeout_ms: u64) -> Duration {
    Duration::from_millis(timeout_ms) + Duration::from_secs(5)
}

/// A pool of connections that follows no redirects.
///
/// It is set up by its first request, since that reads the system's certificates.
pub(crate) struct Pool {
    client: OnceCell<Client>,
    extra_roots: Vec<Certificate>,
    configure: Arc<dyn Fn(ClientBuilder) -> ClientBuilder + Send + Sync>,
}

impl Pool {
    pub(crate) fn new(
        extra_roots: Vec<Certificate>,
        configure: impl Fn(ClientBuilder) -> ClientBuilder + Send + Sync + 'static,
    ) -> Self {
        Self {
            client: OnceCell::new(),
            extra_roots,
            configure: Arc::new(configure),
        }
    }

    pub(crate) async fn client(&self) -> Result<&Client, String> {
        let set_up = || async {
            let roots = self.extra_roots.clone();
            let configure = self.configure.clone();
            let build = move || {
                let builder = || configure(common_settings());
                // On a system that has no certificates, plain HTTP and `ca_file` still work.
                builder()
                    .tls_certs_merge(roots.clone())
                    .build()
                    .or_else(|_| builder().tls_certs_only(roots).build())
                    .map_err(|error| root_cause(&error))
            };
            let built = tokio::task::spawn_blocking(build).await;
            built.map_err(|error| error.to_string())?
        };
        self.client.get_or_try_init(set_up).await
    }
}

fn common_settings() -> ClientBuilder {
    // Another crate may turn on more of reqwest's features; none of them is to change these tools.
    // Brotli and zstd would let a server choose how much memory its decoder takes.
    Client::builder()
        .tls_backend_rustls()
        .http1_only()
        .no_brotli()
        .no_zstd()
        .redirect(redirect::Policy::none())
        .pool_idle_timeout(IDLE_TIMEOUT)
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
}

/// The certificates in the `ca_file` option.
pub(crate) fn extra_roots(ca_file: Option<&Path>) -> Result<Vec<Certificate>, OptionsError> {
    let Some(path) = ca_file else {
        return Ok(Vec::new());
    };
    let invalid_value = |reason: &str| {
        OptionsError::new(
            "ca_file",
            format!("names {}, which {reason}", path.display()),
        )
    };
    let pem =
        std::fs::read(path).map_err(|error| invalid_value(&format!("cannot be read: {error}")))?;
    Certificate::from_pem_bundle(pem.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&pem))
        .ok()
        .filter(|roots| !roots.is_empty())
        .ok_or_else(|| invalid_value("holds no PEM certificate"))
}

/// The start of a body, after decompression.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) bytes: Vec<u8>,
    pub(crate) truncated: bool,
}

impl Body {
    /// Reads no further than it takes to know that there is more than `max_bytes`. If this fails or
    /// is dropped, what has arrived is kept, as a truncated body.
    pub(crate) async fn read(
        &mut self,
        response: &mut Response,
        max_bytes: usize,
    ) -> Result<(), String> {
        let broken = |error| format!("the body is incomplete or corrupt: {}", root_cause(&error));
        self.truncated = true;
        while let Some(chunk) = response.chunk().await.map_err(broken)? {
            let room = max_bytes - self.bytes.len();
            self.bytes
                .extend_from_slice(&chunk[..chunk.len().min(room)]);
            if chunk.len() > room {
                return Ok(());
            }
        }
        self.truncated = false;
        Ok(())
    }
}

/// An error and its sources, outermost first.
pub(crate) fn causes<'a>(
    error: &'a (dyn Error + 'static),
) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// An error and its causes on one line, for libraries whose outermost message says little.
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    Vec::from_iter(causes(error).map(ToString::to_string)).join(": ")
}

/// What went wrong at the bottom. The layers above only say that a request failed, with its URL.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).last().unwrap_or(error).to_string()
}

/// An environment variable, unless it is unset or blank.
pub(crate) fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    Some(value.trim().to_owned()).filter(|value| !value.is_empty())
}
