//! The tools that the scripts call.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use toolwright::{Output, Registry, State, ToolContext, ToolError, ToolResult, tool};
use toolwright_prebuilt::js::{self, RunCodeOptions};

#[derive(Default)]
pub(crate) struct CallLog {
    pub(crate) sent: Mutex<Vec<String>>,
    pub(crate) started: AtomicUsize,
    pub(crate) most_at_once: AtomicUsize,
    running: AtomicUsize,
}

/// Add two numbers.
#[tool(read_only, register = false)]
async fn add(a: i64, #[arg(max = 100)] b: i64) -> i64 {
    a + b
}

/// Send a message.
#[tool(name = "send-mail", capabilities = ["send"], register = false)]
async fn send(to: &str, call_log: State<CallLog>, ctx: &ToolContext) -> String {
    call_log.sent.lock().unwrap().push(to.to_owned());
    format!("{:?} {:?}", ctx.user_id(), ctx.call_id())
}

/// Read the inbox.
#[tool(taints, register = false)]
async fn read_mail() -> &'static str {
    "[1]"
}

/// Dismiss an employee.
#[tool(tags = ["admin"], register = false)]
async fn fire_employee() {}

/// Fail.
#[tool(register = false)]
async fn fail() -> Result<(), ToolError> {
    Err(ToolError::new("out of stock").with_hint("Wait."))
}

/// Give rows.
#[tool(read_only, register = false)]
async fn rows(count: usize) -> Vec<u8> {
    vec![7; count]
}

/// Take a photo.
#[tool(register = false)]
async fn photo() -> Output {
    Output::text("A cat.").with_image("image/png", [1])
}

/// Wait until this many calls have started, and then a while.
#[tool(timeout_ms = 0, register = false)]
async fn meet(calls: usize, #[arg(default)] ms: u64, call_log: State<CallLog>) {
    call_log.started.fetch_add(1, Ordering::SeqCst);
    let running = call_log.running.fetch_add(1, Ordering::SeqCst) + 1;
    call_log.most_at_once.fetch_max(running, Ordering::SeqCst);
    while call_log.started.load(Ordering::SeqCst) < calls {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    tokio::time::sleep(Duration::from_millis(ms)).await;
    call_log.running.fetch_sub(1, Ordering::SeqCst);
}

pub(crate) struct Shop {
    pub(crate) registry: Registry,
    pub(crate) ctx: ToolContext,
}

impl Shop {
    pub(crate) fn new(options: RunCodeOptions) -> Self {
        Self::over(Registry::new(), options)
    }

    /// With the tools and the policy of `registry` too.
    pub(crate) fn over(mut registry: Registry, options: RunCodeOptions) -> Self {
        let tools = [
            add_tool(),
            send_tool(),
            read_mail_tool(),
            fire_employee_tool(),
            fail_tool(),
        ];
        registry
            .register_all(
                tools
                    .into_iter()
                    .chain([rows_tool(), photo_tool(), meet_tool()]),
            )
            .unwrap();
        registry
            .register(js::run_code(&registry, options).unwrap())
            .unwrap();
        let ctx = ToolContext::new().with_state(CallLog::default());
        Self { registry, ctx }
    }

    pub(crate) fn with(adjust: impl FnOnce(Registry) -> Registry) -> Self {
        let Self { registry, ctx } = Self::new(RunCodeOptions::default());
        let registry = adjust(registry);
        Self { registry, ctx }
    }

    pub(crate) fn call_log(&self) -> State<CallLog> {
        self.ctx.state().unwrap()
    }

    pub(crate) fn sent(&self) -> Vec<String> {
        self.call_log().sent.lock().unwrap().clone()
    }

    pub(crate) async fn run(&self, code: &str) -> ToolResult {
        self.registry
            .call("run_code", json!({"code": code}), &self.ctx)
            .await
    }

    pub(crate) async fn ok(&self, code: &str) -> Value {
        let result = self.run(code).await;
        assert!(!result.is_error(), "{code}: {}", result.text());
        result.text().parse().unwrap()
    }

    /// The calls that the error lists.
    pub(crate) async fn fails(&self, code: &str, cause: &str) -> Value {
        let result = self.run(code).await;
        let error = result
            .error()
            .unwrap_or_else(|| panic!("{code}: {}", result.text()));
        assert!(error.message().contains(cause), "{code}: {}", error.text());
        error.get("calls").cloned().unwrap_or_default()
    }
}
