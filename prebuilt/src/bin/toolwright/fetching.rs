//! The settings that the `toolwright` program applies to all the tools that fetch.
//!
//! They are written into each tool's table, since that is how they reach a sandbox's worker too.

use serde::Deserialize;
use serde_json::{Map, Value};
use toolwright::{Limits, Registry};
use toolwright_prebuilt::web::{ClientOptions, GuardedClient};
use url::Url;

type Tables = Map<String, Value>;

const TOOLS: &[&str] = &[
    "fetch_url",
    "web_fetch",
    "http_request",
    #[cfg(feature = "browser")]
    "browser_action",
];
/// Up to this `max_response_bytes`, the tools themselves fit a body into the default limit.
const MAX_SELF_LIMITED_BYTES: u64 = 2_000_000;

/// The `[fetching]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FetchingTable {
    allowed_hosts: Vec<String>,
}

impl FetchingTable {
    /// Gives the list to each tool that has none. A tool's own list may only narrow it.
    pub(crate) fn apply(&self, tables: &mut Tables) -> Result<(), String> {
        let options = ClientOptions::default();
        GuardedClient::new(options.allowed_hosts(&self.allowed_hosts))
            .map_err(|error| format!("[fetching]: {error}"))?;
        for tool in TOOLS {
            let Some(own) = allowed_hosts(tables, tool) else {
                // Its headers go to every host on its list, so the operator has to write that list.
                if *tool != "http_request" {
                    set(
                        tables,
                        tool,
                        "allowed_hosts",
                        self.allowed_hosts.clone().into(),
                    );
                }
                continue;
            };
            let mut entries = own.iter().filter_map(Value::as_str);
            if let Some(entry) = entries.find(|entry| !self.covers(entry)) {
                return Err(format!(
                    "[{tool}]: allowed_hosts has {entry:?}, which [fetching] does not allow"
                ));
            }
        }
        Ok(())
    }

    /// Whether the list has `entry` itself, or its host with no scheme or port.
    fn covers(&self, entry: &str) -> bool {
        let authority = entry.split_once("://").map_or(entry, |(_, rest)| rest);
        let url = Url::parse(&format!("http://{authority}")).ok();
        let host = url.as_ref().and_then(Url::host_str).unwrap_or(entry);
        self.allowed_hosts.iter().any(|allowed| {
            allowed.eq_ignore_ascii_case(entry) || allowed.eq_ignore_ascii_case(host)
        })
    }
}

pub(crate) fn allow_private_hosts(tables: &mut Tables) {
    for tool in TOOLS {
        // Creating a table for `http_request` would turn the tool on.
        if *tool != "http_request" || tables.contains_key(*tool) {
            set(tables, tool, "allow_private_hosts", true.into());
        }
    }
}

/// Limits with room for the largest body that the operator asks for.
pub(crate) fn limits(tables: &Tables) -> Limits {
    let cap = |tool| tables.get(tool)?.get("max_response_bytes")?.as_u64();
    match cap("web_fetch").max(cap("http_request")) {
        // A byte takes at most six bytes in JSON. The factor of seven leaves room for the other
        // keys.
        Some(bytes) if bytes > MAX_SELF_LIMITED_BYTES => Limits::new()
            .result_bytes(usize::try_from(bytes.saturating_mul(7)).unwrap_or(usize::MAX)),
        _ => Limits::new(),
    }
}

/// A list on one tool is no use while another reaches every host.
pub(crate) fn warn_of_open_tools(tables: &Tables, registry: &Registry) {
    let has_list = |tool: &&str| allowed_hosts(tables, tool).is_some();
    // `http_request` always has one, so its list says nothing about what the operator wants.
    let mut optional = TOOLS.iter().copied().filter(|tool| *tool != "http_request");
    let Some(limited) = optional.find(has_list) else {
        return;
    };
    for tool in TOOLS {
        if !has_list(tool) && registry.get(tool).is_some() {
            print_error!(
                "warning: [{limited}] has allowed_hosts, but {tool} can reach any public host; \
                 put the list under [fetching], or pass --without {tool}"
            );
        }
    }
}

/// A remote worker builds its browser from its own file.
pub(crate) fn warn_of_remote_browser(tables: &Tables, registry: &Registry) {
    const BROWSER: &str = "browser_action";
    if allowed_hosts(tables, BROWSER).is_some() && registry.get(BROWSER).is_some() {
        let table = if tables.contains_key("fetching") {
            "fetching"
        } else {
            BROWSER
        };
        print_error!(
            "warning: allowed_hosts under [{table}] does not bind the browser of a remote sandbox; \
             put the list in that worker's file, or pass --without {BROWSER}"
        );
    }
}

fn allowed_hosts<'a>(tables: &'a Tables, tool: &str) -> Option<&'a Vec<Value>> {
    tables.get(tool)?.get("allowed_hosts")?.as_array()
}

fn set(tables: &mut Tables, tool: &str, key: &str, value: Value) {
    tables.entry(tool).or_insert(Map::new().into())[key] = value;
}
