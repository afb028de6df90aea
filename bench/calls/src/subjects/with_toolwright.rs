//! `Registry::call`, with validation, the time-out and panic catching all on.

use std::hint::black_box;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::policy::{Call, Decision, Hook, Middleware, Next};
use toolwright::{Registry, ToolContext, ToolResult, tool};

use super::Subject;
use crate::workloads::{self, Found, Mode, Order, Receipt};

/// Add two numbers.
#[tool]
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

/// Search the catalogue.
#[tool]
async fn search(
    #[arg(min_len = 1)] query: &str,
    #[arg(min = 1, max = 100)] limit: u32,
    mode: Mode,
    tags: Vec<String>,
) -> Found {
    workloads::search(query, limit, mode, &tags)
}

/// Place an order.
#[tool]
async fn create_order(order: Order) -> Receipt {
    workloads::create_order(&order)
}

/// Add on the blocking pool.
#[tool]
fn add_blocking(a: i64, b: i64) -> i64 {
    a + b
}

/// Add after a wait, which arms the timer.
#[tool]
async fn add_pending(a: i64, b: i64) -> i64 {
    // A call is polled again as its timer is armed, which would end a single wait at once.
    tokio::task::yield_now().await;
    tokio::task::yield_now().await;
    a + b
}

/// Every branch walks all of `next` before it can fail.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[expect(dead_code)]
enum Tree {
    A {
        next: Box<Tree>,
        c: u8,
        a: Option<u8>,
    },
    B {
        next: Box<Tree>,
        c: u8,
        b: Option<u8>,
    },
    C {
        next: Box<Tree>,
        c: u8,
    },
    Leaf(u8),
}

/// Take nested unions.
#[tool]
async fn walk(_tree: Tree) {}

pub struct PassOn;

impl Middleware for PassOn {
    async fn call(&self, call: &mut Call<'_>, next: Next<'_>) -> ToolResult {
        next.run(call).await
    }
}

/// Looks at the name and the outcome, as a log would.
pub struct Watch;

impl Hook for Watch {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        Decision::from(call.name() != "delete")
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        black_box((call.name(), result.is_error()));
    }
}

/// Also asks for the arguments, which builds a `Value`.
pub struct ReadArguments;

impl Hook for ReadArguments {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        Decision::from(call.arguments()["query"] != "secret")
    }

    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        black_box((call.name(), result.is_error()));
    }
}

/// With its schemas built, so that the first call does not pay for that.
pub fn registry() -> Result<Registry> {
    let registry = Registry::discover()?;
    registry.check()?;
    Ok(registry)
}

pub struct Tools(Registry, ToolContext);

impl Tools {
    pub fn new(registry: Registry) -> Self {
        Self(registry, ToolContext::new())
    }
}

impl Subject for Tools {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        let result = self.0.call(tool, arguments, &self.1).await;
        read(result.text());
        Ok(!result.is_error())
    }
}
