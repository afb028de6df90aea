//! A command line for any registry: `list`, `schema`, `call` and, with the `mcp-server` feature, `serve`.
//!
//! ```no_run
//! fn main() -> Result<std::process::ExitCode, toolwright::NameClash> {
//!     Ok(toolwright::cli::run(toolwright::Registry::discover()?))
//! }
//! ```
//!
//! The exit code is 0 for success, 1 for an error result and 2 for wrong usage.

mod call;
#[cfg(feature = "oauth")]
mod oauth;
#[cfg(feature = "mcp-server")]
mod serve;
mod show;

use std::io::Write as _;
use std::process::ExitCode;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};

use crate::platform::print_error;
use crate::{Filter, Provider, Registry, ToolContext};

/// Reads the process's arguments and carries out the command on `registry`.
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
    /// List the tools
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
}

#[derive(Debug, Args)]
#[doc(hidden)]
pub struct Tags {
    /// Only tools with this tag; repeat it for tools with any of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
}

impl Tags {
    fn narrow(self, registry: Registry) -> Registry {
        if self.tags.is_empty() {
            registry
        } else {
            registry.filter(&Filter::any_tag(self.tags))
        }
    }
}

fn dialect() -> impl TypedValueParser<Value = Provider> {
    PossibleValuesParser::new(Provider::ALL.iter().map(Provider::to_string))
        .try_map(|name| name.parse::<Provider>())
}

/// Why a command could not be carried out.
enum Failure {
    Usage(String),
    Other(String),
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
        let outcome = match self {
            Self::List { tags, json } => show::list(&tags.narrow(registry), json),
            Self::Schema { names, provider } => show::schema(&registry, &names, provider),
            Self::Call { name, arguments } => call::call(&registry, &name, arguments, &ctx),
            #[cfg(feature = "mcp-server")]
            Self::Serve { tags, listening } => serve::serve(tags.narrow(registry), listening, ctx),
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

/// A reader that has had enough, like `head`, is no error.
fn print(text: &str) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Runs on a thread of its own, so that a caller who is inside a runtime already does not panic.
fn block_on<T: Send>(work: impl Future<Output = T> + Send) -> Result<T, Failure> {
    let run = || {
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(work);
        // A blocking tool that has timed out must not keep the program alive.
        runtime.shutdown_background();
        Ok(outcome)
    };
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
