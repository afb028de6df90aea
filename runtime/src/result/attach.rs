//! Links and files, which MCP has blocks for. Every other reader gets a line of text.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::Output;

impl Output {
    /// Adds a link. MCP clients get a resource link, and everyone else `[name](uri)`.
    #[must_use]
    pub fn with_link(self, uri: impl AsRef<str>, name: impl AsRef<str>) -> Self {
        let uri = uri.as_ref();
        let name = name.as_ref();
        let block = json!({"type": "resource_link", "uri": uri, "name": name});
        self.with_stand_in(&link_text(uri, name), &block)
    }

    /// Adds a file. MCP clients get an embedded resource, and everyone else a notice such as
    /// `[application/pdf content, not shown]`. In Base64, it counts towards
    /// [`Limits::image_bytes`](crate::Limits::image_bytes).
    #[must_use]
    pub fn with_blob(
        self,
        uri: impl AsRef<str>,
        media_type: impl AsRef<str>,
        bytes: impl AsRef<[u8]>,
    ) -> Self {
        let uri = uri.as_ref();
        let media_type = media_type.as_ref();
        let resource = json!({"uri": uri, "mimeType": media_type, "blob": STANDARD.encode(bytes)});
        let block = json!({"type": "resource", "resource": resource});
        self.with_stand_in(&not_shown(media_type), &block)
    }
}

/// A Markdown link, out of which neither part can break.
pub(crate) fn link_text(uri: &str, name: &str) -> String {
    let name = name
        .replace(['\r', '\n'], " ")
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    let escape = |c: char| match c {
        '(' | ')' | ..=' ' => format!("%{:02X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("[{name}]({})", uri.chars().map(escape).collect::<String>())
}

pub(crate) fn not_shown(what: &str) -> String {
    format!("[{what} content, not shown]")
}
