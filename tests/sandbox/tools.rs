//! Tools as a user writes them, with no thought of a sandbox.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use std::{env, fs, io, net, process, thread};

use serde_json::{Value, json};
use toolwright::{
    AgentState, Output, Progress, Registry, State, ToolContext, ToolError, tool, tools,
};

pub(crate) fn registry() -> Registry {
    let mut registry = Registry::discover().unwrap();
    registry
        .register_all(Greeter("Hello").into_tools())
        .unwrap();
    let own = greeting_tool().with_name("own_greeting").unwrap();
    registry.register(own.with_state(Greeter("Hi"))).unwrap();
    let notes = read_tool().with_name("read_notes").unwrap();
    registry
        .register(notes.with_fixed_argument("path", "notes").unwrap())
        .unwrap();
    registry
}

/// Write a file.
#[tool]
pub(crate) fn write(path: &str, text: &str) -> io::Result<()> {
    fs::write(path, text)
}

/// Read a file.
#[tool]
pub(crate) fn read(path: &str) -> io::Result<String> {
    fs::read_to_string(path)
}

/// Read an environment variable.
#[tool]
fn variable(name: &str) -> Result<String, env::VarError> {
    env::var(name)
}

/// Connect to a port on loopback.
#[tool]
fn connect(port: u16) -> io::Result<()> {
    net::TcpStream::connect(("127.0.0.1", port)).map(drop)
}

/// Run a shell command, and give its output.
#[tool]
fn shell(command: &str) -> io::Result<String> {
    let output = process::Command::new("sh").args(["-c", command]).output()?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

/// Count the calls that this process has had.
#[tool]
async fn count() -> u32 {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Ordering::SeqCst) + 1
}

/// Say which process this is.
#[tool(sandbox_execution = false)]
pub(crate) fn host_only() -> u32 {
    process::id()
}

/// Write `approved`.
#[tool(needs_approval)]
fn guarded(#[arg(max = 5)] level: u8) -> io::Result<()> {
    fs::write("approved", level.to_string())
}

/// Bring in outside data.
#[tool(taints)]
fn fetch() -> &'static str {
    "outside data"
}

/// Describe the caller.
#[tool]
fn caller(agent: AgentState, ctx: &ToolContext) -> Value {
    json!({
        "agent": [agent.id(), agent.name(), agent.parent_id(), agent.task(), agent.context("team")],
        "currency": ctx.config("currency"),
        "call": ctx.call_id(),
        "tainted": ctx.is_tainted(),
    })
}

/// Give the configured root.
#[tool]
fn root(ctx: &ToolContext) -> Value {
    json!(ctx.config("file_tool_root"))
}

/// Report three steps.
#[tool]
async fn steps(ctx: &ToolContext) {
    for step in 1..=3 {
        ctx.report_progress(Progress::new(step).with_total(3).with_message("stepping"));
    }
}

/// Answer in one of the ways that a tool can.
#[tool]
fn answer(way: &str) -> Result<Output, ToolError> {
    match way {
        "nothing" => Ok(Output::default()),
        "text" => Ok(Output::text("{\"looks\": \"like JSON\"}\n\u{0}é")),
        "json" => Output::json(&json!({"big": u64::MAX, "small": 0.1, "error": null})),
        "mixed" => Output::image("image/png", [0, 159, 255])
            .with_text("a")
            .with_link("desk://7", "ticket 7")
            .with_blob("desk://7.pdf", "application/pdf", [0, 255])
            .with_host_data("row", json!({"id": 7}))
            .with_audio("audio/wav", [1])
            .with_json(&[1, 2])
            .map(Output::ending_run),
        "flood" => Ok(Output::text("x".repeat(70 << 20))),
        "keyed error" => Err(ToolError::new("out of stock")
            .with("sku", 17)
            .with_source("table is empty")),
        "plain error" => Err(ToolError::plain("not found")),
        "flood of error" => Err(ToolError::plain("x".repeat(70 << 20))),
        _ => panic!("an expected panic"),
    }
}

pub(crate) struct Greeter(pub(crate) &'static str);

#[tools]
impl Greeter {
    /// Greet someone.
    #[tool(sandbox_execution = true)]
    fn greet(&self, name: &str) -> String {
        format!("{}, {name}", self.0)
    }
}

/// Give the greeting.
#[tool(sandbox_execution = true)]
fn greeting(greeter: State<Greeter>) -> &'static str {
    greeter.0
}

/// Write `waiting`, wait to be cancelled, and write `stopped`.
#[tool]
pub(crate) fn wait(ctx: &ToolContext) -> io::Result<()> {
    fs::write("waiting", "")?;
    while !ctx.is_cancelled() {
        thread::sleep(Duration::from_millis(5));
    }
    fs::write("stopped", "")
}

/// Never return.
#[tool(timeout_ms = 300)]
fn block() {
    never_return();
}

/// Never yield.
#[tool(timeout_ms = 300)]
async fn block_async() {
    never_return();
}

/// Sleeps, which to the host is the same as an endless loop, and leaves the cores to other tests.
fn never_return() {
    loop {
        thread::park();
    }
}

/// End the process.
#[tool]
fn crash() {
    process::abort();
}

/// Allocate memory, and use it.
#[tool]
fn allocate(mebibytes: usize) -> usize {
    std::hint::black_box(vec![1_u8; mebibytes << 20]).len() >> 20
}

/// Print what looks like the start of a message.
#[tool]
fn chatter() -> io::Result<String> {
    print!(r#"{{"jsonrpc":"2.0","id":"#);
    io::Write::flush(&mut io::stdout())?;
    io::read_to_string(io::stdin())
}

/// Ask twice, and say how often this process has begun to.
#[tool(read_only, timeout_ms = 1000)]
async fn interview(ctx: &ToolContext) -> Result<String, toolwright::AskError> {
    static BEGUN: AtomicU32 = AtomicU32::new(0);
    let begun = BEGUN.fetch_add(1, Ordering::SeqCst) + 1;
    let first: u8 = ctx.ask("first", "One?").await?;
    let second: u8 = ctx.ask("second", "Two?").await?;
    Ok(format!("{first} {second} in run {begun}"))
}

/// Write a file when the session ends, with the trace in it.
#[tool]
fn write_at_end(path: String, ctx: &ToolContext) {
    let trace = ctx.traceparent().unwrap_or_default().to_owned();
    ctx.on_session_end(move || fs::write(path, trace).unwrap());
}
