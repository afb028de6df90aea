//! A registry, with its tools and results in the form that a client's revision takes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, ProtocolVersion};
use serde_json::Value;

use crate::json::{Cursor, Document, Json as _};
use crate::provider::mcp::{content, definition, structured_content};
use crate::{Block, ErrorKind, Output, Registry, Tool, ToolResult};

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

    /// The entry of the tool with this name or alias.
    pub(super) fn entry(&self, name: &str, era: Era) -> Option<&model::Tool> {
        self.listing(era).get(self.registry.get(name)?.name())
    }

    /// The arguments that a tool's schema wants repeated in HTTP headers, which rmcp compares.
    pub(super) fn header_arguments(&self, name: &str, arguments: &str) -> Cow<'static, str> {
        if let Some(schema) = self.registry.get(name).map(Tool::input_schema)
            && has_header(schema)
            && let Some(document) = Document::scan(arguments, self.registry.limits().argument_depth)
        {
            return header_values(schema, document.root()).to_string().into();
        }
        "{}".into()
    }

    pub(super) fn response(
        &self,
        name: &str,
        result: &ToolResult,
        era: Era,
    ) -> Result<CallToolResult, ErrorData> {
        let output = match &result.outcome {
            Ok(output) => output,
            Err(error) if error.kind() == ErrorKind::UnknownTool => {
                return Err(ErrorData::invalid_params(error.text().to_owned(), None));
            }
            Err(error) => {
                return Ok(CallToolResult::error(vec![ContentBlock::text(
                    error.text(),
                )]));
            }
        };
        let mut response = CallToolResult::success(content_of(output));
        response.structured_content = structured_content(output);
        for (index, block) in output.mcp_blocks() {
            // A kind of block that came from a newer server keeps its stand-in.
            if let (Some(stand_in), Ok(block)) =
                (response.content.get_mut(index), serde_json::from_str(block))
            {
                *stand_in = block;
            }
        }
        let promises_structure = |entry: &model::Tool| entry.output_schema.is_some();
        if response.structured_content.is_none()
            && self.entry(name, era).is_some_and(promises_structure)
        {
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

pub(crate) fn content_of(output: &Output) -> Vec<ContentBlock> {
    let blocks = content(output).map(serde_json::from_value);
    blocks.filter_map(Result::ok).collect()
}

fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    crate::schema::entries(&schema["properties"])
}

fn has_header(schema: &Value) -> bool {
    schema.get("x-mcp-header").is_some() || properties(schema).any(|(_, inner)| has_header(inner))
}

/// The parts of `value` whose schemas name a header.
fn header_values(schema: &Value, value: Cursor<'_>) -> Value {
    if value.children().next().is_none() {
        return value.to_value();
    }
    let wanted = properties(schema).filter(|(_, inner)| has_header(inner));
    wanted
        .filter_map(|(key, inner)| Some((key, header_values(inner, value.field(key)?))))
        .collect()
}

fn entry(tool: &Tool, era: Era) -> Option<model::Tool> {
    let mut input = match tool.input().plain_for_clients() {
        // The current revision wants the conditions at the root kept.
        (_, false) if era == Era::Stateless => tool.input().whole_for_clients().clone(),
        (plain, _) => plain.clone(),
    };
    input["type"] = "object".into();
    let mut entry = definition(tool, input);
    let output = &entry["outputSchema"];
    if !output.is_object() || (era == Era::Sessions && output["type"] != "object") {
        entry["outputSchema"] = Value::Null;
    }
    serde_json::from_value(entry).ok()
}
