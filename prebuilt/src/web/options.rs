//! What an operator can set on the fetching tools and their client. A model sees none of it.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use serde::Deserialize;

use super::guard::Resolver;
use super::operator_headers::DefaultHeaders;
use super::request::Method;
use crate::support::http::USER_AGENT;

const TIMEOUT_MS: u64 = 15_000;

/// The options that every one of the structs below has.
pub(super) struct Network {
    pub(super) allowed_hosts: Option<Vec<String>>,
    pub(super) allow_private_hosts: bool,
    pub(super) allowed_addresses: Vec<String>,
    pub(super) max_response_bytes: usize,
    pub(super) user_agent: String,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) resolver: Resolver,
}

/// Declares a struct with the [`Network`] options and some of its own. With serde's `flatten`, a
/// misspelt key would be reported without its line and without the keys that exist.
macro_rules! options {
    ($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            allowed_hosts: Option<Vec<String>>,
            allow_private_hosts: bool,
            allowed_addresses: Vec<String>,
            max_response_bytes: usize,
            user_agent: String,
            ca_file: Option<PathBuf>,
            #[serde(skip)]
            resolver: Resolver,
            $(pub(super) $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    allowed_hosts: None,
                    allow_private_hosts: false,
                    allowed_addresses: Vec::new(),
                    max_response_bytes: 1 << 20,
                    user_agent: USER_AGENT.to_owned(),
                    ca_file: None,
                    resolver: Resolver::default(),
                    $($field: $default,)*
                }
            }
        }

        impl $name {
            /// The only hosts that may be reached. `example.com` matches that whole name on any
            /// port, `example.com:8443` one port, and `https://example.com` one origin. The address
            /// checks still apply. Default: any host.
            #[must_use]
            pub fn allowed_hosts(
                mut self,
                hosts: impl IntoIterator<Item = impl Into<String>>,
            ) -> Self {
                self.allowed_hosts = Some(hosts.into_iter().map(Into::into).collect());
                self
            }

            /// Lifts the address checks, for local development. Default: `false`.
            #[must_use]
            pub fn allow_private_hosts(mut self, allow: bool) -> Self {
                self.allow_private_hosts = allow;
                self
            }

            /// Exempts single addresses from the address checks: `10.0.0.5` on any port, or
            /// `10.0.0.5:8080` on one. Default: none.
            #[must_use]
            pub fn allowed_addresses(
                mut self,
                addresses: impl IntoIterator<Item = impl ToString>,
            ) -> Self {
                self.allowed_addresses = addresses.into_iter().map(|a| a.to_string()).collect();
                self
            }

            /// How much of a body is read, counted after decompression. Default: 1 MiB.
            #[must_use]
            pub fn max_response_bytes(mut self, bytes: usize) -> Self {
                self.max_response_bytes = bytes;
                self
            }

            /// The `user-agent` header. Default: `toolwright/` and the version.
            #[must_use]
            pub fn user_agent(mut self, user_agent: impl Into<String>) -> Self {
                self.user_agent = user_agent.into();
                self
            }

            /// A PEM file of certificate authorities to trust besides the system's.
            #[must_use]
            pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
                self.ca_file = Some(path.into());
                self
            }

            /// Replaces the system's lookup of host names. Its answers are checked like any other.
            #[must_use]
            pub fn resolver<F>(
                mut self,
                resolve: impl Fn(String) -> F + Send + Sync + 'static,
            ) -> Self
            where
                F: Future<Output = io::Result<Vec<IpAddr>>> + Send + 'static,
            {
                self.resolver = Resolver::new(resolve);
                self
            }

            pub(super) fn network(&self) -> Network {
                Network {
                    allowed_hosts: self.allowed_hosts.clone(),
                    allow_private_hosts: self.allow_private_hosts,
                    allowed_addresses: self.allowed_addresses.clone(),
                    max_response_bytes: self.max_response_bytes,
                    user_agent: self.user_agent.clone(),
                    ca_file: self.ca_file.clone(),
                    resolver: self.resolver.clone(),
                }
            }
        }
    };
}

options! {
    /// Options of [`GuardedClient`](super::GuardedClient).
    ClientOptions {
        timeout_ms: u64 = TIMEOUT_MS,
        default_headers: DefaultHeaders = DefaultHeaders::NONE,
    }
}

options! {
    /// Options of [`fetch_url`](super::fetch_url).
    FetchUrlOptions {}
}

options! {
    /// Options of [`web_fetch`](super::web_fetch).
    WebFetchOptions {
        timeout_ms: u64 = TIMEOUT_MS,
        extract: Extract = Extract::Raw,
    }
}

options! {
    /// Options of [`http_request`](super::http_request), which needs
    /// [`allowed_hosts`](Self::allowed_hosts).
    HttpRequestOptions {
        timeout_ms: u64 = TIMEOUT_MS,
        allowed_methods: Vec<Method> = vec![Method::Get, Method::Post],
        default_headers: DefaultHeaders = DefaultHeaders::NONE,
    }
}

macro_rules! timeout_setter {
    ($($name:ident),*) => {$(
        impl $name {
            /// The deadline for the lookup, all redirects and the body together. Default: 15000.
            #[must_use]
            pub fn timeout_ms(mut self, milliseconds: u64) -> Self {
                self.timeout_ms = milliseconds;
                self
            }
        }
    )*};
}

macro_rules! header_setter {
    ($($name:ident),*) => {$(
        impl $name {
            /// Adds a header to every request, in place of a caller's header of that name. It goes
            /// to any of the allowed hosts, is dropped at a redirect to another origin, and is
            /// redacted if a server echoes it.
            #[must_use]
            pub fn default_header(
                mut self,
                name: impl Into<String>,
                value: impl Into<String>,
            ) -> Self {
                self.default_headers.insert(name.into(), value.into());
                self
            }
        }
    )*};
}

timeout_setter!(ClientOptions, WebFetchOptions, HttpRequestOptions);
header_setter!(ClientOptions, HttpRequestOptions);

impl WebFetchOptions {
    /// What becomes of an HTML body. Default: [`Extract::Raw`].
    #[must_use]
    pub fn extract(mut self, extract: Extract) -> Self {
        self.extract = extract;
        self
    }
}

impl HttpRequestOptions {
    /// The methods that a model may use. Default: GET and POST.
    #[must_use]
    pub fn allowed_methods(mut self, methods: impl IntoIterator<Item = Method>) -> Self {
        self.allowed_methods = methods.into_iter().collect();
        self
    }
}

/// What [`web_fetch`](super::web_fetch) makes of an HTML body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Extract {
    /// The HTML as it came.
    Raw,
    /// Markdown, with links resolved against the final URL.
    Markdown,
    /// Plain text.
    Text,
}
