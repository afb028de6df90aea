//! The same tools twice: as sync functions and as async ones.

use std::fs::OpenOptions;
use std::io::Write as _;
use std::net::Ipv4Addr;
use std::panic::resume_unwind;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Patch, Registry, Structured, Tool, ToolContext, ToolError, tool};

/// The configuration key of the file in which each function notes that it ran, since a sandbox
/// shares nothing else with its host.
pub(crate) const RUNS_FILE: &str = "runs_file";
/// The tool of the other calls in a batch.
pub(crate) const NEIGHBOUR: &str = "neighbour";
pub(crate) const NAMES: &str = "add, book, divide, echo, explode, fail, find, keep, length, \
    neighbour, pick, ping, place, purge, redeem, refund, repeat, scoped, stall, total, update";

#[derive(Clone, Copy, Debug)]
pub(crate) enum Style {
    Sync,
    Async,
}

pub(crate) fn registry(style: Style) -> Registry {
    let tools = match style {
        Style::Sync => blocking::tools(),
        Style::Async => yielding::tools(),
    };
    let mut registry = Registry::new();
    registry.register_all(tools).unwrap();
    registry
}

/// The parameters in a tool's usage line.
pub(crate) fn usage(tool: &str) -> &'static str {
    match tool {
        "add" => "a: integer, b?: integer ..100 = 1",
        "book" => "days: [integer 0.., ...], notify?: string (email), host?: string, code?: string",
        "echo" | "length" => "text: string",
        "find" => r#"query: string, mode?: "exact"|"fuzzy", deep?: boolean"#,
        "keep" => "value: any",
        "pick" => "choice: integer 0..10|string",
        "ping" => "",
        "place" => "order: {items: [{quantity: integer 1.., from?: string (ipv4)}, ...]}",
        "purge" => "host?: string (ipv4), days?: integer 0..",
        "redeem" => "code: string",
        "refund" => "percent?: integer 0..100 = 100",
        "scoped" => r#"mode: "exact", limit?: integer 1..5 = 5"#,
        "update" => "id: integer 0.., assignee?: string|null",
        "total" => "values: [integer 0.., ...]",
        _ => panic!("no case has invalid arguments for {tool}"),
    }
}

fn narrowed(tool: Tool) -> Tool {
    let tool = tool.with_fixed_argument("tenant", "acme").unwrap();
    let tool = tool
        .with_constraint("mode", json!({"enum": ["exact"]}))
        .unwrap();
    tool.with_constraint("limit", json!({"maximum": 5}))
        .unwrap()
}

fn ran(tool: &str, ctx: &ToolContext) {
    let path = ctx.config(RUNS_FILE).and_then(Value::as_str).unwrap();
    let mut file = OpenOptions::new().append(true).open(path).unwrap();
    file.write_all(format!("{tool}\n").as_bytes()).unwrap();
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Exact,
    Fuzzy,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum Choice {
    Number(#[schemars(range(max = 10))] u32),
    Name(String),
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Order {
    items: Vec<Item>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Item {
    #[schemars(range(min = 1))]
    quantity: u32,
    from: Option<Ipv4Addr>,
}

#[derive(Serialize, JsonSchema)]
struct Division {
    quotient: f64,
}

fn is_current(code: &str) -> Result<(), String> {
    match code {
        "OLD" => Err("has expired".into()),
        "BAD" => resume_unwind(Box::new("in a check")),
        _ => Ok(()),
    }
}

fn are_free(days: &[u32]) -> Result<(), Vec<(usize, &'static str)>> {
    let taken = days.iter().enumerate().filter(|(_, day)| **day == 13);
    let problems: Vec<_> = taken.map(|(at, _)| (at, "is taken")).collect();
    if problems.is_empty() {
        Ok(())
    } else {
        Err(problems)
    }
}

/// It has no `JsonSchema`.
#[derive(Debug, Deserialize)]
struct Code(char);

fn code_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "examples": ["A"]})
}

/// Its own message has a secret.
struct Locked;

impl std::fmt::Display for Locked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("locked by hunter2")
    }
}

impl From<Locked> for ToolError {
    fn from(_: Locked) -> Self {
        Self::new("it is locked").with_hint("Ask its owner.")
    }
}

/// The tools that differ only by the word `async`.
macro_rules! common_tools {
    ($($async:tt)?) => {
        /// Add two numbers.
        #[tool(register = false, read_only)]
        $($async)? fn add(a: i64, #[arg(default = 1, max = 100)] b: i64, ctx: &ToolContext) -> i64 {
            ran("add", ctx);
            a + b
        }

        /// Book some days.
        #[tool(register = false)]
        $($async)? fn book(
            #[arg(check = are_free)] days: &[u32],
            #[arg(format = "email")] notify: Option<&str>,
            #[arg(parse)] host: Option<Ipv4Addr>,
            #[arg(schema_with = code_schema)] code: Option<Code>,
            ctx: &ToolContext,
        ) -> String {
            ran("book", ctx);
            format!("{days:?} {notify:?} {host:?} {:?}", code.map(|code| code.0))
        }

        /// Divide two numbers.
        #[tool(register = false)]
        $($async)? fn divide(a: f64, b: f64, ctx: &ToolContext) -> Division {
            ran("divide", ctx);
            Division { quotient: a / b }
        }

        /// Fail in one of the ways that a tool can.
        #[tool(register = false)]
        $($async)? fn fail(way: &str, ctx: &ToolContext) -> Result<(), ToolError> {
            ran("fail", ctx);
            Err(match way {
                "keyed" => ToolError::new("out of stock").with("sku", 17),
                "plain" => ToolError::plain("not found"),
                _ => ToolError::plain("e".repeat(1000)),
            })
        }

        /// Describe a search.
        #[tool(register = false, read_only)]
        $($async)? fn find(
            #[arg(max_len = 5)] query: &str,
            mode: Option<Mode>,
            deep: Option<bool>,
            ctx: &ToolContext,
        ) -> String {
            ran("find", ctx);
            format!("{query} {mode:?} {deep:?}")
        }

        /// Write any value as JSON.
        #[tool(register = false)]
        $($async)? fn keep(value: Value, ctx: &ToolContext) -> String {
            ran("keep", ctx);
            value.to_string()
        }

        /// Count bytes.
        #[tool(register = false, read_only)]
        $($async)? fn length(text: &str, ctx: &ToolContext) -> usize {
            ran("length", ctx);
            text.len()
        }

        /// Stand beside another call.
        #[tool(register = false, read_only)]
        $($async)? fn neighbour(side: String) -> String {
            side
        }

        /// Pick by a small number or by a name.
        #[tool(register = false)]
        $($async)? fn pick(choice: Choice, ctx: &ToolContext) -> String {
            ran("pick", ctx);
            match choice {
                Choice::Number(number) => format!("number {number}"),
                Choice::Name(name) => format!("name {name}"),
            }
        }

        /// Answer.
        #[tool(register = false)]
        $($async)? fn ping(ctx: &ToolContext) -> &'static str {
            ran("ping", ctx);
            "pong"
        }

        /// Confirm an order.
        #[tool(register = false)]
        $($async)? fn place(order: Order, ctx: &ToolContext) -> Order {
            ran("place", ctx);
            order
        }

        /// Delete the records of one host, or of all.
        #[tool(register = false, repair = false)]
        $($async)? fn purge(host: Option<Ipv4Addr>, days: Option<u32>, ctx: &ToolContext) -> String {
            ran("purge", ctx);
            format!("{host:?} {days:?}")
        }

        /// Redeem a code.
        #[tool(register = false)]
        $($async)? fn redeem(
            #[arg(pattern = "^[A-Z]+$", check = is_current)] code: &str,
            ctx: &ToolContext,
        ) -> String {
            ran("redeem", ctx);
            code.to_owned()
        }

        /// Give money back.
        #[tool(register = false, needs_approval)]
        $($async)? fn refund(#[arg(default = 100, max = 100)] percent: u32, ctx: &ToolContext) -> u32 {
            ran("refund", ctx);
            percent
        }

        /// Repeat text.
        #[tool(register = false)]
        $($async)? fn repeat(text: &str, times: usize, ctx: &ToolContext) -> String {
            ran("repeat", ctx);
            text.repeat(times)
        }

        /// Search one tenant's records.
        #[tool(register = false)]
        $($async)? fn scoped(
            #[arg(alias = "org")] tenant: &str,
            mode: Mode,
            #[arg(default = 20, min = 1, max = 100, clamp)] limit: u32,
            ctx: &ToolContext,
        ) -> String {
            ran("scoped", ctx);
            format!("{tenant} {mode:?} {limit}")
        }

        /// Change a ticket.
        #[tool(register = false, alias = "edit")]
        $($async)? fn update(
            #[arg(alias = "ticket")] id: u32,
            assignee: Patch<String>,
            ctx: &ToolContext,
        ) -> Result<Structured<String>, Locked> {
            ran("update", ctx);
            let changed = Structured::new(format!("{id} {assignee:?}").replace('"', "'"));
            if id == 13 { Err(Locked) } else { Ok(changed.with_host_data("id", id)) }
        }

        /// Add up numbers.
        #[tool(register = false, read_only)]
        $($async)? fn total(values: Vec<u64>, ctx: &ToolContext) -> u64 {
            ran("total", ctx);
            values.iter().sum()
        }

        pub(super) fn tools() -> Vec<Tool> {
            let tools = [
                add_tool(), divide_tool(), echo_tool(), explode_tool(), fail_tool(), find_tool(),
                keep_tool(), length_tool(), neighbour_tool(), pick_tool(), ping_tool(),
                place_tool(), purge_tool(), redeem_tool(), refund_tool(), repeat_tool(),
                stall_tool(), total_tool(), book_tool(), narrowed(scoped_tool()), update_tool(),
            ];
            tools.into()
        }
    };
}

mod blocking {
    use super::*;

    common_tools!();

    /// Give text back.
    #[tool(register = false)]
    fn echo(text: String, ctx: &ToolContext) -> String {
        ran("echo", ctx);
        text
    }

    /// Panic.
    #[tool(register = false)]
    fn explode(_late: bool, ctx: &ToolContext) {
        ran("explode", ctx);
        resume_unwind(Box::new("a secret detail"));
    }

    /// Wait to be stopped.
    #[tool(register = false, timeout_ms = 30)]
    fn stall(_reason: Option<String>, ctx: &ToolContext) {
        ran("stall", ctx);
        pollster::block_on(ctx.cancelled());
    }
}

mod yielding {
    use tokio::task::yield_now;

    use super::*;

    common_tools!(async);

    /// Give text back.
    #[tool(register = false)]
    async fn echo(text: String, ctx: &ToolContext) -> String {
        yield_now().await;
        ran("echo", ctx);
        text
    }

    /// Panic.
    #[tool(register = false)]
    async fn explode(late: bool, ctx: &ToolContext) {
        ran("explode", ctx);
        if late {
            yield_now().await;
        }
        resume_unwind(Box::new("a secret detail"));
    }

    /// Wait to be stopped.
    #[tool(register = false, timeout_ms = 30)]
    async fn stall(_reason: Option<String>, ctx: &ToolContext) {
        ran("stall", ctx);
        std::future::pending().await
    }
}
