//! What the page lists, and what it shows of one tool, resource or prompt.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Site;
use super::dialects::{Definition, definitions};
use super::http::Refusal;
use crate::Tool;
use crate::mcp::Server;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Tool,
    Resource,
    Prompt,
}

/// A resource's name here is its URI or its template.
#[derive(Serialize, Deserialize)]
pub(super) struct Key {
    pub(super) kind: Kind,
    pub(super) name: String,
}

#[derive(Serialize)]
pub(super) struct Catalogue {
    program: Vec<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    title: Option<String>,
    description: String,
    tags: Vec<String>,
    capabilities: Vec<String>,
    flags: Vec<&'static str>,
}

#[derive(Serialize)]
pub(super) struct Details {
    /// As text, so that the page keeps long numbers whole.
    input: String,
    output: Option<String>,
    examples: Vec<String>,
    timeout_ms: Option<u128>,
    /// What `check` says of it.
    problem: Option<String>,
    definitions: Vec<Definition>,
}

/// Each tool, and the function of each resource and prompt.
fn functions(server: &Server) -> Vec<(Key, Tool)> {
    let key = |kind, name: &str| Key {
        kind,
        name: name.to_owned(),
    };
    let registry = server.registry();
    let built_in = registry
        .listed_tools()
        .into_iter()
        .filter(|it| it.is_built_in());
    let mut all = Vec::new();
    for tool in registry.tools().into_iter().chain(built_in) {
        all.push((
            key(Kind::Tool, tool.name()),
            registry.described(tool).into_owned(),
        ));
    }
    let (resources, prompts) = server.primitives();
    for resource in resources {
        all.push((key(Kind::Resource, resource.uri()), resource.function));
    }
    for prompt in prompts {
        all.push((key(Kind::Prompt, prompt.name()), prompt.function));
    }
    all
}

pub(super) fn catalogue(site: &Site) -> Catalogue {
    let entry = |(key, tool): (Key, Tool)| Entry {
        title: tool.title().map(str::to_owned),
        description: tool.description().to_owned(),
        tags: tool.tags().to_vec(),
        capabilities: tool.capabilities().to_vec(),
        flags: flags(&tool, key.kind),
        key,
    };
    Catalogue {
        program: site.program.clone(),
        entries: functions(&site.server).into_iter().map(entry).collect(),
    }
}

fn flags(tool: &Tool, kind: Kind) -> Vec<&'static str> {
    let is_tool = kind == Kind::Tool;
    let all = [
        ("read_only", is_tool && tool.is_read_only()),
        ("destructive", tool.is_destructive()),
        ("idempotent", is_tool && tool.is_idempotent()),
        ("needs_approval", tool.needs_approval()),
        ("taints", tool.taints()),
    ];
    let set = all.into_iter().filter(|(_, is_set)| *is_set);
    set.map(|(name, _)| name).collect()
}

pub(super) fn details(server: &Server, wanted: &Key) -> Result<Details, Refusal> {
    let mut all = functions(server).into_iter();
    let found = all.find(|(key, _)| key.kind == wanted.kind && key.name == wanted.name);
    let (_, tool) = found.ok_or_else(|| Refusal::not_found("entry"))?;
    let registry = server.registry();
    Ok(Details {
        input: tool.input().whole_for_clients().to_string(),
        output: tool.output_schema().map(Value::to_string),
        examples: tool.examples().iter().map(Value::to_string).collect(),
        timeout_ms: tool.timeout().map(|timeout| timeout.as_millis()),
        problem: tool.check().err().map(|error| error.to_string()),
        definitions: match (wanted.kind, registry.get(&wanted.name)) {
            (Kind::Tool, Some(tool)) => definitions(&registry, tool),
            _ => Vec::new(),
        },
    })
}
