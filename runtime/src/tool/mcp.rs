//! What only MCP needs of a tool.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::{Spec, Tool};

#[derive(Clone, Default)]
pub(crate) struct McpDetails {
    pub(crate) icons: Vec<Value>,
    pub(crate) meta: Map<String, Value>,
    /// Of a mounted server, whose URIs a gateway changes. All that one mount gives share the `Arc`.
    pub(crate) prefix: Option<Arc<str>>,
    /// It is the function of a resource or a prompt, which no registry has.
    pub(crate) is_primitive: bool,
}

impl McpDetails {
    pub(super) fn declared(spec: &Spec) -> Self {
        let meta = spec.mcp_meta.iter();
        Self {
            icons: spec.icons.iter().copied().map(icon).collect(),
            meta: meta
                .map(|(key, value)| ((*key).to_owned(), value()))
                .collect(),
            ..Self::default()
        }
    }

    /// Adds what clients are shown to an entry of a list.
    pub(crate) fn add_to(&self, entry: &mut Value) {
        if !self.icons.is_empty() {
            entry["icons"] = self.icons.clone().into();
        }
        if !self.meta.is_empty() {
            entry["_meta"] = self.meta.clone().into();
        }
    }
}

fn icon(url: &str) -> Value {
    json!({"src": url})
}

impl Tool {
    /// Adds an icon for MCP clients, by its `https:` or `data:` URL.
    #[must_use]
    pub fn with_icon(self, url: impl AsRef<str>) -> Self {
        self.adjust(|tool| tool.mcp.icons.push(icon(url.as_ref())))
    }

    /// Sets one key of the `_meta` that MCP clients get with its definition. Unlike its
    /// [`metadata`](Self::metadata), this leaves the host.
    #[must_use]
    pub fn with_mcp_meta(self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.adjust(|tool| drop(tool.mcp.meta.insert(key.into(), value.into())))
    }

    pub(crate) fn mcp(&self) -> &McpDetails {
        &self.0.mcp
    }

    pub(crate) fn with_mcp(self, change: impl FnOnce(&mut McpDetails)) -> Self {
        self.adjust(|tool| change(&mut tool.mcp))
    }

    /// Makes it the function of a resource or a prompt. Its name becomes `kind:name`, which no tool
    /// can have, so that no policy or pending call takes one for the other. Filters also know it by `name`.
    pub(crate) fn into_primitive(self, kind: &str, name: &str) -> Self {
        self.with_read_only(true).adjust(|tool| {
            tool.name = format!("{kind}:{name}").into();
            tool.aliases = vec![name.to_owned()];
            tool.mcp.is_primitive = true;
        })
    }
}
