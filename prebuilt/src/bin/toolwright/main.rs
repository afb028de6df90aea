//! The `toolwright` program: the runtime's commands, over the prebuilt tools.

#![warn(clippy::print_stderr)]

/// `eprintln!` would panic if standard error is closed or full.
macro_rules! print_error {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($line)*);
    }};
}

mod code;
mod config;
#[cfg(feature = "web")]
mod fetching;
#[cfg(feature = "memory")]
mod memory;
mod mount;
#[cfg(feature = "agents")]
mod run;
mod scale;
mod selection;
#[cfg(feature = "agents")]
mod terminal;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;
use toolwright::mcp::Server;
use toolwright::{Registry, ToolContext, cli};
use toolwright_prebuilt::files;

use self::config::Config;
use self::mount::Mounted;
use self::scale::ScaleFlags;

const AFTER_HELP: &str = r#"Options go before the command. Examples:
  toolwright list
  toolwright schema file_read --for openai
  toolwright --root docs call file_search '{"query": "TODO"}'
  toolwright --root docs serve --tag read
  toolwright --root docs serve --record calls.jsonl
  toolwright --no-prebuilt --mount mcp.json --search serve

The exit code is 0 for success, 1 for an error result, a breaking change or a difference,
and 2 for wrong usage."#;

/// Lists, describes, calls and serves ready-made tools for LLM agents.
#[derive(Parser)]
#[command(name = "toolwright", version, after_help = AFTER_HELP)]
struct Program {
    /// The directory that the file tools are confined to
    #[arg(long, value_name = "DIR", default_value = ".", value_parser = directory)]
    root: String,
    /// Add file_move and file_delete, which move and delete files and directories in the root
    #[arg(long)]
    allow_delete: bool,
    /// Let the fetching tools reach private and local addresses
    #[cfg(feature = "web")]
    #[arg(long)]
    allow_private_hosts: bool,
    #[cfg(feature = "memory")]
    #[command(flatten)]
    memory: memory::MemoryFlags,
    /// A TOML file with a table of options for each tool, such as `[csv_parse]` with `max_rows = 50`
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    code: code::CodeFlags,
    #[command(flatten)]
    selection: selection::Selection,
    /// Start with none of the ready-made tools that need no flag, as for a gateway
    #[arg(long, global = true)]
    no_prebuilt: bool,
    #[command(flatten)]
    mounts: mount::MountFlags,
    #[command(flatten)]
    scale: ScaleFlags,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
#[allow(
    clippy::large_enum_variant,
    reason = "there is one, parsed at the start"
)]
enum Command {
    #[command(flatten)]
    Common(cli::Command),
    /// Have a model do a task with the tools, and print its answer
    #[cfg(feature = "agents")]
    Run(Box<run::Run>),
    /// Print a script that completes this program's commands in a shell
    Completions {
        /// The shell; for bash, add `source <(toolwright completions bash)` to ~/.bashrc
        shell: Shell,
    },
}

impl Command {
    fn run(
        self,
        registry: Registry,
        mounted: Mounted,
        scale: &ScaleFlags,
        ctx: ToolContext,
    ) -> ExitCode {
        match self {
            Self::Common(command) => match scale.apply(registry) {
                Ok(registry) => command.run_server(server(registry, mounted).with_context(ctx)),
                Err(message) => wrong_usage(&message),
            },
            #[cfg(feature = "agents")]
            Self::Run(command) => command.run(registry, scale, &ctx),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut syntax(), "toolwright", &mut script);
                let written = std::io::stdout().write_all(&script);
                ExitCode::from(u8::from(written.is_err()))
            }
        }
    }
}

/// It says that it has resources or prompts only if it has some.
fn server(registry: Registry, Mounted { resources, prompts }: Mounted) -> Server {
    let mut server = Server::new(registry);
    if !resources.is_empty() {
        server = server.with_resources(resources);
    }
    if !prompts.is_empty() {
        server = server.with_prompts(prompts);
    }
    server
}

fn syntax() -> clap::Command {
    mount::also_after_command(Program::command())
}

fn wrong_usage(message: &str) -> ExitCode {
    print_error!("error: {message}");
    ExitCode::from(2)
}

fn directory(path: &str) -> Result<String, String> {
    match std::fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Ok(path.to_owned()),
        Ok(_) => Err("not a directory".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

fn register_move_and_delete(registry: &mut Registry) -> Result<(), String> {
    registry
        .register_all([files::file_move(), files::file_delete()])
        .map_err(|clash| clash.to_string())
}

impl Program {
    /// The discovered tools, and those that the options add or change, with their context.
    fn registry(&mut self) -> Result<(Registry, Mounted, ToolContext), String> {
        let mut registry = Registry::new();
        if !self.no_prebuilt {
            registry = Registry::discover().map_err(|clash| clash.to_string())?;
        }
        if self.allow_delete {
            register_move_and_delete(&mut registry)?;
        }
        let in_file = |message: String| match &self.config {
            Some(path) => format!("{}: {message}", path.display()),
            None => message,
        };
        let config = self.config.as_deref().map(Config::read).transpose();
        let mut config = config.map_err(in_file)?.unwrap_or_default();
        if !self.code.allow_code {
            config.warn_of_code_tables();
        }
        #[cfg(feature = "web")]
        let tables = {
            config = config
                .with_fetching_rules(self.allow_private_hosts)
                .map_err(in_file)?;
            registry = registry.with_limits(fetching::limits(&config.tables));
            config.tables.clone()
        };
        if self.code.allow_code {
            config.register_code(&mut registry).map_err(in_file)?;
        }
        let mut ctx = ToolContext::new().with_config("file_tool_root", &*self.root);
        let sandbox = self.code.sandbox(&config);
        let is_remote = sandbox.as_ref().is_some_and(code::SandboxTable::is_remote);
        if is_remote {
            // A remote worker has a root of its own.
            ctx = ToolContext::new();
        }
        if let Some(sandbox) = sandbox {
            let tables = std::mem::take(&mut config.tables);
            registry = sandbox
                .confine(registry, &self.root, tables)
                .map_err(|message| in_file(format!("[sandbox]: {message}")))?;
        }
        #[cfg(feature = "memory")]
        self.memory
            .register(config.memory.as_ref(), &self.command, &mut registry)
            .map_err(|error| error.to_string())?;
        #[cfg(feature = "js")]
        if let Some(options) = config.run_code.take() {
            self.scale.run_code = options;
        }
        config.register(&mut registry).map_err(in_file)?;
        let mounted = self.mounts.mount(&mut registry)?;
        self.selection.apply(&mut registry)?;
        #[cfg(feature = "web")]
        fetching::warn_of_open_tools(&tables, &registry);
        #[cfg(feature = "web")]
        if is_remote {
            fetching::warn_of_remote_browser(&tables, &registry);
        }
        Ok((registry, mounted, ctx))
    }
}

fn main() -> ExitCode {
    toolwright::sandbox::init(code::worker_registry);
    #[cfg(feature = "js")]
    toolwright_prebuilt::js::init();
    let matches = syntax().get_matches();
    let mut program = Program::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    program.mounts.add_those_after_command(&matches);
    match program.registry() {
        Ok((registry, mounted, ctx)) => {
            #[cfg(feature = "memory")]
            let ctx = program.memory.add_user(ctx);
            let command = program.command;
            #[cfg(feature = "memory")]
            let (command, registry) = program.memory.load(command, registry, &ctx);
            let code = command.run(registry, mounted, &program.scale, ctx.clone());
            #[cfg(feature = "memory")]
            program.memory.finish(&ctx);
            code
        }
        Err(message) => wrong_usage(&message),
    }
}
