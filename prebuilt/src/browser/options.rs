//! What an operator can set on the browser. A model sees none of it.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use crate::OptionsError;
use crate::support::options::options;
use crate::web::{ClientOptions, GuardedClient};

options! {
    /// Options of [`browser_action`](super::browser_action).
    BrowserOptions {
        /// As [`ClientOptions::allow_private_hosts`].
        allow_private_hosts: bool = false,
        /// The deadline of one action. Default: 30000.
        timeout_ms: u64 = 30_000,
        /// The most memory that any one of Chromium's processes may allocate on Linux, or 0 for no
        /// limit. Default: 4 GiB.
        memory_limit_bytes: u64 = 4 << 30,
        /// How many browsers all agents together may have. Default: 16.
        max_sessions: usize = 16,
        /// Whether `upload_file` may give a page files from the root, if the context sets one.
        /// Default: false.
        allow_uploads: bool = false,
    } and {
        executable: Option<PathBuf>,
        allowed_hosts: Option<Vec<String>>,
        allowed_addresses: Vec<String>,
        /// Holds the resolver.
        #[serde(skip)]
        client: ClientOptions,
    }
}

impl BrowserOptions {
    /// The program, as a path or as a name on the `PATH`. Default: the first of `chromium`,
    /// `chromium-browser`, `google-chrome` and `google-chrome-stable`, or on macOS the application.
    #[must_use]
    pub fn executable(mut self, program: impl Into<PathBuf>) -> Self {
        self.executable = Some(program.into());
        self
    }

    /// As [`ClientOptions::allowed_hosts`], for pages and all that they load.
    #[must_use]
    pub fn allowed_hosts(mut self, hosts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.allowed_hosts = Some(hosts.into_iter().map(Into::into).collect());
        self
    }

    /// As [`ClientOptions::allowed_addresses`].
    #[must_use]
    pub fn allowed_addresses(mut self, addresses: impl IntoIterator<Item = impl ToString>) -> Self {
        self.allowed_addresses = addresses.into_iter().map(|a| a.to_string()).collect();
        self
    }

    /// As [`ClientOptions::resolver`].
    #[must_use]
    pub fn resolver<F>(mut self, resolve: impl Fn(String) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
    {
        self.client = self.client.resolver(resolve);
        self
    }

    /// Gives the guard that the options describe.
    pub(super) fn check(&self) -> Result<GuardedClient, OptionsError> {
        OptionsError::check_positive("timeout_ms", self.timeout_ms)?;
        OptionsError::check_positive("max_sessions", self.max_sessions)?;
        let client = self
            .client
            .clone()
            .allow_private_hosts(self.allow_private_hosts)
            .allowed_addresses(&self.allowed_addresses);
        GuardedClient::new(match &self.allowed_hosts {
            Some(hosts) => client.allowed_hosts(hosts),
            None => client,
        })
    }
}
