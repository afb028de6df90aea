//! rig's `ToolSet::execute`.

use anyhow::Result;
use rig::rig_tool;
use rig::tool::{ToolContext, ToolExecutionError, ToolSet};

use super::Subject;
use crate::workloads::{self, Found, Mode, Order, Receipt};

/// Add two numbers.
#[rig_tool]
async fn add(a: i64, b: i64) -> Result<i64, ToolExecutionError> {
    Ok(a + b)
}

/// Search the catalogue.
#[rig_tool]
async fn search(
    query: String,
    limit: u32,
    mode: Mode,
    tags: Vec<String>,
) -> Result<Found, ToolExecutionError> {
    Ok(workloads::search(&query, limit, mode, &tags))
}

/// Place an order.
#[rig_tool]
async fn create_order(order: Order) -> Result<Receipt, ToolExecutionError> {
    Ok(workloads::create_order(&order))
}

pub struct Tools(ToolSet, ToolContext);

impl Tools {
    pub fn new() -> Self {
        let mut tools = ToolSet::default();
        tools.add_tool(Add);
        tools.add_tool(Search);
        tools.add_tool(CreateOrder);
        Self(tools, ToolContext::new())
    }
}

impl Subject for Tools {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        let result = self.0.execute(tool, arguments, &mut self.1).await;
        read(&result.output().render());
        Ok(result.is_success())
    }
}
