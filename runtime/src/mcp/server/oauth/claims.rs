//! What a verified access token says.

use std::fmt;
use std::sync::Arc;

use serde_json::{Map, Value};

/// The claims of a verified access token, without the token. A tool takes them as
/// `State<Claims>`, and the function of [`with_access`](crate::mcp::Server::with_access) finds them
/// in the request's extensions.
#[derive(Clone)]
pub struct Claims(Arc<Map<String, Value>>);

impl Claims {
    pub(super) fn new(claims: Map<String, Value>) -> Self {
        Self(Arc::new(claims))
    }

    /// The claim `sub`, which names the user.
    pub fn subject(&self) -> &str {
        self.get("sub").and_then(Value::as_str).unwrap_or_default()
    }

    /// Those of the claim `scope` or `scp`, which issuers write as one text or as a list.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        let listed = match self.get("scope").or(self.get("scp")) {
            Some(Value::Array(scopes)) => scopes.as_slice(),
            Some(text) => std::slice::from_ref(text),
            None => &[],
        };
        listed
            .iter()
            .filter_map(Value::as_str)
            .flat_map(str::split_whitespace)
    }

    /// Any claim, such as `email` or `groups`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }
}

/// Leaves out the other claims, which may be personal.
impl fmt::Debug for Claims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Claims")
            .field("subject", &self.subject())
            .finish_non_exhaustive()
    }
}
