//! A result, as the page shows it.

use std::error::Error;

use serde::Serialize;
use serde_json::Value;

use crate::mcp::add_block;
use crate::schema::items;
use crate::{Block, ErrorKind, Output, ToolResult};

#[derive(Default, Serialize)]
pub(super) struct Outcome {
    /// The kind of error.
    error: Option<&'static str>,
    /// What the model reads.
    parts: Vec<Part>,
    faults: Vec<Note>,
    repairs: Vec<Note>,
    /// Of an error. The model is not shown these.
    causes: Vec<String>,
    is_cut: bool,
    is_tainted: bool,
}

#[derive(Serialize)]
struct Part {
    /// A message's role, or a resource's URI.
    label: Option<String>,
    #[serde(flatten)]
    content: Content,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Content {
    Text { text: String },
    Image { media_type: String, base64: String },
}

#[derive(Serialize)]
struct Note {
    path: String,
    message: String,
}

impl Outcome {
    pub(super) fn of_tool(result: &ToolResult) -> Self {
        let repair = |repair: &crate::Repair| Note {
            path: repair.path(),
            message: repair.kind().description().to_owned(),
        };
        let mut outcome = Self {
            repairs: result.repairs().iter().map(repair).collect(),
            is_cut: result.is_cut(),
            is_tainted: result.is_tainted(),
            ..Self::default()
        };
        if let Some(output) = result.output() {
            outcome.add(None, output);
        }
        if let Some(error) = result.error() {
            outcome.error = Some(error.kind().name());
            outcome.add(None, &Output::text(error.text()));
            outcome
                .faults
                .extend(error.faults().iter().map(|fault| Note {
                    path: fault.path().to_owned(),
                    message: fault.message().to_owned(),
                }));
            let causes = std::iter::successors(error.source(), |cause| (*cause).source());
            outcome.causes.extend(causes.map(ToString::to_string));
            outcome.causes.retain(|cause| !error.text().contains(cause));
        }
        outcome
    }

    /// From the result of `prompts/get`.
    pub(super) fn of_prompt(result: &Value) -> Self {
        let mut outcome = Self::default();
        for message in items(&result["messages"]) {
            let content = add_block(Output::default(), &message["content"]);
            outcome.add(message["role"].as_str(), &content);
        }
        outcome
    }

    /// From the result of `resources/read`.
    pub(super) fn of_resource(result: &Value) -> Self {
        let part = |entry: &Value| {
            let text_of = |key: &str| entry[key].as_str().unwrap_or_default().to_owned();
            let media_type = text_of("mimeType");
            let label = Some(format!("{} ({media_type})", text_of("uri")));
            let content = match entry.get("blob") {
                Some(_) if media_type.starts_with("image/") => Content::Image {
                    media_type,
                    base64: text_of("blob"),
                },
                Some(_) => Content::Text {
                    text: "Bytes, which are not shown here. The read-resource command writes them out.".to_owned(),
                },
                None => Content::Text {
                    text: text_of("text"),
                },
            };
            Part { label, content }
        };
        Self {
            parts: items(&result["contents"]).iter().map(part).collect(),
            ..Self::default()
        }
    }

    pub(super) fn failure(message: String) -> Self {
        let mut outcome = Self {
            error: Some(ErrorKind::Tool.name()),
            ..Self::default()
        };
        outcome.add(None, &Output::text(message));
        outcome
    }

    fn add(&mut self, label: Option<&str>, output: &Output) {
        for block in output.blocks() {
            let content = match block {
                Block::Text(text) | Block::Json(text) => Content::Text { text: text.into() },
                Block::Image(image) => Content::Image {
                    media_type: image.media_type().to_owned(),
                    base64: image.to_base64(),
                },
            };
            let label = label.map(str::to_owned);
            self.parts.push(Part { label, content });
        }
    }
}
