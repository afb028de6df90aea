//! From a server's `tools/call` result to an [`Output`].

use std::collections::HashSet;

use serde_json::Value;

use crate::json::Json as _;
use crate::mcp::content::{add_block, data_of, text_of};
use crate::{Output, ToolError};

/// A shorter text, such as `ok`, may be in the structured content by chance.
const MIN_ATTACHED_TEXT: usize = 256;

/// How a tool's value sits in its structured content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Bare,
    /// The Python SDKs send whatever is not an object as `{"result": value}`, and the official
    /// filesystem server repeats its blocks as `{"content": ..}`. A schema does not tell those from
    /// a real object of one field, but the blocks of each result do.
    PerhapsWrapped,
}

impl Shape {
    pub(super) fn of(output_schema: &Value) -> Self {
        match wrapped_value(&output_schema["properties"]) {
            Some(_) => Self::PerhapsWrapped,
            None => Self::Bare,
        }
    }
}

pub(super) fn read(mut result: Value, shape: Shape) -> Result<Output, ToolError> {
    let unusable = |what| Err(ToolError::new(format_args!("The MCP server {what}.")));
    if !result.is_object() {
        return unusable("sent an answer that is not a tool's result");
    }
    if result["resultType"]
        .as_str()
        .is_some_and(|kind| kind != "complete")
    {
        return unusable("wants more input or a later visit, which a mounted tool cannot give");
    }
    let blocks = match result["content"].take() {
        Value::Array(blocks) => blocks,
        Value::Null => Vec::new(),
        _ => return unusable("sent content that is not a list of blocks"),
    };
    let is_error = result["isError"] == true;
    let structured = if is_error && !blocks.is_empty() {
        None
    } else {
        result.get("structuredContent")
    };
    let output = output(structured, &blocks, shape)?;
    if !is_error {
        return Ok(output);
    }
    match output.as_text() {
        "" => unusable("says that the tool failed, and gave no reason"),
        text => Err(ToolError::plain(text)),
    }
}

/// The structured content, then the blocks. What is in both is given once.
fn output(structured: Option<&Value>, blocks: &[Value], shape: Shape) -> Result<Output, ToolError> {
    let texts: Vec<_> = blocks.iter().filter_map(text_of).collect();
    let wrapped = match shape {
        Shape::PerhapsWrapped => structured.and_then(wrapped_value),
        Shape::Bare => None,
    };
    let whole = structured.filter(|whole| repeats(&texts, whole));
    let unwrapped = wrapped.filter(|value| repeats(&texts, value));
    let repeated = whole.or(unwrapped);
    let payloads = blocks.iter().filter_map(|block| {
        let text = block["resource"]["text"].as_str();
        let payload = data_of(block).or(text.filter(|text| text.len() >= MIN_ATTACHED_TEXT));
        payload.filter(|payload| !payload.is_empty())
    });
    let (start, said) = match repeated.or(structured) {
        _ if !blocks.is_empty() && wrapped.map(crate::schema::items) == Some(blocks) => {
            (Output::default(), &Value::Null)
        }
        // Some servers write `null` for what they do not have.
        None | Some(Value::Null) if repeated.is_none() || texts.is_empty() => {
            (Output::default(), &Value::Null)
        }
        Some(said @ Value::String(text)) if unwrapped.is_some() => (Output::text(text), said),
        said => {
            let said = said.unwrap_or(&Value::Null);
            (
                Output::json(&without_payloads(said, &payloads.collect()))?,
                said,
            )
        }
    };
    let is_said = is_within(said);
    let is_new = |text: &str| repeated.is_none() && !is_said(text);
    let news = blocks
        .iter()
        .filter(|block| text_of(block).is_none_or(is_new));
    Ok(news.fold(start, add_block))
}

/// The one field of an object that may be a wrapper.
fn wrapped_value(object: &Value) -> Option<&Value> {
    let fields = object.as_object().filter(|fields| fields.len() == 1)?;
    fields.get("result").or(fields.get("content"))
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

/// Whether a text block says what `structured` has as a field, or as a string anywhere in it.
fn is_within(structured: &Value) -> impl Fn(&str) -> bool {
    let fields: HashSet<_> = structured.entries().map(|(_, field)| field).collect();
    let mut strings = HashSet::new();
    let mut pending = vec![structured];
    while let Some(value) = pending.pop() {
        strings.extend(value.as_str());
        pending.extend(value.items().chain(value.entries().map(|(_, field)| field)));
    }
    move |text| {
        let is_field =
            |said: Value| (said.is_array() || said.is_object()) && fields.contains(&said);
        strings.contains(text) || serde_json::from_str(text).is_ok_and(is_field)
    }
}

/// Replaces each string that is the payload of one of the other blocks by a notice.
fn without_payloads(value: &Value, payloads: &HashSet<&str>) -> Value {
    match value {
        Value::String(text) if payloads.contains(text.as_str()) => "[attached]".into(),
        Value::Array(items) => items
            .iter()
            .map(|item| without_payloads(item, payloads))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key, without_payloads(field, payloads)))
            .collect(),
        other => other.clone(),
    }
}
