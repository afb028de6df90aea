//! The OAuth flags of the `serve` command.

use clap::Args;

use crate::mcp::{self, OAuth};

#[derive(Debug, Args)]
pub(super) struct OAuthFlags {
    /// Serve many users, who each bring a JWT access token from this issuer. A tool's capabilities are
    /// the scopes that it needs
    #[arg(long, value_name = "URL", requires_all = ["http", "oauth_resource"])]
    oauth_issuer: Option<String>,
    /// This server's URL as clients reach it, such as https://tools.example.com/mcp
    #[arg(long, value_name = "URL", requires = "oauth_issuer")]
    oauth_resource: Option<String>,
    /// The audience that tokens have, if it is not the resource
    #[arg(long, value_name = "TEXT", requires = "oauth_issuer")]
    oauth_audience: Option<String>,
    /// A scope that clients are told to ask for at first; repeat it for several
    #[arg(long = "oauth-scope", value_name = "SCOPE", requires = "oauth_issuer")]
    oauth_scopes: Vec<String>,
}

impl OAuthFlags {
    pub(super) fn is_given(&self) -> bool {
        self.oauth_issuer.is_some()
    }

    pub(super) fn to_oauth(&self) -> Result<Option<OAuth>, mcp::Error> {
        let (Some(issuer), Some(resource)) = (&self.oauth_issuer, &self.oauth_resource) else {
            return Ok(None);
        };
        let mut oauth = OAuth::new(issuer, resource)?.with_basic_scopes(&self.oauth_scopes);
        if let Some(audience) = &self.oauth_audience {
            oauth = oauth.with_audience(audience);
        }
        Ok(Some(oauth))
    }
}
