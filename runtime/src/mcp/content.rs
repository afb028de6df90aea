//! MCP's content blocks as parts of an [`Output`]. For a block that only MCP can carry, every other
//! reader gets text.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::Output;
use crate::result::{link_text, not_shown};

impl Output {
    /// Adds audio for MCP clients. Model providers, and [`as_text`](Self::as_text), get a notice
    /// such as `[audio/wav content, not shown]`. Needs either MCP feature.
    #[must_use]
    pub fn with_audio(self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        let block =
            json!({"type": "audio", "mimeType": media_type, "data": STANDARD.encode(bytes)});
        self.with_stand_in(&not_shown(media_type), &block)
    }

    /// Adds text that MCP clients get as an embedded resource, and everyone else as plain text.
    /// Needs either MCP feature.
    #[must_use]
    pub fn with_resource(self, uri: &str, media_type: &str, text: &str) -> Self {
        let resource = json!({"uri": uri, "mimeType": media_type, "text": text});
        self.with_stand_in(text, &json!({"type": "resource", "resource": resource}))
    }
}

pub(crate) fn text_of(block: &Value) -> Option<&str> {
    if block["type"] != "text" {
        return None;
    }
    block["text"].as_str()
}

/// The Base64 of an image, audio or binary resource.
pub(super) fn data_of(block: &Value) -> Option<&str> {
    block["data"]
        .as_str()
        .or(block["resource"]["blob"].as_str())
}

/// Adds a block that a server sent.
pub(crate) fn add_block(output: Output, block: &Value) -> Output {
    if let Some(text) = text_of(block) {
        return output.with_text(text);
    }
    let kind = block["type"].as_str().unwrap_or("unknown");
    let resource = &block["resource"];
    let media_type = block["mimeType"].as_str().or(resource["mimeType"].as_str());
    if let Some(media_type) = media_type.filter(|media_type| media_type.starts_with("image/"))
        && let Some(data) = data_of(block)
    {
        return match STANDARD.decode(data.replace(['\r', '\n'], "")) {
            Ok(bytes) => output.with_image(media_type, bytes),
            Err(_) => output.with_text("[an image whose data is not valid Base64]"),
        };
    }
    let stand_in = match (resource["text"].as_str(), block["uri"].as_str()) {
        (Some(text), _) => text.to_owned(),
        (None, Some(uri)) => link_text(uri, block["name"].as_str().unwrap_or("link")),
        (None, None) => not_shown(media_type.unwrap_or(kind)),
    };
    output.with_stand_in(&stand_in, block)
}
