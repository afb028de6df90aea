//! Gets Google access tokens, with a credentials file or with the application default credentials.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use google_cloud_auth::credentials::service_account::AccessSpecifier;
use google_cloud_auth::credentials::{
    Builder, CacheableResource, Credentials, external_account, external_account_authorized_user,
    impersonated, service_account, user_account,
};
use reqwest::header::HeaderMap;
use serde_json::Value;
use toolwright::ToolError;

use super::variable;
use crate::OptionsError;
use crate::support::http::service::key_header;
use crate::support::http::{self, Redactor, Secret};
use crate::support::sync::lock;
use crate::support::wording::shorten;

const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Off Google Cloud, the library's request to the metadata server may never be answered.
const DEFAULT_CREDENTIALS_TIMEOUT: Duration = Duration::from_secs(5);

/// The Google identity that the tool uses.
pub(super) enum Identity {
    Token(HeaderMap),
    Account {
        file: Option<PathBuf>,
        /// Kept between calls, since it holds the current token.
        loaded: Mutex<Option<Arc<Account>>>,
    },
}

pub(super) struct Account {
    credentials: Credentials,
    /// `None` if the library found the credentials itself.
    file: Option<FileDetails>,
}

struct FileDetails {
    project: Option<String>,
    secrets: Redactor,
}

pub(super) struct Access {
    pub(super) headers: HeaderMap,
    /// The project that the credentials name.
    pub(super) project: Option<String>,
}

impl Identity {
    pub(super) fn new(token: Option<Secret>, file: Option<PathBuf>) -> Result<Self, OptionsError> {
        const OPTION: &str = "access_token";
        match (token, file) {
            (Some(_), Some(_)) => {
                let reason = "cannot be given together with `credentials_file`";
                Err(OptionsError::new(OPTION, reason))
            }
            (Some(token), None) => {
                let token = token.reveal(OPTION)?;
                key_header(OPTION, "authorization", "Bearer ", &token).map(Self::Token)
            }
            (None, file) => Ok(Self::Account {
                file,
                loaded: Mutex::default(),
            }),
        }
    }

    pub(super) async fn access(&self) -> Result<Access, ToolError> {
        let (file, loaded) = match self {
            Self::Account { file, loaded } => (file.clone(), loaded),
            Self::Token(headers) => {
                return Ok(Access {
                    headers: headers.clone(),
                    project: None,
                });
            }
        };
        // Credentials that have failed once stay failed, even after a new login, so they are
        // loaded afresh.
        let known = lock(loaded).clone();
        if let Some(account) = known
            && let Ok(access) = account.access().await
        {
            return Ok(access);
        }
        self.forget();
        let load = tokio::task::spawn_blocking(|| Account::load(file));
        let account = load.await.map_err(ToolError::new)??;
        let access = account.access().await?;
        *lock(loaded) = Some(Arc::new(account));
        Ok(access)
    }

    /// Has the next call get a new token.
    pub(super) fn forget(&self) {
        if let Self::Account { loaded, .. } = self {
            lock(loaded).take();
        }
    }
}

/// The file that a setting names, with that setting. The library would quote
/// `GOOGLE_APPLICATION_CREDENTIALS` in errors, drop its project, and ignore `CLOUDSDK_CONFIG`.
fn named_file(option: Option<PathBuf>) -> Option<(PathBuf, &'static str)> {
    const NAMED: &str = "GOOGLE_APPLICATION_CREDENTIALS";
    if let Some(path) = option {
        return Some((path, "the option `credentials_file`"));
    }
    if let Some(path) = variable(NAMED) {
        return Some((path.into(), NAMED));
    }
    let (folder, setting) = match variable("CLOUDSDK_CONFIG") {
        Some(folder) => (PathBuf::from(folder), "CLOUDSDK_CONFIG"),
        // The library would take a blank variable for a path, and look no further.
        None if env::var_os(NAMED).is_some() => (env::home_dir()?.join(".config/gcloud"), "gcloud"),
        None => return None,
    };
    let login = folder.join("application_default_credentials.json");
    login.exists().then_some((login, setting))
}

/// It has no detail, since the library's errors may quote secrets that only the library has read.
fn no_default_credentials() -> ToolError {
    ToolError::new(
        "No Google credentials: set the environment variable GOOGLE_APPLICATION_CREDENTIALS to a \
         credentials file, or run `gcloud auth application-default login`",
    )
    .with_hint(
        "Neither a gcloud login nor a metadata server gave a token. A login may have expired.",
    )
}

impl Account {
    fn load(file: Option<PathBuf>) -> Result<Self, ToolError> {
        let Some((path, setting)) = named_file(file) else {
            let built = Builder::default().with_scopes(SCOPES).build();
            return Ok(Self {
                credentials: built.map_err(|_| no_default_credentials())?,
                file: None,
            });
        };
        // The path is not quoted: people put the JSON itself in the variable.
        Self::from_file(&path).map_err(|why| {
            format!("The Google credentials file from {setting} cannot be used: {why}").into()
        })
    }

    fn from_file(path: &Path) -> Result<Self, String> {
        let json = read_json(path)?;
        let mut secrets = Redactor::default();
        add_secrets(&json, &mut secrets);
        let project = ["project_id", "quota_project_id"]
            .iter()
            .find_map(|key| Some(json[key].as_str()?.to_owned()));
        let kind = json["type"].as_str().unwrap_or_default().to_owned();
        let built = match &*kind {
            "authorized_user" => user_account::Builder::new(json).build(),
            "service_account" => service_account::Builder::new(json)
                .with_access_specifier(AccessSpecifier::from_scopes(SCOPES))
                .build(),
            "impersonated_service_account" => {
                impersonated::Builder::new(json).with_scopes(SCOPES).build()
            }
            "external_account" => external_account::Builder::new(json)
                .with_scopes(SCOPES)
                .build(),
            "external_account_authorized_user" => {
                external_account_authorized_user::Builder::new(json).build()
            }
            _ => return Err(format!("its `type` is {:?}", shorten(&kind, 80))),
        };
        Ok(Self {
            credentials: built.map_err(|error| secrets.redact(http::root_cause(&error)))?,
            file: Some(FileDetails { project, secrets }),
        })
    }

    async fn access(&self) -> Result<Access, ToolError> {
        let headers = self.credentials.headers(Default::default());
        let Some(file) = &self.file else {
            let outcome = tokio::time::timeout(DEFAULT_CREDENTIALS_TIMEOUT, headers).await;
            let Ok(Ok(CacheableResource::New { data: headers, .. })) = outcome else {
                return Err(no_default_credentials());
            };
            let billed = headers.get("x-goog-user-project");
            let project = billed.and_then(|id| Some(id.to_str().ok()?.to_owned()));
            return Ok(Access { headers, project });
        };
        let cause = match headers.await {
            Ok(CacheableResource::New { data, .. }) => {
                return Ok(Access {
                    headers: data,
                    project: file.project.clone(),
                });
            }
            Ok(CacheableResource::NotModified) => "none was returned".to_owned(),
            Err(error) => http::with_causes(&error),
        };
        let error = ToolError::new("Could not get a Google access token").with_hint(
            "The operator must check `credentials_file` or GOOGLE_APPLICATION_CREDENTIALS, or log \
             in again.",
        );
        Err(error.with("detail", shorten(&file.secrets.redact(cause), 1000)))
    }
}

fn read_json(path: &Path) -> Result<Value, String> {
    use std::io::Read;

    let mut text = String::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES).read_to_string(&mut text))
        .map_err(|error| error.to_string())?;
    serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
        .map_err(|error| format!("it is not JSON: {error}"))
}

/// A token endpoint's error is passed on, and may quote the request.
fn add_secrets(json: &Value, secrets: &mut Redactor) {
    for (key, value) in json.as_object().into_iter().flatten() {
        match (&**key, value.as_str()) {
            ("client_secret" | "refresh_token" | "private_key", Some(secret)) => {
                secrets.add(secret)
            }
            _ => add_secrets(value, secrets),
        }
    }
}
