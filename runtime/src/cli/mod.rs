//! A command line for any registry: `list`, `schema`, `call`, `contract` and `replay`. The `mcp-server`
//! feature adds `serve`, `read-resource` and `render-prompt`, and the `inspect` feature adds `inspect`.
//!
//! ```no_run
//! fn main() -> Result<std::process::ExitCode, toolwright::NameClash> {
//!     Ok(toolwright::cli::run(toolwright::Registry::discover()?))
//! }
//! ```
//!
//! The exit code is 0 for success, 1 for an error result, a breaking change or a difference, and 2 for wrong usage.

mod call;
mod contract;
mod input;
#[cfg(feature = "inspect")]
mod inspect;
#[cfg(feature = "oauth")]
mod oauth;
#[cfg(feature = "mcp-server")]
mod primitives;
mod replay;
#[cfg(feature = "mcp-server")]
mod serve;
mod show;

use std::io::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use tokio::runtime::Builder;

use crate::platform::{block_on_with, print_error};
use crate::{Filter, Provider, Registry, ToolContext};

/// Reads the process's arguments and carries out the command on `registry`.
///
/// With `mcp-server`, the program also has each `#[resource]` and `#[prompt]` that passes the filters
/// which made `registry`. To choose them yourself, use `Command::run_server`.
///
/// It starts a Tokio runtime of its own, so call it from a plain `fn main`.
pub fn run(registry: Registry) -> ExitCode {
    /// Lists, describes and calls this program's tools.
    #[derive(Parser)]
    struct Program {
        #[command(subcommand)]
        command: Command,
    }

    Program::parse().command.run(registry, ToolContext::new())
}

/// The commands, for a program that has options of its own or tools that need state. Embed it
/// in a [`clap`] parser.
///
/// ```no_run
/// use clap::Parser;
/// use toolwright::{Registry, ToolContext, cli};
///
/// #[derive(Parser)]
/// struct Program {
///     #[arg(long)]
///     user: String,
///     #[command(subcommand)]
///     command: cli::Command,
/// }
///
/// let Program { user, command } = Program::parse();
/// command.run(Registry::new(), ToolContext::new().with_config("user_id", user));
/// ```
#[derive(Debug, Subcommand)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub enum Command {
    /// List the tools, and any resources and prompts
    #[non_exhaustive]
    List {
        #[command(flatten)]
        #[doc(hidden)]
        tags: Tags,
        /// Print a JSON array instead of a table
        #[arg(long)]
        json: bool,
    },
    /// Print the tools' definitions as a model API takes them
    #[non_exhaustive]
    Schema {
        /// The tools to print; all of them if none is named
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// The API to write them for
        #[arg(long = "for", value_name = "DIALECT", default_value = "mcp", value_parser = dialect())]
        provider: Provider,
    },
    /// Call a tool and print its result
    #[non_exhaustive]
    Call {
        /// The tool to call
        name: String,
        /// Its arguments as a JSON object, or - to read them from standard input
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
    },
    /// Read a resource and print its content
    #[cfg(feature = "mcp-server")]
    #[non_exhaustive]
    ReadResource {
        /// Its URI, with a value for each variable of a template
        uri: String,
    },
    /// Render a prompt and print its messages
    #[cfg(feature = "mcp-server")]
    #[non_exhaustive]
    RenderPrompt {
        /// The prompt to render
        name: String,
        /// Its arguments as a JSON object, or - to read them from standard input
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
    },
    /// Serve the tools over the Model Context Protocol, on stdio or HTTP
    #[cfg(feature = "mcp-server")]
    #[non_exhaustive]
    Serve {
        #[command(flatten)]
        #[doc(hidden)]
        tags: Tags,
        #[command(flatten)]
        #[doc(hidden)]
        listening: serve::Listening,
    },
    /// Print the tools' contract as JSON, or compare it with a saved one
    #[non_exhaustive]
    Contract {
        /// List the changes since the contract in this file, and exit with 1 if any breaks callers
        #[arg(long, value_name = "FILE")]
        check: Option<PathBuf>,
    },
    /// Make the calls of a recording again, and exit with 1 if any result differs
    #[non_exhaustive]
    Replay {
        #[command(flatten)]
        #[doc(hidden)]
        flags: replay::ReplayFlags,
    },
    /// Serve a local web page in which to read and try the tools
    #[cfg(feature = "inspect")]
    #[non_exhaustive]
    Inspect {
        /// The port on 127.0.0.1; a free one if none is given
        #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
        port: u16,
    },
}

#[derive(Debug, Args)]
#[doc(hidden)]
pub struct Tags {
    /// Only tools with this tag; repeat it for tools with any of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
}

impl Tags {
    fn filter(self) -> Filter {
        if self.tags.is_empty() {
            Filter::default()
        } else {
            Filter::any_tag(self.tags)
        }
    }
}

fn dialect() -> impl TypedValueParser<Value = Provider> {
    PossibleValuesParser::new(Provider::ALL.iter().map(Provider::to_string))
        .try_map(|name| name.parse::<Provider>())
}

/// What the commands work on.
struct Offered {
    registry: Registry,
    ctx: ToolContext,
    #[cfg(feature = "mcp-server")]
    server: crate::mcp::Server,
}

#[cfg(not(feature = "mcp-server"))]
impl Offered {
    fn primitive_sections(&self, _: &Filter) -> Vec<show::Section> {
        Vec::new()
    }
}

/// Why a command could not be carried out.
enum Failure {
    Usage(String),
    Other(String),
}

impl Failure {
    fn into_message(self) -> String {
        let (Self::Usage(message) | Self::Other(message)) = self;
        message
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Other(error.to_string())
    }
}

impl Command {
    /// Whether this is `serve` for many users, who must not be shown what is the operator's own.
    pub fn is_multi_user(&self) -> bool {
        match self {
            #[cfg(feature = "mcp-server")]
            Self::Serve { listening, .. } => listening.has_users(),
            _ => false,
        }
    }

    /// Carries out the command, and calls tools with `ctx`. See [`run`].
    pub fn run(self, registry: Registry, ctx: ToolContext) -> ExitCode {
        self.execute(Offered {
            #[cfg(feature = "mcp-server")]
            server: primitives::discover(&registry).with_context(ctx.clone()),
            registry,
            ctx,
        })
    }

    /// Carries out the command on all that `server` has, with its context and settings.
    #[cfg(feature = "mcp-server")]
    pub fn run_server(self, server: crate::mcp::Server) -> ExitCode {
        let registry = server.registry();
        let ctx = server.context().clone();
        self.execute(Offered {
            registry,
            ctx,
            server,
        })
    }

    fn execute(self, offered: Offered) -> ExitCode {
        let Offered { registry, ctx, .. } = &offered;
        let outcome = match self {
            Self::List { tags, json } => {
                let filter = tags.filter();
                show::list(
                    &registry.filter(&filter),
                    &offered.primitive_sections(&filter),
                    json,
                )
            }
            Self::Schema { names, provider } => show::schema(registry, &names, provider),
            Self::Call { name, arguments } => call::call(registry, &name, arguments, ctx),
            #[cfg(feature = "mcp-server")]
            Self::ReadResource { uri } => primitives::read(&offered.server, uri),
            #[cfg(feature = "mcp-server")]
            Self::RenderPrompt { name, arguments } => {
                primitives::render(&offered.server, &name, arguments)
            }
            #[cfg(feature = "mcp-server")]
            Self::Serve { tags, listening } => {
                serve::serve(offered.server.narrowed(&tags.filter()), listening)
            }
            Self::Contract { check } => contract::contract(registry, check.as_deref()),
            Self::Replay { flags } => replay::replay(registry, ctx, flags),
            #[cfg(feature = "inspect")]
            Self::Inspect { port } => inspect::inspect(offered.server, port),
        };
        let (code, message) = match outcome {
            Ok(code) => return code,
            Err(Failure::Usage(message)) => (2, message),
            Err(Failure::Other(message)) => (1, message),
        };
        print_error!("error: {message}");
        ExitCode::from(code)
    }
}

fn print(text: &str) -> Result<(), Failure> {
    write(&[text.as_bytes(), b"\n"].concat())
}

/// A closed pipe, as with `head`, is not an error.
fn write(bytes: &[u8]) -> Result<(), Failure> {
    let mut output = std::io::stdout();
    match output.write_all(bytes).and_then(|()| output.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> Result<T, Failure> {
    Ok(block_on_with(Builder::new_multi_thread(), work)?)
}
