//! Mounting another server's tools.

mod answer;
mod channel;
mod child;
mod connection;
mod http;
mod link;
mod listing;
#[cfg(feature = "mcp-server")]
mod primitives;
mod remote;
mod tap;

pub(crate) use channel::Channel;
pub use listing::SkippedTool;
pub use remote::Remote;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use super::{Error, ErrorKind, MIB};
use crate::text::list;
use crate::{Registry, Tool};
use link::Link;

/// Room for the largest result that the default limits allow, with its images in Base64.
const MAX_MESSAGE_BYTES: usize = 64 * MIB;
const LISTED_FAULTS: usize = 20;

impl Registry {
    /// Connects to an MCP server and adds its tools, each with `prefix` directly before its name.
    /// If anything fails, the registry stays as it was. Needs the `mcp-client` feature.
    ///
    /// The tools keep the connection open, so the [`Mount`] may be dropped.
    ///
    /// ```no_run
    /// use std::process::Command;
    /// use toolwright::mcp::Remote;
    /// use toolwright::{Registry, ToolContext};
    ///
    /// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// let mut registry = Registry::new();
    /// registry.mount("git_", Remote::command(Command::new("mcp-server-git"))).await?;
    /// let result = registry.call("git_git_status", r#"{"repo_path": "."}"#, &ToolContext::new()).await;
    /// # Ok(()) }
    /// ```
    pub async fn mount(&mut self, prefix: &str, remote: Remote) -> Result<Mount, Error> {
        let mount = remote.connect(prefix).await?;
        let mut extended = self.clone();
        for tool in mount.tools() {
            // A name that another party chose never replaces a tool, even an overridable one.
            if extended.get(tool.name()).is_some() || extended.register(tool.clone()).is_err() {
                let clash = format!(
                    "the registry already has a tool named '{}'; choose another prefix",
                    tool.name()
                );
                return Err(mount.link.blame(Error::new(ErrorKind::Tools, clash)));
            }
        }
        *self = extended;
        Ok(mount)
    }
}

impl Remote {
    /// Connects and lists the tools without registering them, for a host that first picks some or
    /// gives them tags and capabilities. See [`Registry::mount`].
    pub async fn connect(self, prefix: &str) -> Result<Mount, Error> {
        listing::check_prefix(prefix)?;
        let mut mount = Mount {
            link: Arc::new(Link::new(self)),
            prefix: prefix.into(),
            entries: Vec::new(),
            tools: Vec::new(),
            skipped: Vec::new(),
            revision: String::new(),
            instructions: None,
        };
        let listed = mount.refresh().await;
        listed.map_err(|error| mount.link.blame(error))?;
        Ok(mount)
    }
}

/// The tools of a connected MCP server.
///
/// The connection closes, and a child process ends, when this and all of its tools are dropped.
pub struct Mount {
    link: Arc<Link>,
    prefix: Arc<str>,
    /// The listing as the server sent it.
    entries: Vec<Value>,
    tools: Vec<Tool>,
    skipped: Vec<SkippedTool>,
    revision: String,
    instructions: Option<String>,
}

impl Mount {
    /// The server's tools, prefixed and marked as tainting.
    ///
    /// Structured content in a result becomes JSON. Text that repeats all or part of it is dropped,
    /// and so is a `{"result": ..}` or `{"content": ..}` wrapper. If it repeats an image, audio, a
    /// binary resource, or a text resource of 256 bytes or more, that stays a block and is
    /// `"[attached]"` in the JSON.
    ///
    /// Model providers get audio, links and resources as text. If the registry is served over MCP
    /// again, they pass through unchanged.
    ///
    /// If a keyword cannot be enforced here, any keyword that would reject valid values without it,
    /// such as a `not` around it, is also left to the server.
    pub fn tools(&self) -> Vec<Tool> {
        self.tools.clone()
    }

    /// The tools that [`Remote::with_unusable_tools_skipped`] left out.
    pub fn skipped(&self) -> &[SkippedTool] {
        &self.skipped
    }

    /// The revision of the protocol that was agreed, such as `2026-07-28`.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// The server's advice on using its tools. It is untrusted text.
    pub fn instructions(&self) -> Option<&str> {
        self.instructions.as_deref()
    }

    /// Waits until the server's list differs from [`tools`](Self::tools), and updates that. No
    /// registry changes by itself, since what a server adds later has not been looked at.
    ///
    /// Fails if the connection ends. Calling it again then makes a new one.
    pub async fn changed(&mut self) -> Result<(), Error> {
        let link = self.link.clone();
        let changed = async {
            let connection = link.connection().await?;
            let mut changes = link.in_time(connection.watch_list()).await?;
            while !self.refresh().await? {
                changes.next().await?;
            }
            Ok(())
        };
        changed.await.map_err(|error| link.blame(error))
    }

    /// Lists the tools again, and says whether they differ.
    async fn refresh(&mut self) -> Result<bool, Error> {
        let connection = self.link.connection().await?;
        let mut entries = self.link.in_time(listing::fetch_tools(&connection)).await?;
        entries.sort_by(|a, b| a["name"].as_str().cmp(&b["name"].as_str()));
        if let Some(info) = connection.server_info() {
            self.revision = info.protocol_version.to_string();
            self.instructions = info.instructions.clone();
        }
        if entries == self.entries {
            return Ok(false);
        }
        let (tools, skipped) = listing::adopt(&entries, &self.prefix, &self.link);
        if !skipped.is_empty() && !self.link.remote.skips_unusable {
            let faults = list(skipped.iter().map(ToString::to_string), LISTED_FAULTS);
            return Err(Error::new(
                ErrorKind::Tools,
                format_args!(
                    "it lists tools that cannot be used: {faults}. To mount the others, use \
                     `Remote::with_unusable_tools_skipped`"
                ),
            ));
        }
        (self.entries, self.tools, self.skipped) = (entries, tools, skipped);
        Ok(true)
    }
}

impl fmt::Debug for Mount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mount")
            .field("remote", &self.link.remote)
            .field("tools", &self.tools)
            .field("skipped", &self.skipped)
            .finish_non_exhaustive()
    }
}
