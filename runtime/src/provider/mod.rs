//! Tools in the formats of the model APIs.

use serde_json::{Value, json};

use crate::{Registry, SchemaError};

/// A model API's way of writing tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Provider {
    /// The Model Context Protocol.
    Mcp,
}

impl Provider {
    /// Every dialect.
    pub const ALL: &[Self] = &[Self::Mcp];
}

impl std::fmt::Display for Provider {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("mcp")
    }
}

impl std::str::FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        (name == "mcp")
            .then_some(Self::Mcp)
            .ok_or_else(|| format!("unknown dialect {name:?}"))
    }
}

impl Registry {
    /// The tools as `provider` wants to be told of them.
    pub fn definitions(&self, _provider: Provider) -> Result<Vec<Value>, SchemaError> {
        self.check()?;
        let definition = |tool: &crate::Tool| json!({"name": tool.name(), "description": tool.description(), "inputSchema": tool.input_schema()});
        Ok(self.tools().into_iter().map(definition).collect())
    }
}
