//! A tool in a root of its own.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use toolwright::{AgentState, Registry, Tool, ToolContext, ToolResult};

/// Set where a test has started itself again to play the host.
pub(crate) const AS_HOST: &str = "TOOLWRIGHT_TEST_AS_HOST";
/// Long enough for anything on a machine that is heavily loaded.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Bench {
    tool: Tool,
    registry: Registry,
    pub(crate) ctx: ToolContext,
    root: TempDir,
}

impl Bench {
    pub(crate) fn new(tool: Tool) -> Self {
        let root = TempDir::new().unwrap();
        let mut registry = Registry::new();
        registry.register(tool.clone()).unwrap();
        Self {
            ctx: ToolContext::new().with_config("file_tool_root", root.path().to_str().unwrap()),
            tool,
            registry,
            root,
        }
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.root.path().canonicalize().unwrap()
    }

    pub(crate) fn switch_agent(&mut self, id: &str) {
        self.ctx = self
            .ctx
            .clone()
            .with_agent_state(AgentState::new(id, "worker"));
    }

    pub(crate) async fn call_in(&self, ctx: &ToolContext, arguments: Value) -> ToolResult {
        self.registry.call(self.tool.name(), arguments, ctx).await
    }

    pub(crate) async fn call(&self, arguments: Value) -> ToolResult {
        self.call_in(&self.ctx, arguments).await
    }

    pub(crate) async fn ok(&self, arguments: Value) -> Value {
        let result = self.call(arguments.clone()).await;
        assert!(!result.is_error(), "{arguments}: {}", result.text());
        let value = serde_json::from_str(result.text()).unwrap();
        if let Some(schema) = self.tool.output_schema() {
            jsonschema::validate(schema, &value).unwrap();
        }
        value
    }

    /// All keys of an error that the tool itself returned, as opposed to a panic or a time-out.
    pub(crate) async fn failure(&self, arguments: Value) -> Value {
        let result = self.call(arguments.clone()).await;
        let text = result.text();
        assert!(result.is_error(), "{arguments} succeeded with {text}");
        serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
    }

    pub(crate) async fn error(&self, arguments: Value) -> String {
        text(&self.failure(arguments).await["error"]).to_owned()
    }

    /// Makes a call, and cancels it once it has made the file `begun` in the root.
    pub(crate) async fn cancel_once_begun(&self, arguments: Value) {
        let ctx = self.ctx.child();
        let cancel = async {
            until("it begins", || self.root().join("begun").exists()).await;
            ctx.cancel();
        };
        let (result, ()) = tokio::join!(self.call_in(&ctx, arguments), cancel);
        assert_has(result.text(), "cancelled");
    }
}

#[track_caller]
pub(crate) fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in {text}");
}

/// What comes before the notice of a cut, how many characters it counts, and what comes after it.
#[track_caller]
pub(crate) fn split_at_cut(text: &str) -> (&str, usize, &str) {
    let (start, rest) = text.split_once("\n[truncated: ").unwrap();
    let (count, end) = rest.split_once(" characters are left out here]\n").unwrap();
    (start, count.parse().unwrap(), end)
}

pub(crate) async fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < TIMEOUT, "waited in vain until {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// The parent of a process that has not ended.
pub(crate) fn parent_of(process: u32) -> Option<u32> {
    let stat = std::fs::read_to_string(Path::new("/proc").join(format!("{process}/stat"))).ok()?;
    let mut fields = stat.rsplit(") ").next()?.split(' ');
    fields.next().filter(|state| *state != "Z")?;
    fields.next()?.parse().ok()
}
