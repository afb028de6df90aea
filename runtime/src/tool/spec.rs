//! What `#[tool]` generates: one static description of a function.

#![allow(missing_docs)]

use serde_json::Value;

use super::Flags;
use crate::arguments::Start;
use crate::schema::Parameters;
use crate::{FromContext, ToolContext, ToolError};

pub type DeriveSchema = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

type MetadataEntry = (&'static str, fn() -> Value);

/// All that the macro knows about one tool.
pub struct Spec {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub title: Option<&'static str>,
    pub description: &'static str,
    /// What to do instead.
    pub deprecated: Option<&'static str>,
    pub examples: &'static [fn() -> Value],
    pub tags: &'static [&'static str],
    pub capabilities: &'static [&'static str],
    pub metadata: &'static [MetadataEntry],
    pub icons: &'static [&'static str],
    pub mcp_meta: &'static [MetadataEntry],
    pub flags: Flags,
    pub timeout_ms: Option<u64>,
    pub source: Source,
    pub is_async: bool,
    pub sees_context: bool,
    pub injected: &'static [Injected],
    pub parameters: fn(&mut Parameters),
    pub output: fn() -> Option<DeriveSchema>,
    pub start: Start,
}

impl Spec {
    /// The macro writes only the fields that differ from these.
    pub const EMPTY: Self = Self {
        name: "",
        aliases: &[],
        title: None,
        description: "",
        deprecated: None,
        examples: &[],
        tags: &[],
        capabilities: &[],
        metadata: &[],
        icons: &[],
        mcp_meta: &[],
        flags: Flags::UNSET,
        timeout_ms: None,
        source: Source {
            package: None,
            module: "",
            file: "",
            line: 0,
        },
        is_async: false,
        sees_context: false,
        injected: &[],
        parameters: |_| (),
        output: || None,
        start: |_| None,
    };
}

/// A parameter that comes from the context.
#[derive(Clone, Copy)]
pub struct Injected {
    pub(super) needs_agent_state: bool,
    /// Builds the value and drops it.
    pub(super) try_with: fn(&ToolContext) -> Result<(), ToolError>,
}

impl Injected {
    pub const fn of<T: FromContext>() -> Self {
        Self {
            needs_agent_state: T::NEEDS_AGENT_STATE,
            try_with: |ctx| T::from_context(ctx).map(drop),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Source {
    pub package: Option<&'static str>,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
}

pub struct Registration(pub &'static Spec);

inventory::collect!(Registration);
