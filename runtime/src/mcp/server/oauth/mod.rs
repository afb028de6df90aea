//! The server as an OAuth 2.1 resource server: its metadata, its challenges and its scopes.

mod claims;
mod keys;
mod token;

pub use claims::Claims;

use std::fmt;
use std::sync::Arc;

use http::StatusCode;
use http::header::{HeaderMap, WWW_AUTHENTICATE};
use http::request::Parts;
use reqwest::Url;
use serde_json::json;

use super::http::{Refusal, Response, bearer_token, whole};
use super::{Denied, Server};
use crate::mcp::{Error, ErrorKind};
use crate::{Filter, Tool};
use keys::{Keys, secure_url};
use token::Rejection;

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Accepts requests that carry a JWT access token from one issuer. A tool's capabilities are the
/// scopes that its caller needs. Needs the `oauth` feature.
///
/// ```
/// use toolwright::Registry;
/// use toolwright::mcp::{OAuth, Server};
///
/// let oauth = OAuth::new("https://login.example.com", "https://shop.example.com/mcp")?;
/// assert_eq!(oauth.metadata_path(), "/.well-known/oauth-protected-resource/mcp");
/// let service = Server::new(Registry::new()).with_oauth(oauth).into_service();
/// # Ok::<(), toolwright::mcp::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct OAuth {
    issuer: String,
    resource: String,
    origin: String,
    metadata_path: String,
    audience: Option<String>,
    basic_scopes: Vec<String>,
    /// Each broad scope with one that it stands for.
    implied_scopes: Vec<(String, String)>,
    keys: Arc<Keys>,
}

impl Server {
    /// Requires an access token of every HTTP request. Its subject is the user, unless
    /// [`with_access`](Self::with_access) makes something else of its [`Claims`].
    #[must_use]
    pub fn with_oauth(mut self, oauth: OAuth) -> Self {
        self.oauth = Some(Arc::new(oauth));
        self
    }
}

impl OAuth {
    /// `issuer` is written exactly as in its tokens' `iss`. `resource` is this server's URL as clients
    /// reach it, which a token must have as its audience. Both are `https`, or on loopback.
    ///
    /// Nothing is fetched before the first request.
    pub fn new(issuer: &str, resource: &str) -> Result<Self, Error> {
        let faulty = |what, why| Error::new(ErrorKind::Settings, format_args!("the {what} {why}"));
        let url = secure_url(resource).map_err(|why| faulty("resource", why))?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err(faulty(
                "resource",
                format!("{resource:?} must have no query or fragment"),
            ));
        }
        Ok(Self {
            issuer: issuer.to_owned(),
            resource: canonical(&url),
            origin: url.origin().ascii_serialization(),
            metadata_path: format!("{WELL_KNOWN}{}", url.path().trim_end_matches('/')),
            audience: None,
            basic_scopes: Vec::new(),
            implied_scopes: Vec::new(),
            keys: Arc::new(Keys::new(issuer).map_err(|why| faulty("issuer", why))?),
        })
    }

    /// Expects this audience in place of the resource, for an issuer that names an API by an id.
    pub fn with_audience(mut self, audience: impl Into<String>) -> Self {
        self.audience = Some(audience.into());
        self
    }

    /// Sets the scopes that a client is told to ask for at first. It asks for more when it is refused.
    pub fn with_basic_scopes(
        mut self,
        scopes: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        self.basic_scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Makes a token with the scope `broad` as good as one with all of `implied` too.
    pub fn with_implied_scopes(
        mut self,
        broad: &str,
        implied: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let pairs = implied
            .into_iter()
            .map(|scope| (broad.to_owned(), scope.into()));
        self.implied_scopes.extend(pairs);
        self
    }

    /// Where clients look for the metadata. It is outside the server's own path, so route it to the
    /// [`Service`](super::Service) as well.
    pub fn metadata_path(&self) -> &str {
        &self.metadata_path
    }

    pub(super) fn is_metadata_path(&self, path: &str) -> bool {
        path == self.metadata_path || path == WELL_KNOWN
    }

    /// The document of RFC 9728.
    pub(super) fn metadata(&self) -> Response {
        let mut metadata = json!({
            "resource": self.resource,
            "authorization_servers": [self.issuer],
            "bearer_methods_supported": ["header"],
        });
        if !self.basic_scopes.is_empty() {
            metadata["scopes_supported"] = json!(self.basic_scopes);
        }
        whole(StatusCode::OK, "application/json", metadata.to_string())
    }

    pub(super) async fn verify(&self, headers: &HeaderMap) -> Result<Claims, Refusal> {
        if headers.get_all(http::header::AUTHORIZATION).iter().count() > 1 {
            let refusal = Refusal::new(
                StatusCode::BAD_REQUEST,
                "The request has two Authorization headers.",
            );
            let challenge = self.challenge(Some("invalid_request"), &[]);
            return Err(refusal.with_header(WWW_AUTHENTICATE, &challenge));
        }
        let Some(token) = bearer_token(headers) else {
            let refusal = Refusal::new(StatusCode::UNAUTHORIZED, "An access token is needed.");
            return Err(
                refusal.with_header(WWW_AUTHENTICATE, &self.challenge(None, &self.basic_scopes))
            );
        };
        self.verify_token(token)
            .await
            .map_err(|rejection| match rejection {
                Rejection::Invalid(reason) => Refusal::new(
                    StatusCode::UNAUTHORIZED,
                    format_args!("The access token {reason}."),
                )
                .with_header(WWW_AUTHENTICATE, &self.invalid_token_challenge()),
                Rejection::Unreachable => {
                    Refusal::new(StatusCode::SERVICE_UNAVAILABLE, Denied::unavailable())
                }
            })
    }

    /// The tools that a token has the scopes for.
    pub(super) fn granted(&self, claims: &Claims) -> Filter {
        let mut scopes: Vec<_> = claims.scopes().collect();
        while let Some((_, more)) = self.implied_scopes.iter().find(|(broad, implied)| {
            scopes.contains(&broad.as_str()) && !scopes.contains(&implied.as_str())
        }) {
            scopes.push(more);
        }
        Filter::within_capabilities(scopes)
    }

    /// A tool that does not exist for the caller needs no scopes, so that a refusal does not reveal it.
    pub(super) fn check_scopes(&self, tool: Option<&Tool>, request: &Parts) -> Result<(), Refusal> {
        let (Some(tool), Some(claims)) = (tool, request.extensions.get::<Claims>()) else {
            return Ok(());
        };
        if self.granted(claims).matches(tool) {
            return Ok(());
        }
        let mut scopes = tool.capabilities().to_vec();
        let text = format!("This needs the scopes: {}.", scopes.join(" "));
        // A client of an older revision asks for just those of the challenge, and would lose the rest.
        if request.headers.contains_key("mcp-session-id") {
            let held = claims.scopes().map(str::to_owned);
            scopes.extend(held.filter(|scope| !tool.capabilities().contains(scope)));
        }
        let challenge = self.challenge(Some("insufficient_scope"), &scopes);
        Err(Refusal::new(StatusCode::FORBIDDEN, text).with_header(WWW_AUTHENTICATE, &challenge))
    }

    pub(super) fn invalid_token_challenge(&self) -> String {
        self.challenge(Some("invalid_token"), &self.basic_scopes)
    }

    fn challenge(&self, error: Option<&str>, scopes: &[String]) -> String {
        let is_scope_char = |c: char| c.is_ascii_graphic() && c != '"' && c != '\\';
        let scopes = scopes
            .iter()
            .filter(|scope| scope.chars().all(is_scope_char));
        let scopes = Vec::from_iter(scopes.map(String::as_str)).join(" ");
        let mut parts = Vec::from_iter(error.map(|error| format!("error=\"{error}\"")));
        if !scopes.is_empty() {
            parts.push(format!("scope=\"{scopes}\""));
        }
        parts.push(format!(
            "resource_metadata=\"{}{}\"",
            self.origin, self.metadata_path
        ));
        format!("Bearer {}", parts.join(", "))
    }
}

/// Parsing has made the scheme and the host lower case.
fn canonical(url: &Url) -> String {
    url.as_str().trim_end_matches('/').to_owned()
}

impl fmt::Debug for OAuth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OAuth")
            .field("issuer", &self.issuer)
            .field("resource", &self.resource)
            .finish_non_exhaustive()
    }
}
