//! The list of servers that MCP clients keep, under `mcpServers`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use toolwright::mcp::Remote;

use super::{Upstream, command, prefix};

/// A client keeps settings of its own beside these, so unknown keys are passed over.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    transport: Option<String>,
    #[serde(default)]
    disabled: bool,
    command: Option<String>,
    #[serde(default)]
    args: Vec<Value>,
    #[serde(default)]
    env: BTreeMap<String, Value>,
    cwd: Option<String>,
    #[serde(alias = "serverUrl", alias = "httpUrl")]
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, Value>,
}

/// Each server is named by its key, after `group`.
pub(super) fn parse(text: &str, group: &str) -> Result<Vec<Upstream>, String> {
    let file: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
            format!("it is not JSON, which has no comments or trailing commas: {error}")
        })?;
    // The second is VS Code's name for it.
    let servers = ["mcpServers", "servers"]
        .iter()
        .find_map(|key| file[key].as_object());
    let mut upstreams = Vec::new();
    for (key, entry) in servers.ok_or("it has no object `mcpServers`")? {
        // serde's message would repeat the value, which may be a key.
        let entry = Entry::deserialize(entry).map_err(|_| {
            format!("{key}: write `command` and `url` as text, `args` as a list, and `env` and `headers` as objects")
        })?;
        if !entry.disabled {
            let remote = entry.remote().map_err(|error| format!("{key}: {error}"))?;
            let name = prefix(group) + key;
            upstreams.push(Upstream { name, remote });
        }
    }
    Ok(upstreams)
}

impl Entry {
    fn remote(&self) -> Result<Remote, String> {
        if self.transport.as_deref() == Some("sse") {
            return Err(
                "the deprecated `sse` transport is not supported; give its Streamable HTTP URL"
                    .to_owned(),
            );
        }
        match (&self.command, &self.url) {
            (Some(program), None) => {
                let arguments: Vec<_> = self.args.iter().map(setting).collect::<Result<_, _>>()?;
                let mut command = command(&expanded(program)?, &arguments);
                for (name, value) in &self.env {
                    command.env(name, setting(value)?);
                }
                if let Some(folder) = &self.cwd {
                    command.current_dir(expanded(folder)?);
                }
                Ok(Remote::command(command))
            }
            (None, Some(url)) => {
                let add =
                    |remote: Remote, (name, value)| Ok(remote.with_header(name, setting(value)?));
                self.headers
                    .iter()
                    .try_fold(Remote::http(expanded(url)?), add)
            }
            _ => Err("give it either a `command` or a `url`".to_owned()),
        }
    }
}

/// Accepts numbers as well as strings, since ports are often written as numbers.
fn setting(value: &Value) -> Result<String, String> {
    value
        .as_str()
        .map_or_else(|| Ok(value.to_string()), expanded)
}

/// With the environment's value for each `${NAME}`, `${env:NAME}` and `${NAME:-default}`.
fn expanded(text: &str) -> Result<String, String> {
    let mut done = String::new();
    let mut rest = text;
    while let Some((before, opened)) = rest.split_once("${")
        && let Some((inside, after)) = opened.split_once('}')
    {
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, it)| (name, Some(it)));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let value = std::env::var(name).ok().or(default.map(str::to_owned));
        let value = value.ok_or_else(|| format!("the environment has no variable `{name}`"))?;
        done.extend([before, &value]);
        rest = after;
    }
    Ok(done + rest)
}
