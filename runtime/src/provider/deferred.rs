//! Tool search for the APIs that can load a tool in the middle of a conversation.
//!
//! The history holds the results of `search_tools` as plain text. Each request rewrites them in the
//! API's form, so that it never refers to a tool that the registry has since lost or hidden.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{DefinitionError, Provider};
use crate::registry::{Found, SEARCH_TOOLS};
use crate::schema::items;
use crate::tool::Role;
use crate::{Registry, Tool};

const MAX_ANTHROPIC_TOOLS: usize = 10_000;
const NONE_NEW: &str = "No tool matches beyond those that are listed.";

type Definitions = Vec<Value>;

/// How an API defers tools.
pub(super) struct Deferral {
    /// A request's tools, or `None` if the API cannot defer these.
    pub tools: fn(&Registry, Provider) -> Result<Option<Definitions>, DefinitionError>,
    /// Rewrites the results of searches. The last argument says whether this request defers.
    pub replay: fn(&mut Vec<Value>, &Registry, Provider, bool) -> Result<(), DefinitionError>,
}

/// A loaded tool is called by its name, so `call_tool` is left out.
fn listed(registry: &Registry) -> Vec<&Tool> {
    let mut listed = registry.listed_tools();
    listed.retain(|tool| !matches!(tool.role(), Role::Forwarding));
    listed
}

fn parsed(result: &Value) -> Option<Found> {
    serde_json::from_str(result.as_str()?).ok()
}

/// Those that a search gave, and that are still there to be loaded. They are read from the text, since
/// a result that was cut, or that a hook has wrapped, is no longer JSON.
fn to_load<'a>(result: &Value, registry: &'a Registry) -> Vec<&'a Tool> {
    let entries = result.as_str().unwrap_or_default().split(r#"{"name":""#);
    let names = entries
        .skip(1)
        .filter_map(|entry| entry.split_once(r#"","description":"#));
    let mut seen = HashSet::new();
    let tools = names.filter_map(|(name, _)| registry.get(name));
    tools
        .filter(|tool| !registry.lists(tool) && seen.insert(tool.name()))
        .collect()
}

fn defer(definitions: &mut [Value]) {
    for definition in definitions {
        definition["defer_loading"] = true.into();
    }
}

/// Every definition is sent, and a search's result refers to some.
pub(super) const ANTHROPIC: Deferral = Deferral {
    tools: |registry, provider| {
        let mut tools = listed(registry);
        let first_deferred = tools.len();
        tools.extend(
            registry
                .tools()
                .into_iter()
                .filter(|tool| !registry.lists(tool)),
        );
        if tools.len() > MAX_ANTHROPIC_TOOLS {
            return Ok(None);
        }
        // One name that the API refuses need not fail them all, since `call_tool` can carry it.
        let Ok(mut definitions) = registry.definitions_of(&tools, provider) else {
            return Ok(None);
        };
        defer(&mut definitions[first_deferred..]);
        Ok(Some(definitions))
    },
    replay: |history, registry, _, defers| {
        if !defers {
            return Ok(());
        }
        let blocks = history
            .iter()
            .flat_map(|message| items(&message["content"]));
        let searches =
            blocks.filter(|block| block["type"] == "tool_use" && block["name"] == SEARCH_TOOLS);
        let searches: HashSet<_> = searches.map(|block| block["id"].clone()).collect();
        let contents = history
            .iter_mut()
            .filter_map(|message| message.get_mut("content")?.as_array_mut());
        for block in contents
            .flatten()
            .filter(|block| searches.contains(&block["tool_use_id"]))
        {
            let refer = |tool: &Tool| json!({"type": "tool_reference", "tool_name": tool.name()});
            let references =
                Vec::from_iter(to_load(&block["content"], registry).into_iter().map(refer));
            if !references.is_empty() {
                block["content"] = references.into();
            } else if let Some(found) = parsed(&block["content"]) {
                block["content"] = found.note.as_deref().unwrap_or(NONE_NEW).into();
            }
        }
        Ok(())
    },
};

/// A search's result holds whole definitions. None is sent ahead, since the model would read its
/// name and description even so.
pub(super) const RESPONSES: Deferral = Deferral {
    tools: |registry, provider| {
        let (search, listed): (Vec<_>, Vec<_>) = listed(registry)
            .into_iter()
            .partition(|tool| tool.name() == SEARCH_TOOLS);
        let mut definitions = registry.definitions_of(&listed, provider)?;
        definitions.extend(search.into_iter().map(|tool| {
            json!({
                "type": "tool_search",
                "execution": "client",
                "description": tool.description(),
                "parameters": tool.input().portable(),
            })
        }));
        Ok(Some(definitions))
    },
    // The API's own kind of call needs its own kind of answer, even once deferring is off.
    replay: |history, registry, provider, _| {
        let searches = history.iter().filter(|item| is_search_call(item));
        let searches: HashSet<_> = searches.map(|item| item["call_id"].clone()).collect();
        for item in std::mem::take(history) {
            if item["type"] != "function_call_output" || !searches.contains(&item["call_id"]) {
                history.push(item);
                continue;
            }
            let mut tools =
                registry.definitions_of(&to_load(&item["output"], registry), provider)?;
            let has_failed = tools.is_empty() && parsed(&item["output"]).is_none();
            defer(&mut tools);
            history.push(json!({
                "type": "tool_search_output",
                "call_id": item["call_id"],
                "execution": "client",
                "status": "completed",
                "tools": tools,
            }));
            // That answer has no field for an error, and a tool's text must not be sent as a user
            // message.
            if has_failed {
                let id = format!("{}_error", item["call_id"].as_str().unwrap_or_default());
                history.extend([
                    json!({"type": "function_call", "call_id": id, "name": SEARCH_TOOLS, "arguments": "{}"}),
                    json!({"type": "function_call_output", "call_id": id, "output": item["output"]}),
                ]);
            }
        }
        Ok(())
    },
};

pub(super) fn is_search_call(item: &Value) -> bool {
    item["type"] == "tool_search_call" && item["execution"] == "client"
}
