//! A registry, with its tools and results in the form that a client's revision takes.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ProtocolVersion};
use serde_json::Value;

use crate::provider::mcp::{call_result, definition};
use crate::{Block, ErrorKind, Registry, Tool, ToolResult};

/// Which side of revision 2026-07-28 a client is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Era {
    Sessions,
    Stateless,
}

impl Era {
    pub(super) fn of(revision: Option<ProtocolVersion>) -> Self {
        match revision {
            Some(revision) if !revision.has_initialize() => Self::Stateless,
            _ => Self::Sessions,
        }
    }
}

type Listing = BTreeMap<String, model::Tool>;

pub(super) struct Catalogue {
    pub(super) registry: Registry,
    /// By era.
    listings: [OnceLock<Listing>; 2],
}

impl Catalogue {
    pub(super) fn new(registry: Registry) -> Self {
        Self {
            registry,
            listings: Default::default(),
        }
    }

    pub(super) fn listing(&self, era: Era) -> &Listing {
        self.listings[era as usize].get_or_init(|| {
            let tools = self.registry.tools().into_iter();
            tools
                .filter_map(|tool| Some((tool.name().to_owned(), entry(tool, era)?)))
                .collect()
        })
    }

    pub(super) fn response(
        &self,
        name: &str,
        result: &ToolResult,
        era: Era,
    ) -> Result<CallToolResult, ErrorData> {
        if (result.error()).is_some_and(|error| error.kind() == ErrorKind::UnknownTool) {
            return Err(ErrorData::invalid_params(result.text().to_owned(), None));
        }
        let unwritable =
            |error: serde_json::Error| ErrorData::internal_error(error.to_string(), None);
        let mut response: CallToolResult =
            serde_json::from_value(call_result(result)).map_err(unwritable)?;
        let Some(output) = result.output() else {
            return Ok(response);
        };
        for (index, block) in output.mcp_blocks() {
            // A kind of block that came from a newer server keeps its stand-in.
            if let (Some(stand_in), Ok(block)) =
                (response.content.get_mut(index), serde_json::from_str(block))
            {
                *stand_in = block;
            }
        }
        let promises_structure =
            (self.listing(era).get(name)).is_some_and(|entry| entry.output_schema.is_some());
        if promises_structure && response.structured_content.is_none() {
            response.structured_content = output.blocks().find_map(|block| match block {
                Block::Json(json) => serde_json::from_str(json).ok(),
                _ => None,
            });
            // The JSON was cut, or a hook replaced it. Clients throw away a success that breaks
            // the output schema, but show the text of an error.
            response.is_error = Some(response.structured_content.is_none());
        }
        Ok(response)
    }
}

fn entry(tool: &Tool, era: Era) -> Option<model::Tool> {
    let mut entry = definition(tool);
    let given = tool.input_schema();
    // The dialect flattens a root that has conditions, which the current revision must keep.
    let has_conditions = ["allOf", "anyOf", "oneOf", "not", "if"]
        .iter()
        .any(|keyword| given.get(keyword).is_some());
    if era == Era::Stateless && has_conditions {
        entry["inputSchema"] = given.clone();
    } else if let Some(draft) = given.get("$schema") {
        entry["inputSchema"]["$schema"] = draft.clone();
    }
    let output = &entry["outputSchema"];
    if !output.is_object() || (era == Era::Sessions && output["type"] != "object") {
        entry["outputSchema"] = Value::Null;
    }
    serde_json::from_value(entry).ok()
}
