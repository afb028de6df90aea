//! Calls tools, and checks every success against the tool's output schema on the way.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use toolwright::{Registry, Tool, ToolContext, ToolResult};

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_toolwright");

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
pub(crate) static REGISTRY: LazyLock<Registry> = LazyLock::new(|| Registry::discover().unwrap());
static OUTPUT_SCHEMAS: LazyLock<HashMap<String, jsonschema::Validator>> = LazyLock::new(|| {
    let compile = |tool: &Tool| jsonschema::validator_for(tool.output_schema().unwrap()).unwrap();
    REGISTRY
        .tools()
        .into_iter()
        .map(|tool| (tool.name().to_owned(), compile(tool)))
        .collect()
});

pub(crate) struct Reply(ToolResult);

impl Reply {
    pub(crate) fn is_error(&self) -> bool {
        self.0.is_error()
    }

    /// The result of a call that succeeded.
    #[track_caller]
    pub(crate) fn ok(&self) -> Value {
        assert!(!self.is_error(), "{}", self.text());
        serde_json::from_str(self.text()).unwrap()
    }

    /// All keys of an error that the tool itself returned, as opposed to a panic or a time-out.
    #[track_caller]
    pub(crate) fn failure(&self) -> Value {
        assert!(self.is_error(), "succeeded with {}", self.text());
        serde_json::from_str(self.text()).unwrap_or_else(|_| panic!("{}", self.text()))
    }

    #[track_caller]
    pub(crate) fn error(&self) -> String {
        self.failure()["error"].as_str().unwrap().to_owned()
    }

    /// Asserts that validation stopped the call because of `parameter`.
    #[track_caller]
    pub(crate) fn assert_invalid(&self, parameter: &str) {
        let text = self.text();
        assert!(
            text.starts_with("Error: ") && text.contains(&format!("\n- {parameter}")),
            "{text}"
        );
    }

    /// Asserts that the tool answered, with a result or with an error of its own.
    #[track_caller]
    pub(crate) fn assert_answered(&self) {
        assert!(self.text().starts_with('{'), "{}", self.text());
    }

    pub(crate) fn text(&self) -> &str {
        self.0.text()
    }
}

fn call_on(registry: &Registry, name: &str, arguments: Value, ctx: &ToolContext) -> Reply {
    let reply = Reply(RUNTIME.block_on(registry.call(name, arguments.to_string(), ctx)));
    if !reply.is_error() {
        OUTPUT_SCHEMAS[name].validate(&reply.ok()).unwrap();
    }
    reply
}

pub(crate) fn call(name: &str, arguments: Value) -> Reply {
    call_with(name, arguments, &ToolContext::new())
}

pub(crate) fn call_with(name: &str, arguments: Value, ctx: &ToolContext) -> Reply {
    call_on(&REGISTRY, name, arguments, ctx)
}

/// Calls a tool from a constructor, after it has replaced the discovered one.
pub(crate) fn call_tool(tool: &Tool, arguments: Value) -> Reply {
    let mut registry = Registry::discover().unwrap();
    registry.register(tool.clone()).unwrap();
    call_on(&registry, tool.name(), arguments, &ToolContext::new())
}

/// A root for the file tools, with room beside it for what they must not reach.
pub(crate) struct Root(TempDir);

impl Root {
    pub(crate) fn new() -> Self {
        let root = Self(TempDir::new().unwrap());
        fs::create_dir(root.dir()).unwrap();
        root
    }

    pub(crate) fn with(path: &str, content: impl AsRef<[u8]>) -> Self {
        let root = Self::new();
        root.write(path, content);
        root
    }

    pub(crate) fn parent(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn dir(&self) -> PathBuf {
        self.parent().join("root")
    }

    pub(crate) fn path(&self, path: &str) -> PathBuf {
        self.dir().join(path)
    }

    pub(crate) fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), content).unwrap();
    }

    pub(crate) fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.path(path)).unwrap()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// The sorted names in a directory.
    pub(crate) fn names(&self, path: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(path)).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    pub(crate) fn call(&self, name: &str, arguments: Value) -> Reply {
        call_with(name, arguments, &rooted_at(&self.dir()))
    }

    /// Calls a tool that is not discovered.
    pub(crate) fn call_tool(&self, tool: Tool, arguments: Value) -> Reply {
        let mut registry = Registry::new();
        registry.register(tool.clone()).unwrap();
        let ctx = rooted_at(&self.dir());
        let reply =
            Reply(RUNTIME.block_on(registry.call(tool.name(), arguments.to_string(), &ctx)));
        if !reply.is_error() {
            jsonschema::validate(tool.output_schema().unwrap(), &reply.ok()).unwrap();
        }
        reply
    }
}

pub(crate) fn rooted_at(dir: &Path) -> ToolContext {
    ToolContext::new().with_config("file_tool_root", dir.to_str().unwrap())
}

/// Runs a command to its end, with `input` on its standard input.
pub(crate) fn run(command: &mut Command, input: &str) -> Output {
    let command = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    })
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}
