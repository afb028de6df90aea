//! Finds Google's application default credentials, and gets tokens with them.
//!
//! Google's library gets and renews the tokens. The search for credentials is ours, because the
//! library's ends in a request to the metadata server on any machine, where a model should be told
//! at once which variable is missing.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use google_cloud_auth::credentials::service_account::AccessSpecifier;
use google_cloud_auth::credentials::{
    CacheableResource, Credentials, external_account, external_account_authorized_user,
    impersonated, mds, service_account, user_account,
};
use reqwest::header::HeaderMap;
use serde_json::Value;
use toolwright::ToolError;

use super::variable;
use crate::OptionsError;
use crate::support::http::service::key_header;
use crate::support::http::{self, Redactor, Secret};
use crate::support::wording::{failure, shorten};

const SCOPES: [&str; 1] = ["https://www.googleapis.com/auth/cloud-platform"];
const GCLOUD_FILE: &str = "application_default_credentials.json";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The first names a metadata server. Cloud Run, Cloud Functions and App Engine set the others.
const ON_GOOGLE_CLOUD: [&str; 5] = [
    "GCE_METADATA_HOST",
    "K_SERVICE",
    "CLOUD_RUN_JOB",
    "FUNCTION_TARGET",
    "GAE_SERVICE",
];

/// Whom the tool acts as.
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

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Debug, PartialEq)]
enum Source {
    /// With the setting that led to it.
    File(PathBuf, &'static str),
    MetadataServer,
}

fn find(variable: impl Fn(&str) -> Option<String>) -> Option<Source> {
    const NAMED: &str = "GOOGLE_APPLICATION_CREDENTIALS";
    if let Some(path) = variable(NAMED) {
        return Some(Source::File(path.into(), NAMED));
    }
    let (home, folder) = match cfg!(windows) {
        true => ("APPDATA", "gcloud"),
        false => ("HOME", ".config/gcloud"),
    };
    let gcloud = variable("CLOUDSDK_CONFIG")
        .map(PathBuf::from)
        .or_else(|| Some(Path::new(&variable(home)?).join(folder)));
    match gcloud.map(|folder| folder.join(GCLOUD_FILE)) {
        Some(path) if path.exists() => Some(Source::File(path, "gcloud's login")),
        _ => (ON_GOOGLE_CLOUD.iter())
            .any(|name| variable(name).is_some())
            .then_some(Source::MetadataServer),
    }
}

impl Account {
    fn load(file: Option<PathBuf>) -> Result<Self, ToolError> {
        let named = file.map(|path| Source::File(path, "the option `credentials_file`"));
        match named.or_else(|| find(variable)) {
            // The path is not quoted: people put the JSON itself in the variable.
            Some(Source::File(path, setting)) => Self::from_file(&path).map_err(|why| {
                format!("The Google credentials file from {setting} cannot be used: {why}").into()
            }),
            Some(Source::MetadataServer) => Ok(Self {
                credentials: (mds::Builder::default().with_scopes(SCOPES).build())
                    .map_err(ToolError::new)?,
                project: None,
                secrets: Redactor::default(),
            }),
            None => Err(failure(
                "No Google credentials: set the environment variable \
                 GOOGLE_APPLICATION_CREDENTIALS to a credentials file, or run \
                 `gcloud auth application-default login`",
                "On Compute Engine or GKE, the operator can set \
                 GCE_METADATA_HOST=metadata.google.internal instead.",
            )),
        }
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
            project,
            secrets,
        })
    }

    async fn access(&self) -> Result<Access, ToolError> {
        let cause = match self.credentials.headers(Default::default()).await {
            Ok(CacheableResource::New { data, .. }) => {
                return Ok(Access {
                    headers: data,
                    project: self.project.clone(),
                });
            }
            Ok(CacheableResource::NotModified) => "none was returned".to_owned(),
            Err(error) => Vec::from_iter(http::causes(&error).map(ToString::to_string)).join(": "),
        };
        let error = failure(
            "Could not get a Google access token",
            "The operator must check `credentials_file` or GOOGLE_APPLICATION_CREDENTIALS, or log \
             in again.",
        );
        Err(error.with("detail", shorten(&self.secrets.redact(cause), 1000)))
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

#[cfg(test)]
mod tests {
    use super::{GCLOUD_FILE, Source, find};

    fn find_with(variables: &[(&str, &str)]) -> Option<Source> {
        let variable = |name: &str| variables.iter().find(|(known, _)| *known == name);
        find(|name| Some(variable(name)?.1.to_owned()))
    }

    #[test]
    fn the_metadata_server_comes_last_and_only_where_the_environment_tells_of_one() {
        let gcloud = tempfile::tempdir().unwrap();
        let config = ("CLOUDSDK_CONFIG", gcloud.path().to_str().unwrap());
        let cloud_run = ("K_SERVICE", "shop");
        assert_eq!(find_with(&[]), None);
        assert_eq!(find_with(&[config]), None);
        assert_eq!(
            find_with(&[config, cloud_run]),
            Some(Source::MetadataServer)
        );

        let login = gcloud.path().join(GCLOUD_FILE);
        std::fs::write(&login, "{}").unwrap();
        let named = ("GOOGLE_APPLICATION_CREDENTIALS", "key.json");
        assert_eq!(
            find_with(&[config, cloud_run]),
            Some(Source::File(login, "gcloud's login"))
        );
        assert_eq!(
            find_with(&[config, cloud_run, named]),
            Some(Source::File("key.json".into(), named.0))
        );
    }
}
