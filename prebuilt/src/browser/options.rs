//! What an operator can set on the browser. A model sees none of it.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use serde::Deserialize;

use crate::OptionsError;
use crate::web::{ClientOptions, GuardedClient};

/// Options of [`browser_action`](super::browser_action).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BrowserOptions {
    pub(super) executable: Option<PathBuf>,
    pub(super) allowed_hosts: Option<Vec<String>>,
    allow_private_hosts: bool,
    allowed_addresses: Vec<String>,
    pub(super) timeout_ms: u64,
    pub(super) memory_limit_bytes: u64,
    pub(super) max_sessions: usize,
    /// Holds the resolver.
    #[serde(skip)]
    client: ClientOptions,
}

impl Default for BrowserOptions {
    fn default() -> Self {
        Self {
            executable: None,
            allowed_hosts: None,
            allow_private_hosts: false,
            allowed_addresses: Vec::new(),
            timeout_ms: 30_000,
            memory_limit_bytes: 4 << 30,
            max_sessions: 16,
            client: ClientOptions::default(),
        }
    }
}

impl BrowserOptions {
    /// The program, as a path or as a name on the `PATH`. Default: the first of `chromium`,
    /// `chromium-browser`, `google-chrome` and `google-chrome-stable`.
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

    /// As [`ClientOptions::allow_private_hosts`].
    #[must_use]
    pub fn allow_private_hosts(mut self, allow: bool) -> Self {
        self.allow_private_hosts = allow;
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

    /// The deadline of one action. Default: 30000.
    #[must_use]
    pub fn timeout_ms(mut self, milliseconds: u64) -> Self {
        self.timeout_ms = milliseconds;
        self
    }

    /// The most memory that any one of Chromium's processes may allocate, or 0 for no limit.
    /// Default: 4 GiB.
    #[must_use]
    pub fn memory_limit_bytes(mut self, bytes: u64) -> Self {
        self.memory_limit_bytes = bytes;
        self
    }

    /// How many browsers all agents together may have. Default: 16.
    #[must_use]
    pub fn max_sessions(mut self, count: usize) -> Self {
        self.max_sessions = count;
        self
    }

    /// Gives the guard that the options describe.
    pub(super) fn check(&self) -> Result<GuardedClient, OptionsError> {
        OptionsError::check_positive("timeout_ms", self.timeout_ms)?;
        OptionsError::check_positive("max_sessions", self.max_sessions)?;
        let client = (self.client.clone())
            .allow_private_hosts(self.allow_private_hosts)
            .allowed_addresses(&self.allowed_addresses);
        GuardedClient::new(match &self.allowed_hosts {
            Some(hosts) => client.allowed_hosts(hosts),
            None => client,
        })
    }
}
