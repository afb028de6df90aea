//! The blocks of a result that only MCP can carry. Every other reader gets text in their place.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::Output;

impl Output {
    /// Adds audio for MCP clients. Model providers, and [`as_text`](Self::as_text), get a notice
    /// such as `[audio/wav content, not shown]`. Needs the `mcp` feature.
    #[must_use]
    pub fn with_audio(self, media_type: &str, bytes: impl AsRef<[u8]>) -> Self {
        let block =
            json!({"type": "audio", "mimeType": media_type, "data": STANDARD.encode(bytes)});
        self.with_stand_in(&not_shown(media_type), &block)
    }

    /// Adds text that MCP clients get as an embedded resource, and everyone else as plain text.
    /// Needs the `mcp` feature.
    #[must_use]
    pub fn with_resource(self, uri: &str, media_type: &str, text: &str) -> Self {
        let resource = json!({"uri": uri, "mimeType": media_type, "text": text});
        self.with_stand_in(text, &json!({"type": "resource", "resource": resource}))
    }
}

pub(super) fn not_shown(what: &str) -> String {
    format!("[{what} content, not shown]")
}
