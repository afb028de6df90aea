//! Empty stores, and ways to call tools and the program on them.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;
use toolwright::{Registry, Tool, ToolContext, ToolResult};
use toolwright_prebuilt::memory::{self, Memory, MemoryBuilder, MemoryConfig, Uuid};

use crate::embedders::AngleEmbedder;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_toolwright");
pub(crate) const POSTGRES: &str = "TOOLWRIGHT_TEST_POSTGRES";
pub(crate) const NO_EMBEDDER: &str = "embedder = { kind = 'none' }";
pub(crate) const NOTHING: [&str; 0] = [];

pub(crate) fn wait<T>(work: impl Future<Output = T>) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    RUNTIME.block_on(work)
}

#[cfg(feature = "memory-postgres")]
pub(crate) fn postgres_url() -> String {
    std::env::var(POSTGRES).expect("run this under scripts/with-postgres")
}

/// Where one test's store is.
pub(crate) struct Place {
    directory: TempDir,
    pub(crate) schema: Option<String>,
}

impl Place {
    pub(crate) fn sqlite() -> Self {
        let directory = TempDir::new().unwrap();
        Self {
            directory,
            schema: None,
        }
    }

    #[cfg(feature = "memory-postgres")]
    pub(crate) fn postgres() -> Self {
        let schema = Some(format!("test_{}", Uuid::new_v4().simple()));
        Self {
            schema,
            ..Self::sqlite()
        }
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub(crate) fn builder(&self) -> MemoryBuilder {
        match &self.schema {
            #[cfg(feature = "memory-postgres")]
            Some(schema) => Memory::postgres(postgres_url(), schema),
            _ => Memory::sqlite(self.path("memory.db")),
        }
    }

    pub(crate) fn words_only(&self) -> Memory {
        wait(self.builder().open()).unwrap()
    }

    pub(crate) fn open_with(&self, embedder: &AngleEmbedder) -> Memory {
        wait(self.builder().embedder(embedder.clone()).open()).unwrap()
    }

    pub(crate) fn open(&self) -> Memory {
        self.open_with(&AngleEmbedder::default())
    }

    /// Fills the store from a SQLite file, or from a dump of the schema `format_1`.
    pub(crate) fn restore(&self, sqlite: &[u8], postgres: &str) {
        match &self.schema {
            Some(schema) => {
                // Opening any store installs pgvector.
                #[cfg(feature = "memory-postgres")]
                Place::postgres().words_only();
                self.sql().run(&postgres.replace("format_1", schema));
            }
            None => fs::write(self.path("memory.db"), sqlite).unwrap(),
        }
    }

    /// A direct connection to the database, which bypasses `Memory`.
    pub(crate) fn sql(&self) -> Sql {
        match &self.schema {
            #[cfg(feature = "memory-postgres")]
            Some(schema) => wait(async {
                let connecting =
                    tokio_postgres::connect(&postgres_url(), tokio_postgres::NoTls).await;
                let (client, traffic) = connecting.unwrap();
                tokio::spawn(traffic);
                let path = format!("SET search_path = {schema}, public");
                client.batch_execute(&path).await.unwrap();
                Sql::Postgres(client)
            }),
            _ => Sql::Sqlite(rusqlite::Connection::open(self.path("memory.db")).unwrap()),
        }
    }

    /// The program's arguments for this store, with `settings` in the `[memory]` table.
    pub(crate) fn flags(&self, settings: &str) -> Vec<String> {
        let postgres = self.schema.as_ref().map_or(String::new(), |schema| {
            format!("postgres = {{ url.env = '{POSTGRES}', schema = '{schema}' }}")
        });
        let config = self.path(&format!("{}.toml", Uuid::new_v4()));
        fs::write(&config, format!("[memory]\n{postgres}\n{settings}")).unwrap();
        let [directory, config] = [self.path(""), config].map(|path| path.display().to_string());
        vec!["--memory".into(), directory, "--config".into(), config]
    }
}

pub(crate) enum Sql {
    Sqlite(rusqlite::Connection),
    #[cfg(feature = "memory-postgres")]
    Postgres(tokio_postgres::Client),
}

impl Sql {
    pub(crate) fn run(&self, script: &str) {
        match self {
            Self::Sqlite(connection) => connection.execute_batch(script).unwrap(),
            #[cfg(feature = "memory-postgres")]
            Self::Postgres(client) => wait(client.batch_execute(script)).unwrap(),
        }
    }

    pub(crate) fn texts(&self, query: &str) -> Vec<String> {
        match self {
            Self::Sqlite(connection) => {
                let mut statement = connection.prepare(query).unwrap();
                let rows = statement.query_map([], |row| row.get(0)).unwrap();
                rows.map(Result::unwrap).collect()
            }
            #[cfg(feature = "memory-postgres")]
            Self::Postgres(client) => {
                let rows = wait(client.query(query, &[])).unwrap();
                rows.iter().map(|row| row.get(0)).collect()
            }
        }
    }

    pub(crate) fn count(&self, rows: &str) -> usize {
        self.texts(&format!("SELECT 'x' FROM {rows}")).len()
    }

    /// The text of every record, oldest first.
    pub(crate) fn contents(&self) -> Vec<String> {
        self.texts("SELECT content FROM records ORDER BY id")
    }
}

/// One tool, and the context that it is called with.
pub(crate) struct Caller {
    tool: Tool,
    pub(crate) ctx: ToolContext,
}

impl Caller {
    pub(crate) fn new(tool: Tool) -> Self {
        let ctx = ToolContext::new();
        Self { tool, ctx }
    }

    /// `memory_tool`, with no other settings.
    pub(crate) fn on(store: &Memory) -> Self {
        Self::new(memory::memory_tool(&MemoryConfig::default().store(store.clone())).unwrap())
    }

    pub(crate) fn user(mut self, id: impl Into<Value>) -> Self {
        self.ctx = self.ctx.with_config("user_id", id);
        self
    }

    pub(crate) fn call(&self, arguments: Value) -> ToolResult {
        let mut registry = Registry::new();
        registry.register(self.tool.clone()).unwrap();
        wait(registry.call(self.tool.name(), arguments, &self.ctx))
    }

    /// The result of a call that succeeded, which must fit the tool's output schema.
    #[track_caller]
    pub(crate) fn ok(&self, arguments: Value) -> Value {
        let result = self.call(arguments);
        assert!(!result.is_error(), "{}", result.text());
        let value = serde_json::from_str(result.text()).unwrap();
        if let Some(schema) = self.tool.output_schema() {
            jsonschema::validate(schema, &value).unwrap();
        }
        value
    }

    /// The `error` key of a tool's own failure, or else the whole text.
    #[track_caller]
    pub(crate) fn error(&self, arguments: Value) -> String {
        let result = self.call(arguments);
        assert!(result.is_error(), "succeeded with {}", result.text());
        let failure: Value = serde_json::from_str(result.text()).unwrap_or_default();
        failure["error"]
            .as_str()
            .unwrap_or(result.text())
            .to_owned()
    }

    #[track_caller]
    pub(crate) fn store(&self, content: &str) -> Value {
        self.store_with(content, json!({}))
    }

    #[track_caller]
    pub(crate) fn store_with(&self, content: &str, more: Value) -> Value {
        self.ok(merged(json!({"action": "store", "content": content}), more))
    }

    /// The contents that a call finds.
    #[track_caller]
    pub(crate) fn found(&self, arguments: Value) -> Vec<String> {
        column(&self.ok(arguments), "content")
    }

    #[track_caller]
    pub(crate) fn search(&self, query: &str) -> Vec<String> {
        self.found(json!({"query": query}))
    }

    #[track_caller]
    pub(crate) fn best(&self, query: &str) -> Value {
        self.ok(json!({"query": query}))[0].take()
    }
}

pub(crate) fn merged(mut object: Value, more: Value) -> Value {
    object
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    object
}

#[track_caller]
pub(crate) fn column(list: &Value, key: &str) -> Vec<String> {
    let items = list.as_array().unwrap().iter();
    items
        .map(|item| item[key].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
pub(crate) fn assert_mentions(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "no {part:?} in: {text}");
}

/// The program, about to call a tool.
pub(crate) fn call_command(flags: &[String], tool: &str, arguments: Value) -> Command {
    let mut command = Command::new(PROGRAM);
    command
        .args(flags)
        .args(["call", tool, &arguments.to_string()]);
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub(crate) fn store_command(flags: &[String], content: &str) -> Command {
    call_command(
        flags,
        "memory_tool",
        json!({"action": "store", "content": content}),
    )
}

/// What a run printed on both streams.
pub(crate) fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned()
}

/// The JSON that a successful run prints.
#[track_caller]
pub(crate) fn run(command: &mut Command) -> Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", printed(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn run_failing(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(!output.status.success(), "{}", printed(&output));
    printed(&output)
}
