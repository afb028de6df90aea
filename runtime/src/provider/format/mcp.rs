//! The Model Context Protocol: a `tools/list` entry out, `tools/call` requests in, responses back.
//!
//! `definition` and `call_result` are for the current revision. Older ones allow only an
//! object as structured content, so the dialect, which cannot know its reader, keeps to that.

use serde_json::{Value, json};

use super::json::{items, non_empty, present};
use super::{Answer, Assembler, Export, Format, Turn, description};
use crate::provider::{ReplyError, ToolCall};
use crate::schema::Schema;
use crate::{Block, ErrorKind, Output, Tool, ToolResult};

const INVALID_PARAMS: i32 = -32602;

/// A tool's entry in `tools/list`.
pub(crate) fn definition(tool: &Tool, input: Value) -> Value {
    let annotations = present([
        ("readOnlyHint", Some(tool.is_read_only().into())),
        ("destructiveHint", tool.destructive_hint().map(Value::from)),
        ("idempotentHint", Some(tool.is_idempotent().into())),
        // A tool that brings no outside data in may still reach outside, so this is never false.
        ("openWorldHint", tool.taints().then_some(true.into())),
    ]);
    let mut entry = present([
        ("name", Some(tool.name().into())),
        ("title", tool.title().map(Value::from)),
        ("description", Some(description(tool).into())),
        ("inputSchema", Some(input)),
        (
            "outputSchema",
            tool.output().map(Schema::whole_for_clients).cloned(),
        ),
        ("annotations", Some(annotations)),
    ]);
    tool.mcp().add_to(&mut entry);
    entry
}

/// An output's content blocks. One that only MCP can carry is given as the text that stands in for it.
pub(crate) fn content(output: &Output) -> impl Iterator<Item = Value> {
    output.blocks().map(|block| match block {
        Block::Text(text) | Block::Json(text) => text_block(text),
        Block::Image(image) => {
            json!({"type": "image", "data": image.to_base64(), "mimeType": image.media_type()})
        }
    })
}

pub(crate) fn structured_content(output: &Output) -> Option<Value> {
    serde_json::from_str(output.structured()?).ok()
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

/// The `result` of a `tools/call` response.
fn call_result(result: &ToolResult) -> Value {
    let content = match result.output() {
        Some(output) => content(output).collect(),
        None => vec![text_block(result.text())],
    };
    present([
        ("resultType", Some("complete".into())),
        ("content", Some(content.into())),
        (
            "structuredContent",
            result.output().and_then(structured_content),
        ),
        ("isError", Some(result.is_error().into())),
    ])
}

pub(in crate::provider) struct Mcp;

impl Format for Mcp {
    fn definition(&self, export: Export<'_>) -> Value {
        keep_if(
            definition(export.tool, export.schema),
            "outputSchema",
            |schema| schema["type"] == "object",
        )
    }

    fn request(&self, _: Option<&str>, _: &[Value], tools: Vec<Value>) -> Value {
        json!({"tools": tools})
    }

    fn push_user(&self, messages: &mut Vec<Value>, text: &str) {
        messages.push(json!({"role": "user", "content": {"type": "text", "text": text}}));
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        let mut turn = Turn::default();
        let requests = if body.is_array() {
            items(body)
        } else {
            std::slice::from_ref(body)
        };
        for request in requests {
            let params = match request["method"].as_str() {
                Some("tools/call") if !request["id"].is_null() => &request["params"],
                None if request["name"].is_string() => request,
                _ => {
                    return Err(ReplyError::malformed(format!(
                        "it is neither a `tools/call` request with an id, nor the params of one: {request}"
                    )));
                }
            };
            let call = ToolCall::from_wire(&request["id"], &params["name"], &params["arguments"]);
            turn.reply.calls.push(call);
            turn.messages.push(request.clone());
        }
        Ok(turn)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<Requests>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let respond = |Answer { call, result }: &Answer<'_>| {
            let id = call.wire_id.clone().unwrap_or_else(|| call.id().into());
            if result
                .error()
                .is_some_and(|error| error.kind() == ErrorKind::UnknownTool)
            {
                let error = json!({"code": INVALID_PARAMS, "message": result.text()});
                return json!({"jsonrpc": "2.0", "id": id, "error": error});
            }
            let result = keep_if(call_result(result), "structuredContent", Value::is_object);
            json!({"jsonrpc": "2.0", "id": id, "result": result})
        };
        answers.iter().map(respond).collect()
    }
}

fn keep_if(mut object: Value, key: &str, keep: impl Fn(&Value) -> bool) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|name, value| name != key || keep(value));
    }
    object
}

/// MCP has no deltas: each event is a whole message, and only the calls among them matter.
#[derive(Default)]
struct Requests(Vec<Value>);

impl Assembler for Requests {
    fn push(&mut self, event: Value, _: &mut String) -> Result<(), ReplyError> {
        if event["method"] == "tools/call" {
            self.0.push(event);
        }
        Ok(())
    }

    fn finish(&mut self) -> Option<Value> {
        non_empty(std::mem::take(&mut self.0))
    }
}
