//! The `toolwright` program: the runtime's commands, over the prebuilt tools.

use std::process::ExitCode;

use clap::Parser;
use toolwright::{NameClash, Registry, ToolContext, cli};
use toolwright_prebuilt as _;

/// Lists, describes and calls ready-made tools for LLM agents.
#[derive(Parser)]
#[command(name = "toolwright", version)]
struct Program {
    /// The directory that the file tools are confined to
    #[arg(long, value_name = "DIR", default_value = ".", value_parser = directory)]
    root: String,
    #[command(subcommand)]
    command: cli::Command,
}

fn directory(path: &str) -> Result<String, String> {
    match std::fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(path.to_owned()),
        Ok(_) => Err("not a directory".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

fn main() -> Result<ExitCode, NameClash> {
    let Program { root, command } = Program::parse();
    let ctx = ToolContext::new().with_config("file_tool_root", root);
    Ok(command.run(Registry::discover()?, ctx))
}
