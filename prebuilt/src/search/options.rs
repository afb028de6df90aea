//! What an operator can set on the search tools. A model sees none of it.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::support::http::Secret;

const GROUNDED_TIMEOUT_MS: u64 = 60_000;

/// The service behind [`web_search`](super::web_search).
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
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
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

    /// The service's key. Default: the variable `BRAVE_API_KEY` or `TAVILY_API_KEY`.
    #[must_use]
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(Secret::Literal(key.into()));
        self
    }

    /// The default of a call's `maxResults`, and its ceiling, from 1 to 20. Default: 5.
    #[must_use]
    pub fn max_results(mut self, results: usize) -> Self {
        self.max_results = results;
        self
    }
}

/// Options of [`google_web_search`](super::google_web_search).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GoogleWebSearchOptions {
    pub(super) api_key: Option<Secret>,
    pub(super) default_model: Option<String>,
    pub(super) allowed_models: Option<Vec<String>>,
    pub(super) api_version: String,
    pub(super) timeout_ms: u64,
    pub(super) base_url: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
}

impl Default for GoogleWebSearchOptions {
    fn default() -> Self {
        Self {
            api_key: None,
            default_model: None,
            allowed_models: None,
            api_version: "v1beta".to_owned(),
            timeout_ms: GROUNDED_TIMEOUT_MS,
            base_url: None,
            ca_file: None,
        }
    }
}

impl GoogleWebSearchOptions {
    /// The Gemini API key. Default: the variable `GOOGLE_API_KEY`, else `GEMINI_API_KEY`.
    #[must_use]
    pub fn api_key(mut self, key: impl Into<String>) -> Self {
        self.api_key = Some(Secret::Literal(key.into()));
        self
    }
}

/// Options of [`vertex_ai_search`](super::vertex_ai_search).
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VertexAiSearchOptions {
    pub(super) project: Option<String>,
    pub(super) location: Option<String>,
    pub(super) credentials_file: Option<PathBuf>,
    pub(super) access_token: Option<Secret>,
    pub(super) quota_project: Option<String>,
    pub(super) allowed_datastores: Option<Vec<String>>,
    pub(super) default_model: Option<String>,
    pub(super) allowed_models: Option<Vec<String>>,
    pub(super) api_version: String,
    pub(super) timeout_ms: u64,
    pub(super) base_url: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
}

impl Default for VertexAiSearchOptions {
    fn default() -> Self {
        Self {
            project: None,
            location: None,
            credentials_file: None,
            access_token: None,
            quota_project: None,
            allowed_datastores: None,
            default_model: None,
            allowed_models: None,
            api_version: "v1".to_owned(),
            timeout_ms: GROUNDED_TIMEOUT_MS,
            base_url: None,
            ca_file: None,
        }
    }
}

impl VertexAiSearchOptions {
    /// The project that runs the model. Default: the variable `GOOGLE_CLOUD_PROJECT`, else the
    /// project in the credentials file.
    #[must_use]
    pub fn project(mut self, project: impl Into<String>) -> Self {
        self.project = Some(project.into());
        self
    }

    /// Where the model runs. Default: the variable `GOOGLE_CLOUD_LOCATION`, else `global`.
    #[must_use]
    pub fn location(mut self, location: impl Into<String>) -> Self {
        self.location = Some(location.into());
        self
    }

    /// A JSON credentials file, in place of the application default credentials.
    #[must_use]
    pub fn credentials_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.credentials_file = Some(path.into());
        self
    }

    /// An OAuth token, in place of the application default credentials. It is never renewed.
    #[must_use]
    pub fn access_token(mut self, token: impl Into<String>) -> Self {
        self.access_token = Some(Secret::Literal(token.into()));
        self
    }

    /// The project that is billed, sent as `x-goog-user-project`. Default: the variable
    /// `GOOGLE_CLOUD_QUOTA_PROJECT`, else the one in the credentials file.
    #[must_use]
    pub fn quota_project(mut self, project: impl Into<String>) -> Self {
        self.quota_project = Some(project.into());
        self
    }

    /// The only data stores that may be searched, as full resource paths. Default: any.
    #[must_use]
    pub fn allowed_datastores(
        mut self,
        datastores: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.allowed_datastores = Some(datastores.into_iter().map(Into::into).collect());
        self
    }
}

macro_rules! service_setters {
    ($($name:ident waits $timeout:literal),*) => {$(
        impl $name {
            #[doc = concat!("The deadline for a call, with all its retries. Default: ", $timeout, ".")]
            #[must_use]
            pub fn timeout_ms(mut self, milliseconds: u64) -> Self {
                self.timeout_ms = milliseconds;
                self
            }

            /// Where to send requests instead of the service's own origin, such as a gateway. The
            /// API's path is added to it.
            #[must_use]
            pub fn base_url(mut self, url: impl Into<String>) -> Self {
                self.base_url = Some(url.into());
                self
            }

            /// A PEM file of certificate authorities to trust besides the system's.
            #[must_use]
            pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
                self.ca_file = Some(path.into());
                self
            }
        }
    )*};
}

macro_rules! model_setters {
    ($($name:ident speaks $version:literal),*) => {$(
        impl $name {
            /// The model for calls that name none, or name the default in the tool's schema.
            /// Default: `gemini-3.8-flash`.
            #[must_use]
            pub fn default_model(mut self, model: impl Into<String>) -> Self {
                self.default_model = Some(model.into());
                self
            }

            /// The only models that may be used. Unless `default_model` is set, the first stands in
            /// for a default that is not among them. Default: any.
            #[must_use]
            pub fn allowed_models(
                mut self,
                models: impl IntoIterator<Item = impl Into<String>>,
            ) -> Self {
                self.allowed_models = Some(models.into_iter().map(Into::into).collect());
                self
            }

            #[doc = concat!("The version in the API's path. Default: `", $version, "`.")]
            #[must_use]
            pub fn api_version(mut self, version: impl Into<String>) -> Self {
                self.api_version = version.into();
                self
            }
        }
    )*};
}

service_setters!(
    WebSearchOptions waits 15000,
    GoogleWebSearchOptions waits 60000,
    VertexAiSearchOptions waits 60000
);
model_setters!(GoogleWebSearchOptions speaks "v1beta", VertexAiSearchOptions speaks "v1");
