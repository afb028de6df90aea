//! The `toolwright` program's `--allow-code`: the tools that run code, and their sandbox.

use std::collections::BTreeMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use toolwright::Registry;
use toolwright::sandbox::{Local, Remote};

use crate::config::Config;

/// The tables that a worker is given. It learns nothing of the others, which may hold secrets.
const WORKER_TABLES: [&str; 4] = [
    "terminal_execute",
    "python_execute",
    "browser_action",
    "query_file",
];
const TABLES_VARIABLE: &str = "TOOLWRIGHT_WORKER_TABLES";
/// The browser needs several seconds to free a tab that hangs.
const BROWSER_GRACE: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct CodeFlags {
    /// Add the JavaScript, terminal, Python and browser tools, and confine them and the file tools
    /// to a sandbox around the root
    #[arg(long)]
    pub(crate) allow_code: bool,
    /// Let the terminal, Python and the browser run with all of your rights
    #[arg(long)]
    no_sandbox: bool,
}

/// The `[sandbox]` table.
#[derive(Clone, Default, Deserialize, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxTable {
    network: bool,
    memory_limit_bytes: Option<u64>,
    readable: Vec<PathBuf>,
    env: BTreeMap<String, String>,
    bubblewrap: Option<bool>,
    url: Option<String>,
    token_env: Option<String>,
}

impl CodeFlags {
    /// The sandbox to use. A `[sandbox]` table asks for one even if no tool runs code.
    pub(crate) fn sandbox(&self, config: &Config) -> Option<SandboxTable> {
        if self.no_sandbox {
            return None;
        }
        let implied = self.allow_code.then(SandboxTable::default);
        config.sandbox.clone().or(implied)
    }
}

impl SandboxTable {
    pub(crate) fn is_remote(&self) -> bool {
        self.url.is_some()
    }

    /// `tables` is the whole configuration, as it was written.
    pub(crate) fn confine(
        self,
        mut registry: Registry,
        root: &str,
        mut tables: Map<String, Value>,
    ) -> Result<Registry, String> {
        for name in ["terminal_execute", "python_execute"] {
            if let Some(tool) = registry.get(name).cloned() {
                let description = format!("{} {}", tool.description(), self.describe());
                let described = registry.register(tool.with_description(description));
                described.map_err(|clash| clash.to_string())?;
            }
        }
        if self.url.is_some() || self.token_env.is_some() {
            return Ok(registry.with_sandbox(self.remote()?));
        }
        tables.retain(|name, _| WORKER_TABLES.contains(&name.as_str()));
        let mut local = Local::new(root).with_env(TABLES_VARIABLE, Value::from(tables).to_string());
        local = self.readable.into_iter().fold(local, Local::with_readable);
        if let Some(bytes) = self.memory_limit_bytes {
            local = local.with_memory_limit(bytes);
        }
        if self.bubblewrap == Some(false) {
            local = local.without_bubblewrap();
        }
        // The browser needs the network, and guards each request itself. It gets a separate worker
        // so that the terminal does not get the network too.
        let online = local.clone().with_network(true).with_grace(BROWSER_GRACE);
        // Not for the browser: a `PATH` into the root would let the terminal choose its program.
        for (name, value) in self.env {
            local = local.with_env(name, value);
        }
        let registry = registry.with_sandbox(local.with_network(self.network));
        if registry.get("browser_action").is_none() {
            return Ok(registry);
        }
        Ok(registry.with_sandbox_for("browser_action", online))
    }

    /// Tells the model what its code can reach. Without this, a model takes a hidden path or a
    /// refused connection for a temporary failure, and keeps trying.
    fn describe(&self) -> String {
        if self.is_remote() {
            return "It runs in a remote sandbox, which has files of its own and may have no network."
                .to_owned();
        }
        if self.bubblewrap == Some(false) {
            return "It can reach the host's files and network, but not its variables.".to_owned();
        }
        let mut readable = "the system's programs and libraries".to_owned();
        for path in self.readable.iter().flat_map(std::path::absolute) {
            readable += &format!(", {}", path.display());
        }
        let network = if self.network {
            "It has the host's network."
        } else {
            "It has no network: nothing can be downloaded, and only the terminal and Python can \
             reach a server that it starts."
        };
        format!(
            "It runs in a sandbox. It can write only to the workspace, where it starts, and to a \
             private /tmp. Besides those it can read only {readable}; the host's other files, such \
             as home directories, are hidden. {network}"
        )
    }

    fn remote(mut self) -> Result<Remote, String> {
        let (Some(url), Some(variable)) = (self.url.take(), self.token_env.take()) else {
            return Err("a remote worker needs both `url` and `token_env`".to_owned());
        };
        if self != Self::default() {
            return Err("with `url`, the other keys belong in the worker's own file".to_owned());
        }
        let token = env::var(&variable)
            .ok()
            .filter(|token| !token.trim().is_empty());
        let token = token.ok_or_else(|| format!("the variable {variable} is not set"))?;
        Ok(Remote::new(url, token))
    }
}

/// What this program offers when it is started as a worker.
pub(crate) fn worker_registry() -> Result<Registry, String> {
    let tables =
        env::var(TABLES_VARIABLE).map_err(|error| format!("{TABLES_VARIABLE}: {error}"))?;
    let mut config: Config = serde_json::from_str(&tables).map_err(|error| error.to_string())?;
    let mut registry = Registry::discover().map_err(|clash| clash.to_string())?;
    config.register_code(&mut registry)?;
    // The host sends calls only for the tools that it offers itself.
    crate::register_move_and_delete(&mut registry)?;
    config.register(&mut registry)?;
    Ok(registry)
}
