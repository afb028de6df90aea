//! The issuer's public keys: finding them, and following their rotation.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use jsonwebtoken::{Algorithm, DecodingKey, Header};
use reqwest::{Client, Url, redirect};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::mcp::MIB;
use crate::platform::{Instant, lock, print_error};

/// After this the keys are fetched again, so that one which was withdrawn stops working.
const FRESH_FOR: Duration = Duration::from_secs(5 * 60);
/// While the issuer cannot be reached, its last keys serve for this long.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
/// Anybody can send a token with an unknown key, and must not be able to flood the issuer by that.
const MIN_FETCH_INTERVAL: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = MIB;

pub(super) struct Key {
    id: Option<String>,
    algorithm: Option<Algorithm>,
    pub(super) public: DecodingKey,
}

impl Key {
    /// `None` for a key that is not for signatures, or of a kind that is not known.
    fn read(entry: Value) -> Option<Self> {
        let jwk: Jwk = serde_json::from_value(entry).ok()?;
        let common = &jwk.common;
        if !matches!(common.public_key_use, None | Some(PublicKeyUse::Signature)) {
            return None;
        }
        let algorithm = common
            .key_algorithm
            .as_ref()
            .map(|name| name.to_string().parse());
        Some(Self {
            id: common.key_id.clone(),
            algorithm: algorithm.transpose().ok()?,
            public: DecodingKey::from_jwk(&jwk).ok()?,
        })
    }

    fn matches(&self, token: &Header) -> bool {
        (token.kid.is_none() || token.kid == self.id)
            && self.algorithm.is_none_or(|own| own == token.alg)
            && self.public.family() == token.alg.family()
    }
}

pub(super) struct Keys {
    issuer: String,
    client: Client,
    known: Mutex<Option<(Vec<Arc<Key>>, Instant)>>,
    /// When the last fetch ended. It is held during a fetch, so that requests share one.
    last_fetch: tokio::sync::Mutex<Option<Instant>>,
}

/// The issuer's keys cannot be fetched.
pub(super) struct Unreachable;

impl Keys {
    pub(super) fn new(issuer: &str) -> Result<Self, String> {
        let url = secure_url(issuer)?;
        let mut client = Client::builder().redirect(redirect::Policy::none());
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            // Loading the system's certificates is slow, and fails in a container that has none.
            client = client.tls_certs_only([]);
        }
        let client = client.timeout(FETCH_TIMEOUT).build();
        Ok(Self {
            issuer: issuer.to_owned(),
            client: client.map_err(|error| format!("cannot be reached without TLS: {error}"))?,
            known: Mutex::default(),
            last_fetch: tokio::sync::Mutex::default(),
        })
    }

    /// The keys that may have signed a token with this header.
    pub(super) async fn matching(
        self: &Arc<Self>,
        token: &Header,
    ) -> Result<Vec<Arc<Key>>, Unreachable> {
        if let Some((keys, age)) = self.known(token)
            && !keys.is_empty()
        {
            if age > FRESH_FOR && self.last_fetch.try_lock().is_ok() {
                tokio::spawn(self.clone().refresh());
            }
            return Ok(keys);
        }
        // In a task, so that a client which hangs up cannot abort the fetch and begin another.
        let _ = tokio::spawn(self.clone().refresh()).await;
        self.known(token).map(|(keys, _)| keys).ok_or(Unreachable)
    }

    fn known(&self, token: &Header) -> Option<(Vec<Arc<Key>>, Duration)> {
        let known = lock(&self.known);
        let (keys, fetched) = known.as_ref()?;
        let matching = keys.iter().filter(|key| key.matches(token)).cloned();
        (fetched.elapsed() < USABLE_FOR).then(|| (matching.collect(), fetched.elapsed()))
    }

    async fn refresh(self: Arc<Self>) {
        let asked = Instant::now();
        let mut last_fetch = self.last_fetch.lock().await;
        match *last_fetch {
            Some(ended) if ended > asked => return,
            Some(ended) => tokio::time::sleep_until(ended + MIN_FETCH_INTERVAL).await,
            None => {}
        }
        match self.fetch().await {
            Ok(keys) => *lock(&self.known) = Some((keys, Instant::now())),
            Err(cause) => print_error!(
                "toolwright: cannot get the keys of {}: {cause}",
                self.issuer
            ),
        }
        *last_fetch = Some(Instant::now());
    }

    async fn fetch(&self) -> Result<Vec<Arc<Key>>, String> {
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<Value>,
        }

        let set: KeySet = self.get(self.keys_url().await?).await?;
        Ok(set
            .keys
            .into_iter()
            .filter_map(Key::read)
            .map(Arc::new)
            .collect())
    }

    /// From the issuer's metadata, at the places of RFC 8414 and of OpenID Connect.
    async fn keys_url(&self) -> Result<Url, String> {
        #[derive(Deserialize)]
        struct Metadata {
            issuer: String,
            jwks_uri: String,
        }

        let mut url = secure_url(&self.issuer)?;
        let path = url.path().trim_end_matches('/').to_owned();
        let mut places = vec![
            format!("/.well-known/oauth-authorization-server{path}"),
            format!("/.well-known/openid-configuration{path}"),
            format!("{path}/.well-known/openid-configuration"),
        ];
        places.dedup();
        let mut failures = Vec::new();
        for place in places {
            url.set_path(&place);
            match self.get::<Metadata>(url.clone()).await {
                Ok(found) if found.issuer == self.issuer => {
                    return secure_url(&found.jwks_uri)
                        .map_err(|why| format!("its jwks_uri {why}"));
                }
                Ok(found) => failures.push(format!("{url} names the issuer {:?}", found.issuer)),
                Err(failure) => failures.push(failure),
            }
        }
        Err(failures.join("; "))
    }

    async fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T, String> {
        let failed =
            |error: reqwest::Error| format!("{url}: {}", crate::mcp::error::root_cause(&error));
        let mut response = self.client.get(url.clone()).send().await.map_err(failed)?;
        if !response.status().is_success() {
            return Err(format!("{url} has status {}", response.status()));
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            body.extend_from_slice(&chunk);
            if body.len() > MAX_DOCUMENT_BYTES {
                return Err(format!("{url} is larger than {MAX_DOCUMENT_BYTES} bytes"));
            }
        }
        serde_json::from_slice(&body).map_err(|error| format!("{url} cannot be read: {error}"))
    }
}

/// The caller prefixes the error with what the URL is for.
pub(super) fn secure_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{text:?} is not a URL: {error}"))?;
    if url.scheme() != "https" && !(url.scheme() == "http" && is_loopback(&url)) {
        return Err(format!(
            "{text:?} must begin with https://, unless it is on loopback"
        ));
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
