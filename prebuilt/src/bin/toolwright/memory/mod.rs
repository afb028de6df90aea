//! The memory tools in the `toolwright` program: its flags, and the `[memory]` table of its config.

mod embedder;
mod loading;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use clap::Args;
use serde::Deserialize;
use tokio::runtime::Builder;
use toolwright::cli::Command::{Call, Contract, List, Schema};
use toolwright::{Registry, ToolContext};
use toolwright_prebuilt::Secret;
use toolwright_prebuilt::memory::{self, Memory, MemoryBuilder, MemoryConfig, MemorySearchOptions};

use self::embedder::EmbedderSettings;
use crate::Command;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const TOOLS_THAT_EMBED: [&str; 4] = [
    "memory_tool",
    "user_memory_tool",
    "agent_memory_tool",
    "memory_search",
];

#[derive(Args)]
pub(crate) struct MemoryFlags {
    /// Turn on the memory tools, and keep their data in this directory
    #[arg(long, value_name = "DIR")]
    memory: Option<PathBuf>,
    /// The user whose long-term memories the tools reach
    #[arg(long, value_name = "ID", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// First replace the memory store's vectors with the configured embedder's
    #[arg(long, requires = "memory")]
    reembed: bool,
    #[arg(skip)]
    opened: OnceLock<Opened>,
}

struct Opened {
    store: Memory,
    config: MemoryConfig,
    embedder_use: EmbedderUse,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct MemorySettings {
    postgres: Option<PostgresSettings>,
    embedder: Option<EmbedderSettings>,
    lock_timeout_ms: Option<u64>,
    graph: Option<String>,
    long_term: MemoryConfig,
    search: MemorySearchOptions,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
#[cfg_attr(not(feature = "memory-postgres"), expect(dead_code))]
struct PostgresSettings {
    url: Secret,
    schema: Option<String>,
}

/// What the command will ask of the embedder.
#[derive(Clone, Copy, PartialEq)]
enum EmbedderUse {
    Nothing,
    /// One call, which must not spend its time on a download.
    Now,
    /// A server or an agent, which must start without waiting for one.
    Later,
}

impl MemoryFlags {
    pub(crate) fn add_user(&self, ctx: ToolContext) -> ToolContext {
        match &self.user {
            Some(user) => ctx.with_config("user_id", &**user),
            None => ctx,
        }
    }

    /// Opens the store and adds its tools, if they were asked for.
    pub(crate) fn register(
        &self,
        settings: Option<&MemorySettings>,
        command: &Command,
        registry: &mut Registry,
    ) -> Result<()> {
        let Some(directory) = &self.memory else {
            if settings.is_some() {
                print_error!("warning: [memory] has no effect without --memory DIR");
            }
            return Ok(());
        };
        let defaults = MemorySettings::default();
        let settings = settings.unwrap_or(&defaults);
        let embedder_use = match command {
            _ if self.reembed => EmbedderUse::Now,
            Command::Common(Call { name, .. }) if TOOLS_THAT_EMBED.contains(&&**name) => {
                EmbedderUse::Now
            }
            Command::Common(Call { .. } | Contract { .. } | List { .. } | Schema { .. }) => {
                EmbedderUse::Nothing
            }
            _ => EmbedderUse::Later,
        };
        let store = block_on(self.open(directory, settings, embedder_use))?;

        let config = settings.long_term.clone().store(store.clone());
        let graph = store.graph(settings.graph.as_deref().unwrap_or("default"));
        let always = [
            memory::memory(directory),
            memory::memory_tool(&config)?,
            memory::memory_search(graph, settings.search.clone())?,
        ];
        for tool in always.into_iter().chain(config.scoped_tools()?) {
            registry.register(tool)?;
        }
        self.opened.get_or_init(|| Opened {
            store,
            config,
            embedder_use,
        });
        Ok(())
    }

    /// Embeds what a single call wrote, unless Ctrl-C comes first. A failure is only a warning: the
    /// write is safe, and a later run embeds it.
    pub(crate) fn finish(&self, ctx: &ToolContext) {
        let Some(Opened {
            store,
            embedder_use,
            ..
        }) = self.opened.get()
        else {
            return;
        };
        if *embedder_use != EmbedderUse::Now || ctx.is_cancelled() {
            return;
        }
        // The call's handler for Ctrl-C stays installed, so the signal no longer ends the process.
        let flushed = block_on(async {
            tokio::select! {
                flushed = store.flush() => flushed.map_err(|error| error.to_string()),
                Ok(()) = tokio::signal::ctrl_c() => Err("interrupted".to_owned()),
            }
        });
        if let Err(error) = flushed {
            print_error!("warning: some memories are saved but not yet embedded: {error}");
        }
    }

    async fn open(
        &self,
        directory: &Path,
        settings: &MemorySettings,
        embedder_use: EmbedderUse,
    ) -> Result<Memory> {
        let mut builder = match &settings.postgres {
            Some(postgres) => postgres.builder()?,
            None => Memory::sqlite(directory.join("memory.db")),
        };
        if let Some(milliseconds) = settings.lock_timeout_ms {
            builder = builder.lock_timeout(Duration::from_millis(milliseconds));
        }
        if embedder_use != EmbedderUse::Nothing {
            builder = embedder::add(builder, settings.embedder.as_ref(), embedder_use).await?;
        }
        if !self.reembed {
            return Ok(builder.open().await?);
        }
        let store = builder.reembed().await?;
        print_error!("re-embedding the memory store");
        store.flush().await?;
        Ok(store)
    }
}

fn block_on<T, E>(work: impl Future<Output = std::result::Result<T, E>>) -> Result<T>
where
    E: Into<Box<dyn Error + Send + Sync>>,
{
    let runtime = Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(work).map_err(Into::into)
}

impl PostgresSettings {
    #[cfg(feature = "memory-postgres")]
    fn builder(&self) -> Result<MemoryBuilder> {
        let schema = self.schema.as_deref().unwrap_or("toolwright");
        Ok(Memory::postgres(self.url.reveal("url")?, schema))
    }

    #[cfg(not(feature = "memory-postgres"))]
    fn builder(&self) -> Result<MemoryBuilder> {
        Err("[memory.postgres] needs a build with the memory-postgres feature".into())
    }
}
