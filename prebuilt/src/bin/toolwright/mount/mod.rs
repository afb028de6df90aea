//! The program's `--mount`: other MCP servers' tools, resources and prompts as its own.

mod servers;

use std::process::Command;
use std::time::Duration;

use toolwright::Registry;
use toolwright::mcp::{Prompt, Remote, Resource};

/// Counts the gateways above this one.
const DEPTH_VARIABLE: &str = "TOOLWRIGHT_MOUNT_DEPTH";
const MAX_DEPTH: u32 = 3;

#[derive(clap::Args)]
pub(crate) struct MountFlags {
    /// Add the tools of an MCP server: a command, an http(s) URL, or the `mcpServers` JSON of a client,
    /// as text or a .json file. NAME= puts `NAME_` before its tools' names. Repeat it for several
    #[arg(long, value_name = "[NAME=]SERVER")]
    mount: Vec<String>,
    /// How long a call of a mounted server may take; 0 means no limit
    #[arg(long, value_name = "SECONDS", default_value_t = 300, global = true)]
    mount_timeout: u64,
}

/// A server to mount.
struct Upstream {
    /// Empty if it has none.
    name: String,
    remote: Remote,
}

/// What mounted servers have beside tools.
#[derive(Default)]
pub(crate) struct Mounted {
    pub(crate) resources: Vec<Resource>,
    pub(crate) prompts: Vec<Prompt>,
}

/// Lets `--mount` follow the command too. Of a global flag, clap would keep only the values on one side.
pub(crate) fn also_after_command(program: clap::Command) -> clap::Command {
    let flag = program.get_arguments().find(|it| it.get_id() == "mount");
    let flag = flag.cloned();
    program.mut_subcommands(|command| command.args(&flag))
}

impl MountFlags {
    pub(crate) fn add_those_after_command(&mut self, matches: &clap::ArgMatches) {
        let later = matches
            .subcommand()
            .and_then(|(_, it)| it.get_many("mount"));
        self.mount.extend(later.into_iter().flatten().cloned());
    }

    pub(crate) fn mount(&self, registry: &mut Registry) -> Result<Mounted, String> {
        let mut mounted = Mounted::default();
        if self.mount.is_empty() {
            return Ok(mounted);
        }
        if depth() >= MAX_DEPTH {
            return Err(format!(
                "--mount: gateways are nested {MAX_DEPTH} deep; does the list of servers have this one in it?"
            ));
        }
        let upstreams: Result<Vec<_>, _> = self.mount.iter().map(|flag| parse(flag)).collect();
        let upstreams = upstreams.map_err(|error| format!("--mount: {error}"))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| error.to_string())?;
        for Upstream { name, remote } in upstreams.into_iter().flatten() {
            let added = runtime.block_on(self.add(&name, remote, registry, &mut mounted));
            added.map_err(|error| format!("{}: {error}", format!("--mount {name}").trim_end()))?;
        }
        Ok(mounted)
    }

    async fn add(
        &self,
        name: &str,
        remote: Remote,
        registry: &mut Registry,
        mounted: &mut Mounted,
    ) -> Result<(), toolwright::mcp::Error> {
        let timeout = Duration::from_secs(self.mount_timeout);
        let remote = remote
            .with_call_timeout(timeout)
            .with_unusable_tools_skipped();
        let mount = registry.mount(&prefix(name), remote).await?;
        for skipped in mount.skipped() {
            print_error!("warning: a mounted tool is left out: {skipped}");
        }
        let warn = |error| {
            print_error!("warning: some mounted resources or prompts are left out: {error}")
        };
        mounted
            .resources
            .extend(mount.resources().await.map_err(warn).unwrap_or_default());
        mounted
            .prompts
            .extend(mount.prompts().await.map_err(warn).unwrap_or_default());
        Ok(())
    }
}

fn depth() -> u32 {
    let depth = std::env::var(DEPTH_VARIABLE).unwrap_or_default();
    depth.parse().unwrap_or_default()
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

/// Turns a server's name, which may have any characters, into a valid prefix for tool names.
fn prefix(name: &str) -> String {
    let name = name.replace(|c| !is_name_char(c), "_");
    match name.chars().next() {
        None => name,
        Some('0'..='9' | '-') => format!("_{name}_"),
        Some(_) => format!("{name}_"),
    }
}

fn command(program: &str, arguments: &[String]) -> Command {
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env(DEPTH_VARIABLE, (depth() + 1).to_string());
    command
}

/// No error repeats the flag, which may hold a key.
fn parse(flag: &str) -> Result<Vec<Upstream>, String> {
    let named = flag
        .split_once('=')
        .filter(|(name, _)| name.chars().all(is_name_char));
    let (name, server) = named.unwrap_or(("", flag));
    let server = server.trim();
    let is_file = server.to_ascii_lowercase().ends_with(".json")
        && (!server.contains(char::is_whitespace) || std::path::Path::new(server).is_file());
    let remote = if server.starts_with("http://") || server.starts_with("https://") {
        Remote::http(server)
    } else if server.starts_with('{') {
        return servers::parse(server, name);
    } else if is_file {
        let text = std::fs::read_to_string(server).map_err(|error| error.to_string());
        let listed = text.and_then(|text| servers::parse(&text, name));
        return listed.map_err(|error| format!("{server}: {error}"));
    } else {
        let words = shlex::split(server).ok_or("the command has a quote that is not closed")?;
        let (program, arguments) = words
            .split_first()
            .ok_or("give a command, a URL or a .json file")?;
        Remote::command(command(program, arguments))
    };
    let name = name.to_owned();
    Ok(vec![Upstream { name, remote }])
}
