//! Tools whose schemas break some provider unless they are rewritten. Each returns its arguments.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Registry, SchemaError, Tool, ToolContext, tool};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Size {
    width: u32,
    height: u32,
}

/// Crop the picture.
#[tool(register = false)]
fn crop(
    /// target
    size: Size,
) -> Size {
    size
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Outline {
    heading: String,
    /// The sections below.
    children: Vec<Outline>,
    /// A closing section.
    appendix: Option<Box<Outline>>,
}

/// Render an outline.
#[tool(register = false)]
fn render(outline: Outline) -> Outline {
    outline
}

#[derive(Serialize, JsonSchema)]
struct Stats {
    page: u32,
    #[schemars(extend("format" = "date-time"))]
    at: String,
}

/// Turn to a page.
#[tool(register = false, title = "Page turner", read_only, idempotent)]
fn page(n: u32) -> Stats {
    Stats {
        page: n,
        at: "2026-01-01T00:00:00Z".into(),
    }
}

/// Find text.
#[tool(register = false)]
fn find(q: String, lang: Option<String>) -> Value {
    json!([q, lang])
}

/// Seconds since the start.
#[tool(register = false)]
fn uptime() -> u64 {
    7
}

/// Store values.
#[tool(register = false, destructive, taints)]
fn put(v: Value, many: Vec<Value>) -> Value {
    json!([v, many])
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Door {
    Open { angle: u8, slowly: Option<bool> },
    Lock { code: String },
    Close,
}

/// Work the door.
#[tool(register = false)]
fn door(#[arg(flatten)] command: Door) -> Door {
    command
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Opt {
    due: Option<String>,
    #[serde(default)]
    urgent: bool,
}

/// Add a note.
#[tool(register = false)]
fn add(text: String, opt: Option<Opt>) -> Value {
    json!([text, opt])
}

/// Label a thing.
#[tool(register = false)]
fn label(labels: BTreeMap<String, u16>) -> Value {
    json!(labels)
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum Fill {
    Clear,
    Solid(String),
    Gradient { from: String, to: Option<String> },
}

/// Paint the shape.
#[tool(register = false)]
fn paint(fill: Option<Fill>) -> Value {
    json!([fill])
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// Whole words only.
    Exact,
    /// Forgives typing mistakes.
    Fuzzy,
}

/// Search the catalogue.
#[tool(register = false)]
fn search(
    #[arg(min_len = 1, max_len = 40)] query: &str,
    /// Most results.
    #[arg(default = 10, min = 1, max = 100)]
    limit: u32,
    mode: Mode,
    #[arg(pattern = "^[a-z]{2}$")] lang: Option<String>,
) -> Value {
    json!([query, limit, mode, lang])
}

/// Plot a point.
#[tool(register = false)]
fn plot(point: (String, f64), range: [i32; 2], gaps: Vec<Option<u8>>) -> Value {
    json!([point, range, gaps])
}

/// Schemas as other generators and other people write them.
fn foreign_schemas() -> Value {
    json!({
        "draft_7": {
            "$schema": "http://json-schema.org/draft-07/schema#",
            "type": "object",
            "definitions": {"Post code": {"type": "string", "description": "Five digits.", "pattern": "^[0-9]{5}$"}},
            "properties": {
                "home": {"allOf": [{"$ref": "#/definitions/Post%20code"}], "description": "Where you live."},
                "work": {"$ref": "#/properties/home"},
                "pair": {"type": "array", "items": [{"type": "string"}, {"type": "boolean"}], "additionalItems": false},
            },
            "required": ["home"],
        },
        "itself": {
            "type": "object",
            "properties": {"name": {"type": "string"}, "next": {"$ref": "#"}},
            "required": ["name"],
            "additionalProperties": false,
        },
        "type_arrays": {
            "type": "object",
            "properties": {
                "ids": {"type": ["array", "boolean"], "items": {"type": "integer"}, "maxItems": 3, "uniqueItems": true},
                "owner": {"type": ["string", "null"], "minLength": 1, "default": null},
            },
            "required": ["ids"],
        },
        "clearable": {
            "type": "object",
            "properties": {"owner": {"type": ["string", "null"], "description": "Null removes the owner."}},
        },
        "booleans": {
            "type": "object",
            "properties": {"anything": true, "nothing": false, "list": {"type": "array"}},
            "additionalProperties": true,
        },
        "constants": {
            "type": "object",
            "properties": {
                "speed": {"oneOf": [{"const": "slow", "description": "Saves fuel."}, {"const": "fast"}]},
                "gear": {"enum": [1, 2, "reverse"]},
                "version": {"const": 2},
                "ratio": {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1000},
                "site": {"type": "string", "format": "uri", "x-widget": "link"},
            },
            "required": ["speed", "version"],
        },
        "beside_union": {
            "type": "object",
            "$defs": {"Named": {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]}},
            "properties": {"pet": {
                "allOf": [{"$ref": "#/$defs/Named"}],
                "properties": {"age": {"type": "integer", "minimum": 0}},
                "oneOf": [
                    {"properties": {"kind": {"const": "cat"}, "lives": {"type": "integer"}}, "required": ["kind"]},
                    {"properties": {"kind": {"const": "dog"}}, "required": ["kind"]},
                ],
            }},
            "required": ["pet"],
        },
        "root_union": {"oneOf": [
            {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"], "additionalProperties": false},
            {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"], "additionalProperties": false},
        ]},
        "open_union": {"anyOf": [
            {"type": "object", "properties": {"id": {"type": "integer"}}, "required": ["id"]},
            {"type": "object", "properties": {"email": {"type": "string"}}, "required": ["email"]},
        ]},
        "bare": {"type": "object"},
    })
}

/// The description of the tools that return exactly what they were sent.
pub(crate) const ECHO: &str = "Returns its arguments.";

pub(crate) fn try_echo(name: &str, schema: Value) -> Result<Tool, SchemaError> {
    let handler = |arguments: Value, _: ToolContext| async move { Ok(arguments) };
    Tool::from_schema(name, ECHO, schema, handler)
}

pub(crate) fn echo(name: &str, schema: Value) -> Tool {
    try_echo(name, schema).unwrap()
}

pub(crate) fn registry_of(tools: impl IntoIterator<Item = Tool>) -> Registry {
    let mut registry = Registry::new();
    for tool in tools {
        registry.register(tool).unwrap();
    }
    registry
}

pub(crate) fn tools() -> Vec<Tool> {
    let mut tools = vec![
        crop_tool(),
        render_tool(),
        page_tool(),
        find_tool(),
        uptime_tool(),
        put_tool(),
        door_tool(),
        add_tool(),
        label_tool(),
        paint_tool(),
        search_tool(),
        plot_tool(),
    ];
    let foreign = foreign_schemas();
    tools.extend(
        foreign
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, schema)| echo(name, schema.clone())),
    );
    tools
}

/// The JSON files in one folder of the test data.
pub(crate) fn data(folder: &str) -> impl Iterator<Item = Value> {
    let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").expect("TOOLWRIGHT_TEST_DATA is not set");
    PathBuf::from(data)
        .join(folder)
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "json")
        })
        .map(|path| serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap())
}

/// The tools of GitHub's MCP server.
pub(crate) fn corpus() -> Vec<Tool> {
    let tools: Vec<_> = data("github-mcp-tools")
        .map(|tool| echo(tool["name"].as_str().unwrap(), tool["inputSchema"].clone()))
        .collect();
    assert_eq!(tools.len(), 117);
    tools
}
