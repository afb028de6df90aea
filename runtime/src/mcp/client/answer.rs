//! From a server's `tools/call` result to an [`Output`].

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::mcp::content::not_shown;
use crate::{Output, ToolError};

/// How a tool's value sits in its structured content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Bare,
    /// The Python SDKs send whatever is not an object as `{"result": value}`. A schema does not
    /// tell that from a real object of one field, but the text of each result does.
    PerhapsWrapped,
}

impl Shape {
    pub(super) fn of(output_schema: &Value) -> Self {
        match output_schema["properties"].as_object() {
            Some(properties) if properties.keys().eq(["result"]) => Self::PerhapsWrapped,
            _ => Self::Bare,
        }
    }
}

pub(super) fn read(mut result: Value, shape: Shape) -> Result<Output, ToolError> {
    let unusable = |what| Err(ToolError::new(format_args!("The MCP server {what}.")));
    if !result.is_object() {
        return unusable("sent an answer that is not a tool's result");
    }
    if (result["resultType"].as_str()).is_some_and(|kind| kind != "complete") {
        return unusable("wants more input or a later visit, which a mounted tool cannot give");
    }
    let blocks = match result["content"].take() {
        Value::Array(blocks) => blocks,
        Value::Null => Vec::new(),
        _ => return unusable("sent content that is not a list of blocks"),
    };
    let is_error = result["isError"] == true;
    let structured = result
        .get("structuredContent")
        .filter(|_| !is_error || blocks.is_empty());
    let output = output(structured, &blocks, shape)?;
    match (is_error, output.as_text()) {
        (false, _) => Ok(output),
        (true, "") => unusable("says that the tool failed, and gave no reason"),
        (true, text) => Err(ToolError::plain(text)),
    }
}

/// The structured content, then the blocks. Text that only repeats the former is left out.
fn output(structured: Option<&Value>, blocks: &[Value], shape: Shape) -> Result<Output, ToolError> {
    let texts: Vec<_> = blocks.iter().filter_map(text_of).collect();
    let whole = structured.filter(|whole| repeats(&texts, whole));
    let unwrapped = structured
        .and_then(|whole| whole.get("result"))
        .filter(|value| shape == Shape::PerhapsWrapped && repeats(&texts, value));
    let repeated = whole.or(unwrapped);
    let start = match repeated.or(structured) {
        // Some servers write `null` for what they do not have.
        None | Some(Value::Null) if repeated.is_none() || texts.is_empty() => Output::default(),
        Some(Value::String(text)) if unwrapped.is_some() => Output::text(text),
        value => Output::json(&value)?,
    };
    let news = blocks
        .iter()
        .filter(|block| repeated.is_none() || text_of(block).is_none());
    Ok(news.fold(start, add_block))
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
        ([], Value::Null) => true,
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
