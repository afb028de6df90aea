//! What an operator can set on the fetching tools and their client. A model sees none of it.

use std::io;
use std::net::IpAddr;
use std::path::PathBuf;

use serde::Deserialize;

use super::guard::Resolver;
use super::operator_headers::DefaultHeaders;
use super::request::Method;
use crate::support::http::USER_AGENT;
use crate::support::options::{options, strings};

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
macro_rules! network_options {
    ($(#[$doc:meta])* $name:ident { $($own:tt)* } $(and { $($without_setter:tt)* })?) => {
        options! {
            $(#[$doc])*
            $name {
                /// The only hosts that may be reached. `example.com` matches that whole name on any
                /// port, `example.com:8443` one port, and `https://example.com` one origin. The
                /// address checks still apply. Default: any host.
                allowed_hosts: Option<Vec<String>> = None
                    => |hosts: impl IntoIterator<Item = impl Into<String>>| Some(strings(hosts)),
                /// Lifts the address checks, for local development. Default: `false`.
                allow_private_hosts: bool = false,
                /// Exempts single addresses from the address checks: `10.0.0.5` on any port, or
                /// `10.0.0.5:8080` on one, in which case its other ports stay blocked. Default: none.
                allowed_addresses: Vec<String> = Vec::new()
                    => |addresses: impl IntoIterator<Item = impl ToString>|
                        addresses.into_iter().map(|address| address.to_string()).collect(),
                /// How much of a body is read, counted after decompression. Default: 1 MiB.
                max_response_bytes: usize = 1 << 20,
                /// The `user-agent` header. Default: `toolwright/` and the version.
                user_agent: String = USER_AGENT.to_owned() => |name: impl Into<String>| name.into(),
                /// A PEM file of certificate authorities to trust besides the system's.
                ca_file: Option<PathBuf> = None => |path: impl Into<PathBuf>| Some(path.into()),
                $($own)*
            } and {
                #[serde(skip)]
                resolver: Resolver,
                $($($without_setter)*)?
            }
        }

        impl $name {
            /// Replaces the system's lookup of host names. Its answers are checked like any other.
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

network_options! {
    /// Options of [`GuardedClient`](super::GuardedClient).
    ClientOptions {
        /// The deadline for the lookup, all redirects and the body together. Default: 15000.
        timeout_ms: u64 = TIMEOUT_MS,
    } and {
        default_headers: DefaultHeaders,
    }
}

network_options! {
    /// Options of [`fetch_url`](super::fetch_url).
    FetchUrlOptions {}
}

network_options! {
    /// Options of [`web_fetch`](super::web_fetch).
    WebFetchOptions {
        /// The deadline for the lookup, all redirects and the body together. Default: 15000.
        timeout_ms: u64 = TIMEOUT_MS,
        /// What becomes of an HTML body. Default: [`Extract::Raw`].
        extract: Extract = Extract::Raw,
    }
}

network_options! {
    /// Options of [`http_request`](super::http_request), which needs
    /// [`allowed_hosts`](Self::allowed_hosts).
    HttpRequestOptions {
        /// The deadline for the lookup, all redirects and the body together. Default: 15000.
        timeout_ms: u64 = TIMEOUT_MS,
        /// The methods that a model may use. Default: GET and POST.
        allowed_methods: Vec<Method> = vec![Method::Get, Method::Post]
            => |methods: impl IntoIterator<Item = Method>| methods.into_iter().collect(),
    } and {
        default_headers: DefaultHeaders,
    }
}

impl ClientOptions {
    /// Adds a header to every request, in place of a caller's header of that name. It goes to any
    /// of the allowed hosts, is dropped at a redirect to another origin, and is redacted if a
    /// server echoes it.
    pub fn default_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.default_headers.insert(name.into(), value.into());
        self
    }
}

impl HttpRequestOptions {
    /// As [`ClientOptions::default_header`].
    pub fn default_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.default_headers.insert(name.into(), value.into());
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
