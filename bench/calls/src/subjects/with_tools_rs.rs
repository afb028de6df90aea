//! tools-rs's `ToolCollection::call`.

use anyhow::Result;
use tools_rs::{FunctionCall, ToolCollection, tool};

use super::Subject;
use crate::workloads::{self, Found, Mode, Order, Receipt};

#[tool]
/// Add two numbers.
async fn add(a: i64, b: i64) -> i64 {
    a + b
}

#[tool]
/// Search the catalogue.
async fn search(query: String, limit: u32, mode: Mode, tags: Vec<String>) -> Found {
    workloads::search(&query, limit, mode, &tags)
}

#[tool]
/// Place an order.
async fn create_order(order: Order) -> Receipt {
    workloads::create_order(&order)
}

pub struct Tools(ToolCollection);

impl Tools {
    pub fn new() -> Self {
        Self(tools_rs::collect_tools())
    }
}

impl Subject for Tools {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        // A literal, since `FunctionCall::new` would spend time on a random id.
        let call = FunctionCall {
            id: None,
            name: tool.to_owned(),
            arguments: serde_json::from_str(arguments)?,
        };
        read(&serde_json::to_string(&self.0.call(call).await?.result)?);
        Ok(true)
    }
}
