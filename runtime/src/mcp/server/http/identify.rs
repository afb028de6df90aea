//! Finding out who has sent a request.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;

use super::Refusal;
use crate::Filter;
use crate::mcp::server::access::Identify;
use crate::mcp::server::run::Run;
use crate::mcp::server::users::Caller;
use crate::mcp::server::{Access, Denied, Server};
use crate::platform::{catch_async, print_error};

const ACCESS_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) async fn identify(request: &mut Parts, run: &Arc<Run>) -> Result<Arc<Caller>, Refusal> {
    let (from_token, granted) = check_token(request, &run.server).await?;
    let access = match (&run.server.access, from_token) {
        (Some(identify), _) => ask_host(identify, request, &run.server).await?,
        (None, Some(access)) => access,
        (None, None) => return Ok(run.users.anonymous()),
    };
    #[cfg(feature = "oauth")]
    let access = match request.extensions.get::<crate::mcp::Claims>() {
        Some(claims) => access.with_state(claims.clone()),
        None => access,
    };
    run.start_sweeping();
    Ok(run.users.admit(access, granted))
}

/// The token's user, and the tools that it has the scopes for. Its claims take its place in `request`.
#[cfg(feature = "oauth")]
async fn check_token(
    request: &mut Parts,
    server: &Server,
) -> Result<(Option<Access>, Filter), Refusal> {
    let Some(oauth) = &server.oauth else {
        return Ok((None, Filter::default()));
    };
    let claims = oauth.verify(&request.headers).await?;
    let access = Access::user(claims.subject());
    let granted = oauth.granted(&claims);
    request.headers.remove(http::header::AUTHORIZATION);
    request.extensions.insert(claims);
    Ok((Some(access), granted))
}

#[cfg(not(feature = "oauth"))]
async fn check_token(_: &mut Parts, _: &Server) -> Result<(Option<Access>, Filter), Refusal> {
    Ok((None, Filter::default()))
}

async fn ask_host(
    identify: &Identify,
    request: &Parts,
    server: &Server,
) -> Result<Access, Refusal> {
    let access = std::pin::pin!(async { identify(request.clone()).await });
    let access = tokio::time::timeout(ACCESS_TIMEOUT, catch_async(access)).await;
    let internal = || {
        Refusal::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The server failed to identify the caller.",
        )
    };
    match access.unwrap_or(Ok(Err(Denied::unavailable()))) {
        // Refuse an empty id, or all callers whose id is missing would be treated as one user.
        Ok(Ok(access)) if access.user_id.is_empty() => {
            print_error!(
                "toolwright: the function given to `with_access` returned an empty user id"
            );
            Err(internal())
        }
        Ok(Ok(access)) => Ok(access),
        Ok(Err(denied)) if denied.status == StatusCode::UNAUTHORIZED => {
            Err(Refusal::new(denied.status, denied)
                .with_header(WWW_AUTHENTICATE, &challenge(server)))
        }
        Ok(Err(denied)) => Err(Refusal::new(denied.status, denied)),
        Err(_panic) => Err(internal()),
    }
}

#[cfg_attr(not(feature = "oauth"), allow(unused_variables))]
fn challenge(server: &Server) -> String {
    #[cfg(feature = "oauth")]
    if let Some(oauth) = &server.oauth {
        return oauth.invalid_token_challenge();
    }
    "Bearer".to_owned()
}
