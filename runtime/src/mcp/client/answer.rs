//! From a server's `tools/call` result to an [`Output`].

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::mcp::content::not_shown;
use crate::{Output, ToolError};

/// How a tool's value sits in its structured content.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Bare,
    /// As `{"result": value}`, which the Python SDKs make of whatever is not an object.
    Wrapped,
}

impl Shape {
    /// With the schema of the value itself, unless that is text.
    pub(super) fn of(schema: &Value) -> (Self, Option<Value>) {
        let is_generated = schema["x-fastmcp-wrap-result"] == true
            || (schema["title"].as_str()).is_some_and(|title| title.ends_with("Output"));
        let inner = (schema["properties"].as_object())
            .filter(|properties| is_generated && properties.len() == 1)
            .and_then(|properties| properties.get("result")?.as_object());
        let Some(mut inner) = inner.cloned() else {
            return (Self::Bare, schema.is_object().then(|| schema.clone()));
        };
        inner.shift_remove("title");
        inner.extend((schema.get("$defs")).map(|shared| ("$defs".to_owned(), shared.clone())));
        let inner = Value::from(inner);
        // A string is passed on as text, so a schema that admits one could not be kept to.
        let admits_text = |schema: &Value| schema["type"] == "string" || schema["type"].is_null();
        let is_json = inner["$ref"].is_string() || !admits_text(&inner);
        (Self::Wrapped, is_json.then_some(inner))
    }

    pub(super) fn read(self, mut result: Value) -> Result<Output, ToolError> {
        if !result.is_object() {
            return Err(ToolError::new(
                "The MCP server's answer is not a tool's result.",
            ));
        }
        if (result["resultType"].as_str()).is_some_and(|kind| kind != "complete") {
            return Err(ToolError::new(
                "The MCP server wants more input or a later visit, which a mounted tool cannot give.",
            ));
        }
        let blocks = match result["content"].take() {
            Value::Array(blocks) => blocks,
            Value::Null => Vec::new(),
            _ => {
                return Err(ToolError::new(
                    "The MCP server's content is not a list of blocks.",
                ));
            }
        };
        let structured = result.get_mut("structuredContent").map(Value::take);
        let structured = structured.filter(|value| !value.is_null() || !blocks.is_empty());
        let is_error = result["isError"] == true;
        let mut output = Output::default();
        let mut is_repeated = false;
        if let Some(whole) = structured.filter(|_| !is_error || blocks.is_empty()) {
            let value = match self {
                Self::Wrapped => whole.get("result").unwrap_or(&whole),
                Self::Bare => &whole,
            };
            let texts: Vec<_> = blocks.iter().filter_map(text_of).collect();
            is_repeated = repeats(&texts, value) || repeats(&texts, &whole);
            // Some servers write `null` for structured content that they do not have.
            if is_repeated || !whole.is_null() {
                output = match (self, value) {
                    (Self::Wrapped, Value::String(text)) => Output::text(text),
                    _ => Output::json(value)?,
                };
            }
        }
        let output = (blocks.iter())
            .filter(|block| !is_repeated || text_of(block).is_none())
            .fold(output, add_block);
        match (is_error, output.as_text()) {
            (false, _) => Ok(output),
            (true, "") => Err(ToolError::new(
                "The tool failed, and its MCP server gave no reason.",
            )),
            (true, text) => Err(ToolError::plain(text)),
        }
    }
}

fn text_of(block: &Value) -> Option<&str> {
    block["text"].as_str().filter(|_| block["type"] == "text")
}

/// Whether `texts` say nothing but `value`, whole or an item at a time.
fn repeats(texts: &[&str], value: &Value) -> bool {
    let says = |text: &str, value: &Value| {
        value == text || serde_json::from_str::<Value>(text).is_ok_and(|said| said == *value)
    };
    match (texts, value) {
        ([text], _) if says(text, value) => true,
        (_, Value::Array(items)) if items.len() == texts.len() => {
            texts.iter().zip(items).all(|(text, item)| says(text, item))
        }
        _ => false,
    }
}

fn add_block(output: Output, block: &Value) -> Output {
    if let Some(text) = text_of(block) {
        return output.with_text(text);
    }
    let (kind, resource) = (
        block["type"].as_str().unwrap_or("unknown"),
        &block["resource"],
    );
    let media_type = block["mimeType"].as_str().or(resource["mimeType"].as_str());
    let data = block["data"].as_str().or(resource["blob"].as_str());
    if let Some(media_type) = media_type.filter(|media_type| media_type.starts_with("image/"))
        && let Some(data) = data
    {
        return match STANDARD.decode(data.replace(['\r', '\n'], "")) {
            Ok(bytes) => output.with_image(media_type, bytes),
            Err(_) => output.with_text("[an image whose data is not valid Base64]"),
        };
    }
    let stand_in = match (resource["text"].as_str(), block["uri"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, Some(uri)) => format!("[{}]({uri})", block["name"].as_str().unwrap_or("link")),
        (None, None) => not_shown(media_type.unwrap_or(kind)),
    };
    output.with_stand_in(&stand_in, block)
}
