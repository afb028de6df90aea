//! `web_fetch`.

use toolwright::{State, ToolContext, ToolError, tool};

use super::page::{Conversion, Page};
use super::{GuardedClient, default_client};

pub(super) struct WebFetch {
    pub(super) client: GuardedClient,
    pub(super) conversion: Conversion,
}

/// Fetch a URL with GET and return the status and the body as text. A 4xx or 5xx status is
/// returned like any other.
#[tool(tags = ["web", "fetch", "network"], capabilities = ["network_access"], read_only, taints, timeout_ms = 20000, overridable)]
pub(super) async fn web_fetch(
    /// An absolute http or https URL.
    url: &str,
    ctx: &ToolContext,
    configured: Option<State<WebFetch>>,
) -> Result<Page, ToolError> {
    let (client, conversion) = match &configured {
        Some(tool) => (&tool.client, tool.conversion),
        None => (default_client(), Conversion::None),
    };
    Page::read_as_result(client.get(url).await?, conversion, client, ctx).await
}
