//! What an operator can set on the search tools. A model sees none of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::support::http::Secret;
use crate::support::options::{options, setter, strings};

/// The service behind `web_search`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchProvider {
    /// The Brave Search API.
    Brave,
    /// The Tavily Search API.
    Tavily,
}

/// Options of [`web_search`](super::web_search).
// Declared by hand, since `provider` has no default.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct WebSearchOptions {
    pub(super) provider: SearchProvider,
    pub(super) api_key: Option<Secret>,
    #[serde(default = "default_max_results")]
    pub(super) max_results: usize,
    #[serde(default = "default_timeout_ms")]
    pub(super) timeout_ms: u64,
    pub(super) base_url: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
}

fn default_max_results() -> usize {
    5
}

fn default_timeout_ms() -> u64 {
    15_000
}

impl WebSearchOptions {
    /// The default options for a service.
    pub fn new(provider: SearchProvider) -> Self {
        Self {
            provider,
            api_key: None,
            max_results: default_max_results(),
            timeout_ms: default_timeout_ms(),
            base_url: None,
            ca_file: None,
        }
    }

    setter! {
        /// The service's key. Default: the variable `BRAVE_API_KEY` or `TAVILY_API_KEY`.
        api_key: Option<Secret> => |key: impl Into<String>| Some(Secret::new(key))
    }
    setter! {
        /// The default of a call's `maxResults`, and its ceiling, from 1 to 20. Default: 5.
        max_results: usize
    }
    setter! {
        /// The deadline for a call, with all its retries. Default: 15000.
        timeout_ms: u64
    }
    setter! {
        /// Where to send requests instead of the service's own origin, such as a gateway. The
        /// API's path is added to it.
        base_url: Option<String> => |url: impl Into<String>| Some(url.into())
    }
    setter! {
        /// A PEM file of certificate authorities to trust besides the system's.
        ca_file: Option<PathBuf> => |path: impl Into<PathBuf>| Some(path.into())
    }
}

/// Declares a struct with the options that Google's two tools share, and some of its own.
macro_rules! grounded_options {
    ($(#[$doc:meta])* $name:ident, api_version = $version:literal, { $($own:tt)* }) => {
        options! {
            $(#[$doc])*
            $name {
                $($own)*
                /// The model for calls that name none.
                /// Default: `gemini-3.8-flash`.
                default_model: Option<String> = None
                    => |model: impl Into<String>| Some(model.into()),
                /// The only models that may be used. Unless `default_model` is set, the first
                /// stands in for a default that is not among them. Default: any.
                allowed_models: Option<Vec<String>> = None
                    => |models: impl IntoIterator<Item = impl Into<String>>| Some(strings(models)),
                #[doc = concat!("The version in the API's path. Default: `", $version, "`.")]
                api_version: String = $version.to_owned()
                    => |version: impl Into<String>| version.into(),
                /// The deadline for a call, with all its retries. Default: 60000.
                timeout_ms: u64 = 60_000,
                /// Where to send requests instead of the service's own origin, such as a gateway.
                /// The API's path is added to it.
                base_url: Option<String> = None => |url: impl Into<String>| Some(url.into()),
                /// A PEM file of certificate authorities to trust besides the system's.
                ca_file: Option<PathBuf> = None => |path: impl Into<PathBuf>| Some(path.into()),
            }
        }
    };
}

grounded_options! {
    /// Options of [`google_web_search`](super::google_web_search).
    GoogleWebSearchOptions, api_version = "v1beta", {
        /// The Gemini API key. Default: the variable `GOOGLE_API_KEY`, else `GEMINI_API_KEY`.
        api_key: Option<Secret> = None
            => |key: impl Into<String>| Some(Secret::new(key)),
    }
}

grounded_options! {
    /// Options of [`vertex_ai_search`](super::vertex_ai_search).
    VertexAiSearchOptions, api_version = "v1", {
        /// The project that runs the model. Default: the variable `GOOGLE_CLOUD_PROJECT`, else the
        /// project in the credentials file.
        project: Option<String> = None => |project: impl Into<String>| Some(project.into()),
        /// Where the model runs. Default: the variable `GOOGLE_CLOUD_LOCATION`, else `global`.
        location: Option<String> = None => |location: impl Into<String>| Some(location.into()),
        /// A JSON credentials file, in place of the application default credentials.
        credentials_file: Option<PathBuf> = None => |path: impl Into<PathBuf>| Some(path.into()),
        /// An OAuth token, in place of the application default credentials. It is never renewed.
        access_token: Option<Secret> = None
            => |token: impl Into<String>| Some(Secret::new(token)),
        /// The project that is billed, sent as `x-goog-user-project`. Default: the variable
        /// `GOOGLE_CLOUD_QUOTA_PROJECT`, else the one in the credentials file.
        quota_project: Option<String> = None => |project: impl Into<String>| Some(project.into()),
        /// The only data stores that may be searched, as full resource paths. Default: any.
        allowed_datastores: Option<Vec<String>> = None
            => |paths: impl IntoIterator<Item = impl Into<String>>| Some(strings(paths)),
    }
}
