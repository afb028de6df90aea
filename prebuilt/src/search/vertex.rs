//! `vertex_ai_search`.

use std::sync::LazyLock;

use reqwest::header::HeaderValue;
use serde_json::json;
use toolwright::{State, Tool, ToolError, tool};

use super::credentials::Identity;
use super::grounded::{self, Answer, DEFAULT_MODEL, Question, is_name};
use super::options::VertexAiSearchOptions;
use super::variable;
use crate::OptionsError;
use crate::support::http::registry_timeout;
use crate::support::http::service::{Api, BaseUrl, Service};
use crate::support::http::transport::Query;
use crate::support::wording::MAX_CHARS;

static API: Api = Api {
    name: "Vertex AI search",
    terms: super::REQUEST_POLICY,
    credentials: "the tool's options or GOOGLE_APPLICATION_CREDENTIALS, and that the account has \
                  the permission discoveryengine.servingConfigs.search",
    diagnose: grounded::diagnose,
};

static DISCOVERED: LazyLock<Vertex> = LazyLock::new(|| {
    Vertex::new(VertexAiSearchOptions::default()).expect("the default options are valid")
});

/// An option that the environment can supply, and that becomes part of a URL or a header.
struct Setting {
    option: &'static str,
    variable: &'static str,
    is_valid: fn(&str) -> bool,
}

const PROJECT: Setting = Setting {
    option: "project",
    variable: "GOOGLE_CLOUD_PROJECT",
    is_valid: is_project,
};
const QUOTA_PROJECT: Setting = Setting {
    option: "quota_project",
    variable: "GOOGLE_CLOUD_QUOTA_PROJECT",
    is_valid: is_project,
};
const LOCATION: Setting = Setting {
    option: "location",
    variable: "GOOGLE_CLOUD_LOCATION",
    is_valid: |location| is_name(location) && !location.contains('.'),
};

impl Setting {
    fn check(&self, value: Option<String>) -> Result<Option<String>, OptionsError> {
        match value {
            Some(value) if !(self.is_valid)(&value) => {
                let reason = format!("is not a valid ID: {value:?}");
                Err(OptionsError::new(self.option, reason))
            }
            value => Ok(value),
        }
    }

    fn or_variable(&self, option: Option<&String>) -> Result<Option<String>, ToolError> {
        self.check(option.cloned().or_else(|| variable(self.variable)))
            .map_err(|_| format!("{} is not a valid ID", self.variable).into())
    }
}

struct Vertex {
    service: Service,
    identity: Identity,
    api_version: String,
    base_url: Option<BaseUrl>,
    project: Option<String>,
    quota_project: Option<String>,
    location: Option<String>,
}

impl Vertex {
    fn new(options: VertexAiSearchOptions) -> Result<Self, OptionsError> {
        grounded::check_api_version(&options.api_version)?;
        Ok(Self {
            service: Service::new(&API, options.timeout_ms, options.ca_file.as_deref())?,
            identity: Identity::new(options.access_token, options.credentials_file)?,
            api_version: options.api_version,
            base_url: options
                .base_url
                .as_deref()
                .map(BaseUrl::parse)
                .transpose()?,
            project: PROJECT.check(options.project)?,
            quota_project: QUOTA_PROJECT.check(options.quota_project)?,
            location: LOCATION.check(options.location)?,
        })
    }

    async fn query(&self, question: &Question<'_>, datastore: &str) -> Result<Query, ToolError> {
        let location = LOCATION.or_variable(self.location.as_ref())?;
        let location = location.as_deref().unwrap_or("global");
        let own_origin = origin(location);
        let base = BaseUrl::choose(
            self.base_url.as_ref(),
            "GOOGLE_VERTEX_BASE_URL",
            &own_origin,
        )?;
        let project = PROJECT.or_variable(self.project.as_ref())?;
        let quota_project = QUOTA_PROJECT.or_variable(self.quota_project.as_ref())?;

        let mut access = self.identity.access().await?;
        let project = project.or(access.project).ok_or(
            "No Google Cloud project: set the environment variable GOOGLE_CLOUD_PROJECT, or the \
             option `project`",
        )?;
        if let Some(billed) = quota_project.and_then(|id| HeaderValue::try_from(id).ok()) {
            access.headers.insert("x-goog-user-project", billed);
        }
        #[rustfmt::skip]
        let path = [
            &self.api_version, "projects", &project, "locations", location,
            "publishers", "google", "models", &question.method(),
        ];
        let tool = json!({"retrieval": {"vertexAiSearch": {"datastore": datastore}}});
        Ok(Query {
            url: base.join(path),
            credentials: access.headers,
            body: Some(question.body(&tool)),
        })
    }
}

fn origin(location: &str) -> String {
    match location {
        "global" => "https://aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        _ => format!("https://{location}-aiplatform.googleapis.com"),
    }
}

/// An older project's ID has its domain before it, as in `example.com:shop`.
fn is_project(id: &str) -> bool {
    id.split(':').all(is_name) && !id.starts_with('.')
}

fn is_datastore(path: &str) -> bool {
    matches!(
        Vec::from_iter(path.splitn(9, '/'))[..],
        ["projects", project, "locations", location, "collections", collection, "dataStores", id]
            if is_project(project) && [location, collection, id].into_iter().all(is_name)
    )
}

pub(super) fn build(options: VertexAiSearchOptions) -> Result<Tool, OptionsError> {
    let tool = vertex_ai_search_tool().with_timeout(registry_timeout(options.timeout_ms));
    let allowed = options.allowed_models.as_deref();
    let tool = grounded::choose_models(tool, allowed, options.default_model.as_deref())?;
    let option = "allowed_datastores";
    let allowed = options.allowed_datastores.as_deref();
    let tool = grounded::allow_only(tool, "datastore", option, allowed, is_datastore)?;
    Ok(tool.with_state(Vertex::new(options)?))
}

/// Have Gemini answer a question from the documents in a Vertex AI Search data store, and return
/// its answer with the sources.
#[tool(tags = ["search", "google", "vertex_ai"], capabilities = ["network_access"], read_only, taints, timeout_ms = 65000, overridable)]
async fn vertex_ai_search(
    /// The question, or what to search for.
    query: &str,
    /// The data store's full resource path:
    /// projects/PROJECT/locations/LOCATION/collections/COLLECTION/dataStores/ID.
    datastore: &str,
    /// The Gemini model that writes the answer.
    #[arg(default = DEFAULT_MODEL, pattern = "^[A-Za-z0-9._-]+$")]
    model: &str,
    /// The most characters of the answer to return.
    #[arg(default = MAX_CHARS, min = 1, max = MAX_CHARS, clamp)]
    max_chars: usize,
    configured: Option<State<Vertex>>,
) -> Result<Answer, ToolError> {
    let vertex = configured.as_deref().unwrap_or_else(|| &DISCOVERED);
    let question = Question::new(query, model, max_chars)?;
    let datastore = datastore.trim();
    if datastore.is_empty() {
        return Err("datastore is required".into());
    }
    if !is_datastore(datastore) {
        return Err(
            ToolError::new("datastore is not a full resource path").with_hint(
                "Write projects/PROJECT/locations/LOCATION/collections/COLLECTION/dataStores/ID.",
            ),
        );
    }
    let reply = vertex.service.ask(vertex.query(&question, datastore)).await;
    let reply = reply.inspect_err(|error| {
        if error.get("status").is_some_and(|status| status == 401) {
            vertex.identity.forget();
        }
    })?;
    question.answer(&reply, &vertex.service)
}

#[cfg(test)]
mod tests {
    use super::origin;

    #[test]
    fn each_kind_of_location_has_its_own_host() {
        assert_eq!(
            ["global", "us", "eu", "europe-west4"].map(origin),
            [
                "https://aiplatform.googleapis.com",
                "https://aiplatform.us.rep.googleapis.com",
                "https://aiplatform.eu.rep.googleapis.com",
                "https://europe-west4-aiplatform.googleapis.com",
            ]
        );
    }
}
