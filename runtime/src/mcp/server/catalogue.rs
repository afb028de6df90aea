//! What a server offers, with its tools and their results in the form that a client's revision takes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, ProtocolVersion};
use serde_json::Value;

use super::offer::Offer;
use crate::json::{Cursor, Document, Json as _};
use crate::mcp::primitives::{Prompts, Resources};
use crate::mcp::{self, Error, Prompt, Resource, prefixed_uri};
use crate::provider::mcp::{content, definition, structured_content};
use crate::registry::CALL_TOOL;
use crate::{Block, ErrorKind, Output, Registry, SchemaError, Tool, ToolResult};

/// Whether a client uses revision 2026-07-28 or an older one.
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

/// Each tool's entry, with its size as JSON.
type Listing = BTreeMap<String, (model::Tool, usize)>;

pub(super) struct Catalogue {
    pub(super) offer: Offer,
    pub(super) registry: Registry,
    pub(super) resources: Option<Resources>,
    pub(super) prompts: Option<Prompts>,
    /// Has the registry's policy, for resources and prompts. It cuts no result, and it always
    /// repairs, since their arguments come as text.
    pub(super) uncut: Registry,
    /// Indexed by [`Era`].
    listings: [OnceLock<Listing>; 2],
    checked: OnceLock<Result<(), Error>>,
    /// The size of each tool's last reply, which is the estimate for its next.
    last_reply_bytes: foldhash::HashMap<String, AtomicUsize>,
}

impl Catalogue {
    pub(super) fn new(offer: Offer) -> Self {
        let mut registry = offer.registry.filter(&offer.filter);
        if let Some(observer) = &offer.observer {
            registry = registry.with_pipeline(|all| all.hooks.insert(0, observer.clone()));
        }
        let mut names = registry.names();
        let mut adapt = |function: &mut Tool| {
            names.push(function.name().to_owned());
            *function = registry.adapt(function.clone());
        };
        let resources = offer.resources.clone().map(|mut all: Vec<Resource>| {
            all.iter_mut().for_each(|it| adapt(&mut it.function));
            Resources::new(all.into_iter().map(Arc::new).collect())
        });
        let prompts = offer.prompts.clone().map(|mut all: Vec<Prompt>| {
            all.iter_mut().for_each(|it| adapt(&mut it.function));
            Prompts::new(all.into_iter().map(Arc::new).collect())
        });
        let limits = registry
            .limits()
            .clone()
            .result_bytes(usize::MAX)
            .image_bytes(usize::MAX);
        Self {
            last_reply_bytes: names
                .into_iter()
                .map(|name| (name, AtomicUsize::new(0)))
                .collect(),
            uncut: registry.clone().with_limits(limits).with_repair(true),
            offer,
            registry,
            resources,
            prompts,
            listings: Default::default(),
            checked: OnceLock::new(),
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let check = || {
            let tools = self.registry.check_tools(Tool::check_usable).err();
            let mistakes = tools
                .into_iter()
                .chain(self.resources.iter().flat_map(Resources::mistakes))
                .chain(self.prompts.iter().flat_map(Prompts::mistakes));
            match mistakes.reduce(SchemaError::and) {
                Some(all) => Err(Error::new(mcp::ErrorKind::Tools, all)),
                None => Ok(()),
            }
        };
        self.checked.get_or_init(check).clone()
    }

    pub(super) fn last_reply_bytes(&self, tool: Option<&Tool>) -> usize {
        let last = tool.and_then(|tool| self.last_reply_bytes.get(tool.name()));
        last.map_or(0, |bytes| bytes.load(Ordering::Relaxed))
    }

    pub(super) fn set_last_reply_bytes(&self, tool: Option<&Tool>, bytes: usize) {
        if let Some(last) = tool.and_then(|tool| self.last_reply_bytes.get(tool.name())) {
            last.store(bytes, Ordering::Relaxed);
        }
    }

    pub(super) fn listing(&self, era: Era) -> &Listing {
        self.listings[era as usize].get_or_init(|| {
            let tools = self.registry.listed_tools().into_iter();
            tools
                .filter_map(|tool| Some((tool.name().to_owned(), self.new_entry(tool, era)?)))
                .collect()
        })
    }

    /// The entry of the tool with this name or alias.
    pub(super) fn entry(&self, name: &str, era: Era) -> Option<&model::Tool> {
        let (entry, _) = self.listing(era).get(self.registry.get(name)?.name())?;
        Some(entry)
    }

    pub(super) fn response(
        &self,
        name: &str,
        result: &ToolResult,
        era: Era,
    ) -> Result<CallToolResult, ErrorData> {
        let output = match &result.outcome {
            Ok(output) => output,
            // `call_tool` exists, and the model is to read what is wrong with the name that it was given.
            Err(error)
                if error.kind() == ErrorKind::UnknownTool
                    && !(name == CALL_TOOL && self.registry.has_tool_search()) =>
            {
                return Err(ErrorData::invalid_params(error.text().to_owned(), None));
            }
            Err(error) => {
                return Ok(CallToolResult::error(vec![ContentBlock::text(
                    error.text(),
                )]));
            }
        };
        let mut response = CallToolResult::success(self.content(self.registry.get(name), output));
        response.structured_content = structured_content(output);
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

    /// The blocks of what `tool` gave, with those that only MCP can carry.
    pub(super) fn content(&self, tool: Option<&Tool>, output: &Output) -> Vec<ContentBlock> {
        let mut content = content_of(output);
        for (index, block) in output.mcp_blocks() {
            let block = serde_json::from_str(block).and_then(|mut block: Value| {
                for pointer in ["/uri", "/resource/uri"] {
                    self.redirect(tool, block.pointer_mut(pointer));
                }
                serde_json::from_value(block)
            });
            // A kind of block that came from a newer server keeps its stand-in.
            if let (Some(stand_in), Ok(block)) = (content.get_mut(index), block) {
                *stand_in = block;
            }
        }
        content
    }

    /// Makes a URI that a mounted server gave lead to its resource here, if that is served.
    fn redirect(&self, tool: Option<&Tool>, uri: Option<&mut Value>) {
        if let (Some(prefix), Some(Value::String(uri))) =
            (tool.and_then(|it| it.mcp().prefix.as_ref()), uri)
        {
            let own = prefixed_uri(prefix, uri);
            let mut found = self.resources.iter().flat_map(|all| all.find(&own));
            if found.any(|it| it.is_mounted()) {
                *uri = own;
            }
        }
    }

    fn new_entry(&self, tool: &Tool, era: Era) -> Option<(model::Tool, usize)> {
        let mut entry = entry(tool, era);
        // A page of a result does not fit its schema.
        if self.registry.pipeline.pager.is_some() {
            entry["outputSchema"] = Value::Null;
        }
        // Where a tool of an MCP App names its page.
        for pointer in ["/_meta/ui/resourceUri", "/_meta/ui~1resourceUri"] {
            self.redirect(Some(tool), entry.pointer_mut(pointer));
        }
        let bytes = entry.to_string().len();
        Some((serde_json::from_value(entry).ok()?, bytes))
    }
}

pub(crate) fn content_of(output: &Output) -> Vec<ContentBlock> {
    let blocks = content(output).map(serde_json::from_value);
    blocks.filter_map(Result::ok).collect()
}

/// The arguments that a tool's schema wants repeated in HTTP headers, which rmcp compares.
pub(super) fn header_arguments(
    registry: &Registry,
    name: &str,
    arguments: &str,
) -> Cow<'static, str> {
    if let Some(schema) = registry.get(name).map(Tool::input_schema)
        && has_header(schema)
        && let Some(document) = Document::scan(arguments, registry.limits().argument_depth)
    {
        return header_values(schema, document.root()).to_string().into();
    }
    "{}".into()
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

fn entry(tool: &Tool, era: Era) -> Value {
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
    entry
}
