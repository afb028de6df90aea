//! What an operator can set on the browser. A model sees none of it.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use crate::OptionsError;
use crate::support::options::{options, strings};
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
        /// The program, as a path or as a name on the `PATH`. Default: the first of `chromium`,
        /// `chromium-browser`, `google-chrome` and `google-chrome-stable`, or on macOS the
        /// application.
        executable: Option<PathBuf> = None => |program: impl Into<PathBuf>| Some(program.into()),
        /// As [`ClientOptions::allowed_hosts`], for pages and all that they load.
        allowed_hosts: Option<Vec<String>> = None
            => |hosts: impl IntoIterator<Item = impl Into<String>>| Some(strings(hosts)),
        /// As [`ClientOptions::allowed_addresses`].
        allowed_addresses: Vec<String> = Vec::new()
            => |addresses: impl IntoIterator<Item = impl ToString>|
                addresses.into_iter().map(|address| address.to_string()).collect(),
    } and {
        /// Holds the resolver.
        #[serde(skip)]
        client: ClientOptions,
    }
}

impl BrowserOptions {
    /// As [`ClientOptions::resolver`].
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
