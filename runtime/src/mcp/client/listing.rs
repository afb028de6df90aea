//! From a server's list of tools to tools of our own.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientRequest, ErrorCode, Icon, ListToolsRequest,
    PaginatedRequestParams,
};
use serde::Deserialize as _;
use serde_json::Value;

use super::MAX_MESSAGE_BYTES;
use super::answer::{self, Shape};
use super::connection::Connection;
use super::link::Link;
use crate::mcp::{Error, ErrorKind};
use crate::text::{quote, shorten};
use crate::tool::{MAX_NAME_LEN, is_name_char, is_portable_name};
use crate::{Output, Tool, ToolContext, ToolError};

const MAX_ENTRIES: usize = 10_000;
const MAX_PAGES: usize = 1000;
const MAX_MCP_NAME_LEN: usize = 128;
const MAX_PREFIX_LEN: usize = 48;
const MAX_QUOTED_CHARS: usize = 80;

/// A tool that a server lists and that could not be mounted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SkippedTool {
    name: String,
    reason: String,
}

impl SkippedTool {
    /// Its name on the server. It is untrusted text, and empty if there was none.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Why it cannot be used.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for SkippedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = quote(&shorten(&self.name, MAX_QUOTED_CHARS));
        write!(f, "{name} ({})", self.reason)
    }
}

/// One of a server's lists.
pub(super) struct List {
    pub(super) method: &'static str,
    /// The key of the array in each page.
    pub(super) key: &'static str,
    pub(super) request: fn(PaginatedRequestParams) -> ClientRequest,
}

/// A server that offers only resources or prompts need not know the request.
pub(super) async fn fetch_tools(connection: &Connection) -> Result<Vec<Value>, Error> {
    let tools = List {
        method: "tools/list",
        key: "tools",
        request: |page| ListToolsRequest::with_param(page).into(),
    };
    let offers_none = connection
        .server_info()
        .is_some_and(|info| info.capabilities.tools.is_none());
    match fetch(connection, tools).await {
        Err(error) if offers_none && is_unknown_method(&error) => Ok(Vec::new()),
        listed => listed,
    }
}

pub(super) fn is_unknown_method(error: &Error) -> bool {
    error
        .refusal
        .as_ref()
        .is_some_and(|refusal| refusal.code == ErrorCode::METHOD_NOT_FOUND)
}

/// Every entry of every page.
pub(super) async fn fetch(connection: &Connection, list: List) -> Result<Vec<Value>, Error> {
    let List {
        method,
        key,
        request,
    } = list;
    let broken = |reason: String| Err(Error::new(ErrorKind::Protocol, reason));
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut cursor: Option<String> = None;
    for _ in 0..MAX_PAGES {
        // An empty cursor is valid, but some servers use it to mark the last page. When it is sent
        // back, those return an error or the first page again.
        let may_have_ended = cursor.as_deref() == Some("");
        let params = PaginatedRequestParams::default().with_cursor(cursor.take());
        let mut page = match connection.request(request(params)).await {
            Err(error) if may_have_ended && error.kind() == ErrorKind::Protocol => {
                return Ok(entries);
            }
            page => page?,
        };
        bytes += page.to_string().len();
        let Some(Value::Array(listed)) = page.get_mut(key).map(Value::take) else {
            return broken(format!("its answer to {method} has no array of {key}"));
        };
        if may_have_ended && names(&listed).is_subset(&names(&entries)) {
            return Ok(entries);
        }
        entries.extend(listed);
        if entries.len() > MAX_ENTRIES || bytes > MAX_MESSAGE_BYTES {
            return broken(format!(
                "its list has more than {MAX_ENTRIES} {key} or {MAX_MESSAGE_BYTES} bytes"
            ));
        }
        match page["nextCursor"].as_str() {
            None => return Ok(entries),
            Some(next) => cursor = Some(next.to_owned()),
        }
    }
    broken(format!(
        "its list of {key} has not ended after {MAX_PAGES} pages"
    ))
}

fn names(entries: &[Value]) -> HashSet<&Value> {
    entries.iter().map(|entry| &entry["name"]).collect()
}

pub(super) fn adopt(
    entries: &[Value],
    prefix: &Arc<str>,
    link: &Arc<Link>,
) -> (Vec<Tool>, Vec<SkippedTool>) {
    let mut tools = Vec::new();
    let mut skipped = Vec::new();
    let mut taken = HashSet::new();
    let mut entries: Vec<_> = entries
        .iter()
        .map(|entry| (entry["name"].as_str().unwrap_or_default(), entry))
        .collect();
    // Of `a.b` and `a_b`, the one that needs no change keeps the name.
    entries.sort_by_key(|(name, _)| !name.chars().all(is_name_char));
    for (name, entry) in entries {
        let tool = local_name(prefix, name).and_then(|local| {
            if !taken.insert(local.clone()) {
                return Err(format!("another of its tools is also mounted as '{local}'"));
            }
            tool(local, name, entry, link).map(|tool| described(tool, entry, prefix, link))
        });
        match tool {
            Ok(tool) => tools.push(tool),
            Err(reason) => skipped.push(SkippedTool {
                name: name.to_owned(),
                reason,
            }),
        }
    }
    (tools, skipped)
}

pub(super) fn check_prefix(prefix: &str) -> Result<(), Error> {
    if prefix.is_empty() || (prefix.len() <= MAX_PREFIX_LEN && is_portable_name(prefix)) {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Settings,
        format_args!(
            "{prefix:?} cannot begin a tool's name: a prefix has at most {MAX_PREFIX_LEN} ASCII \
             letters, digits, `_` or `-`, and starts with a letter or `_`"
        ),
    ))
}

/// MCP allows more in a name than model providers do, so a legal name is changed to suit them.
fn local_name(prefix: &str, name: &str) -> Result<String, String> {
    let is_legal = |c| is_name_char(c) || matches!(c, '.' | '/');
    if !(1..=MAX_MCP_NAME_LEN).contains(&name.len()) || !name.chars().all(is_legal) {
        return Err(format!(
            "a name has 1 to {MAX_MCP_NAME_LEN} ASCII letters, digits, `_`, `-`, `.` or `/`"
        ));
    }
    let mut local = format!("{prefix}{}", name.replace(['.', '/'], "_"));
    if local.starts_with(|c: char| c.is_ascii_digit() || c == '-') {
        local.insert(0, '_');
    }
    if local.len() > MAX_NAME_LEN {
        // FNV-1a, which unlike the standard library's hash is the same in every release.
        let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| {
            (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193)
        });
        let suffix = format!("_{hash:08x}");
        local.replace_range(MAX_NAME_LEN - suffix.len().., &suffix);
    }
    Ok(local)
}

fn tool(local: String, name: &str, entry: &Value, link: &Arc<Link>) -> Result<Tool, String> {
    let schema = &entry["inputSchema"];
    if !schema.is_object() {
        return Err("it has no input schema".to_owned());
    }
    let annotations = &entry["annotations"];
    let remote = &link.remote;
    let description = entry["description"]
        .as_str()
        .filter(|text| !text.trim().is_empty())
        .or(title(entry));
    let output_schema = &entry["outputSchema"];
    let shape = Shape::of(output_schema);
    let link = link.clone();
    let remote_name = name.to_owned();
    let handler =
        move |arguments, ctx| call(link.clone(), remote_name.clone(), shape, arguments, ctx);

    let claims = |hint: &str, value: bool| remote.trusts_annotations && annotations[hint] == value;
    let is_read_only = claims("readOnlyHint", true);
    let description = description.unwrap_or(name).to_owned();
    let mut tool = Tool::remote(local, description, schema.clone(), handler)
        .map_err(|error| error.to_string())?
        .with_read_only(is_read_only)
        .with_destructive(!is_read_only && !claims("destructiveHint", false))
        .with_idempotent(claims("idempotentHint", true))
        .with_metadata("mcp_name", name);
    if !annotations.is_null() {
        tool = tool.with_metadata("mcp_annotations", annotations.clone());
    }
    if output_schema.is_object() && shape == Shape::Bare {
        tool = tool.with_output_schema(output_schema.clone());
    }
    Ok(tool)
}

fn title(entry: &Value) -> Option<&str> {
    entry["title"]
        .as_str()
        .or(entry["annotations"]["title"].as_str())
}

/// Adds what a mounted tool, resource and prompt have alike.
pub(super) fn described(mut tool: Tool, entry: &Value, prefix: &Arc<str>, link: &Link) -> Tool {
    if let Some(title) = title(entry) {
        tool = tool.with_title(title);
    }
    if let Some(timeout) = link.remote.call_timeout {
        tool = tool.with_timeout(timeout);
    }
    let icons = crate::schema::items(&entry["icons"]).iter();
    tool.with_taints(true).with_mcp(|details| {
        details.icons = icons
            .filter(|icon| Icon::deserialize(*icon).is_ok())
            .cloned()
            .collect();
        details.meta = entry["_meta"].as_object().cloned().unwrap_or_default();
        details.prefix = Some(prefix.clone());
    })
}

async fn call(
    link: Arc<Link>,
    name: String,
    shape: Shape,
    arguments: Value,
    ctx: ToolContext,
) -> Result<Output, ToolError> {
    let failure = |error: Error, consequence: &str| {
        ToolError::new(format_args!(
            "The MCP server of this tool failed: {error}.{consequence}"
        ))
        .with_source(link.blame(error))
    };
    let connection = link
        .connection()
        .await
        .map_err(|error| failure(error, " The tool did not run."))?;
    let params =
        CallToolRequestParams::new(name).with_arguments(serde_json::from_value(arguments)?);
    let result = connection
        .call(CallToolRequest::new(params), serde_json::Map::new(), ctx)
        .await
        .map_err(|error| failure(error, " The call may have done some or all of its work."))?;
    answer::read(result, shape)
}
