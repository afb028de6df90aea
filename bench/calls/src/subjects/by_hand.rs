//! No framework: the floor, which validates nothing, and the usual way to add validation.

use std::collections::HashMap;
use std::future::poll_fn;
use std::pin::pin;

use anyhow::{Context, Result, bail};
use schemars::schema_for;
use serde_json::{Value, from_str, from_value, to_string};
use tracing::field;

use super::Subject;
use crate::workloads::{self, AddArgs, OrderArgs, SearchArgs};

macro_rules! dispatch {
    ($tool:expr, $decode:ident($arguments:expr)) => {
        match $tool {
            "add" => {
                let AddArgs { a, b } = $decode($arguments)?;
                to_string(&(a + b))?
            }
            "search" => {
                let SearchArgs {
                    query,
                    limit,
                    mode,
                    tags,
                } = $decode($arguments)?;
                to_string(&workloads::search(&query, limit, mode, &tags))?
            }
            "create_order" => {
                let OrderArgs { order } = $decode($arguments)?;
                to_string(&workloads::create_order(&order))?
            }
            other => bail!("there is no tool named {other}"),
        }
    };
}

pub struct Floor;

impl Subject for Floor {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        read(&dispatch!(tool, from_str(arguments)));
        Ok(true)
    }
}

/// The floor, inside the span that Toolwright makes for `search`.
pub struct FloorInSpan;

impl Subject for FloorInSpan {
    async fn call(
        &mut self,
        tool: &'static str,
        arguments: &str,
        read: impl FnOnce(&str),
    ) -> Result<bool> {
        let span = tracing::info_span!(
            target: "toolwright",
            "execute_tool",
            otel.name = format!("execute_tool {tool}"),
            otel.status_code = field::Empty,
            gen_ai.operation.name = "execute_tool",
            "gen_ai.tool.type" = "function",
            gen_ai.tool.name = tool,
            gen_ai.tool.description = "Search the catalogue.",
            gen_ai.tool.call.id = field::Empty,
            "error.type" = field::Empty,
        );
        // `Instrument` would enter the span a second time, to drop the future.
        let mut floor = Floor;
        let mut call = pin!(floor.call(tool, arguments, read));
        poll_fn(|cx| span.in_scope(|| call.as_mut().poll(cx))).await
    }
}

pub struct Validated(HashMap<&'static str, jsonschema::Validator>);

impl Validated {
    pub fn new() -> Result<Self> {
        let schemas = [
            ("add", schema_for!(AddArgs)),
            ("search", schema_for!(SearchArgs)),
            ("create_order", schema_for!(OrderArgs)),
        ];
        let compiled = schemas
            .iter()
            .map(|(name, schema)| Ok((*name, jsonschema::validator_for(schema.as_value())?)));
        compiled.collect::<Result<_>>().map(Self)
    }
}

impl Subject for Validated {
    async fn call(&mut self, tool: &str, arguments: &str, read: impl FnOnce(&str)) -> Result<bool> {
        let arguments: Value = from_str(arguments)?;
        if !self
            .0
            .get(tool)
            .context("no such tool")?
            .is_valid(&arguments)
        {
            return Ok(false);
        }
        read(&dispatch!(tool, from_value(arguments)));
        Ok(true)
    }
}
