//! What `#[tool]` generates: one static description of a function.

#![allow(missing_docs)]

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;

use crate::arguments::Start;
use crate::schema::Parameters;

pub type Receiver = Arc<dyn Any + Send + Sync>;

pub type DeriveSchema = fn(&mut schemars::SchemaGenerator) -> schemars::Schema;

type MetadataEntry = (&'static str, fn() -> Value);

/// All that the macro knows about one tool.
pub struct Spec {
    pub name: &'static str,
    pub title: Option<&'static str>,
    pub description: &'static str,
    pub tags: &'static [&'static str],
    pub capabilities: &'static [&'static str],
    pub metadata: &'static [MetadataEntry],
    pub flags: Flags,
    pub timeout_ms: Option<u64>,
    pub source: Source,
    /// The function is sync and not `inline`.
    pub blocks: bool,
    pub sees_context: bool,
    pub parameters: fn(&mut Parameters),
    pub output: fn() -> Option<DeriveSchema>,
    pub start: Start,
}

#[derive(Clone, Copy, Default)]
pub struct Flags {
    pub read_only: bool,
    /// `None` unless the author has said.
    pub destructive: Option<bool>,
    pub idempotent: bool,
    pub taints: bool,
    pub needs_approval: bool,
    pub needs_agent_state: bool,
    pub sandbox_execution: bool,
    pub overridable: bool,
    pub refuses_repair: bool,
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
