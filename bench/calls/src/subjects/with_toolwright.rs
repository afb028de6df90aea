//! `Registry::call`, with validation, the time-out and panic catching all on.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::{Registry, ToolContext, tool};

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

struct Idle;

impl toolwright::policy::Hook for Idle {}

pub struct Tools(Registry, ToolContext);

impl Tools {
    pub fn new(hooked: bool) -> Result<Self> {
        let registry = Registry::discover()?;
        registry.check()?;
        Ok(Self(
            if hooked {
                registry.with_hook(Idle)
            } else {
                registry
            },
            ToolContext::new(),
        ))
    }
}

impl Subject for Tools {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        let result = self.0.call(tool, arguments, &self.1).await;
        read(result.text());
        Ok(!result.is_error())
    }
}
