//! A tool: its definition, and the function behind it.

mod adjust;
mod body;
mod contract;

pub(crate) use body::{Body, Handler, Work};
pub use body::{Outcome, Started};
pub(crate) use contract::Contract;

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::context::StateMap;
use crate::private::{Flags, Receiver, Source, Spec};
use crate::{Output, SchemaError, ToolContext, ToolError};
use contract::Schemas;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A function that a model can call, with all that describes it. Cloning is cheap.
///
/// One comes from [`#[tool]`](crate::tool), from [`#[tools]`](crate::tools) or from
/// [`Tool::from_schema`], and runs through a [`Registry`](crate::Registry).
#[derive(Clone)]
pub struct Tool(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    name: String,
    title: Option<String>,
    description: String,
    tags: Vec<String>,
    capabilities: Vec<String>,
    metadata: Map<String, Value>,
    flags: Flags,
    timeout: Option<Duration>,
    source: Source,
    state: StateMap,
    body: Body,
    /// Shared with adjusted copies, so that a schema is compiled once.
    schemas: Arc<Schemas>,
    output_override: Option<Value>,
}

impl Tool {
    /// A tool that is known only at run time. Its arguments are repaired and validated like any
    /// other's before `handler` sees them.
    ///
    /// `schema` is JSON Schema 2020-12 or draft-07, and describes an object. One with a keyword
    /// that cannot be enforced is refused here. The handler returns a `Value`, text, `()` or an
    /// [`Output`].
    ///
    /// ```
    /// use serde_json::{Value, json};
    /// use toolwright::{Tool, ToolContext};
    ///
    /// let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    /// let echo = Tool::from_schema("echo", "Repeat the arguments.", schema,
    ///     |args: Value, _ctx: ToolContext| async move { Ok(args) })?;
    /// # Ok::<(), toolwright::SchemaError>(())
    /// ```
    #[track_caller]
    pub fn from_schema<F, Fut, T>(
        name: impl Into<String>,
        description: impl Into<String>,
        schema: Value,
        handler: F,
    ) -> Result<Self, SchemaError>
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        let name = portable_name(name.into())?;
        let schemas = Schemas::foreign(schema).map_err(|reason| SchemaError::new(&name, reason))?;
        Ok(Self::at_run_time(
            name,
            description.into(),
            schemas,
            Body::dynamic(handler),
        ))
    }

    /// Like [`Tool::from_schema`], for a handler that checks arguments itself. If the schema cannot
    /// be enforced here it is still shown, and any object is let through.
    #[cfg(feature = "mcp")]
    #[track_caller]
    pub(crate) fn remote<F, Fut>(
        name: String,
        description: String,
        schema: Value,
        handler: F,
    ) -> Result<Self, SchemaError>
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<Output, ToolError>> + Send + 'static,
    {
        let name = portable_name(name)?;
        let schemas = Schemas::foreign(schema.clone())
            .or_else(|reason| Schemas::unenforced(schema, reason))
            .map_err(|reason| SchemaError::new(&name, reason))?;
        Ok(Self::at_run_time(
            name,
            description,
            schemas,
            Body::dynamic(handler),
        ))
    }

    #[track_caller]
    fn at_run_time(name: String, description: String, schemas: Schemas, body: Body) -> Self {
        let caller = Location::caller();
        Self(Arc::new(Definition {
            name,
            title: None,
            description,
            tags: Vec::new(),
            capabilities: Vec::new(),
            metadata: Map::new(),
            flags: Flags::NONE,
            timeout: Some(DEFAULT_TIMEOUT),
            source: Source {
                package: None,
                module: "",
                file: caller.file(),
                line: caller.line(),
            },
            state: StateMap::default(),
            body,
            schemas: Arc::new(schemas),
            output_override: None,
        }))
    }

    pub(crate) fn declared(spec: &'static Spec, receiver: Option<Receiver>) -> Self {
        let owned = |labels: &[&str]| labels.iter().map(|label| (*label).to_owned()).collect();
        Self(Arc::new(Definition {
            name: spec.name.to_owned(),
            title: spec.title.map(str::to_owned),
            description: spec.description.to_owned(),
            tags: owned(spec.tags),
            capabilities: owned(spec.capabilities),
            metadata: spec
                .metadata
                .iter()
                .map(|(key, value)| ((*key).to_owned(), value()))
                .collect(),
            flags: spec.flags,
            timeout: (spec
                .timeout_ms
                .map_or(Some(DEFAULT_TIMEOUT), |ms| Some(Duration::from_millis(ms))))
            .filter(|timeout| !timeout.is_zero()),
            source: spec.source,
            state: StateMap::default(),
            body: Body::Declared { spec, receiver },
            schemas: Arc::new(Schemas::declared(spec)),
            output_override: None,
        }))
    }

    /// The name that a model calls it by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// A name for people to read.
    pub fn title(&self) -> Option<&str> {
        self.0.title.as_deref()
    }

    /// What the model is told that it does.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Value {
        self.0.schemas.input()
    }

    /// The JSON Schema of its result, if that is JSON of a known shape.
    pub fn output_schema(&self) -> Option<&Value> {
        self.0
            .output_override
            .as_ref()
            .or_else(|| self.0.schemas.output())
    }

    /// Labels for [`Filter`](crate::Filter)s. Never sent to a model provider.
    pub fn tags(&self) -> &[String] {
        &self.0.tags
    }

    /// The permissions that it needs. Never sent to a model provider.
    pub fn capabilities(&self) -> &[String] {
        &self.0.capabilities
    }

    /// Values for the host. Never sent to a model provider.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.0.metadata
    }

    /// Whether it changes nothing, and so may run beside other such calls.
    pub fn is_read_only(&self) -> bool {
        self.0.flags.read_only
    }

    /// Whether it may delete or overwrite.
    pub fn is_destructive(&self) -> bool {
        self.0.flags.destructive
    }

    /// Whether a second call with the same arguments changes nothing more.
    pub fn is_idempotent(&self) -> bool {
        self.0.flags.idempotent
    }

    /// Whether another tool of its name replaces it rather than clashing with it.
    pub fn is_overridable(&self) -> bool {
        self.0.flags.overridable
    }

    /// Whether its output is untrusted outside data.
    #[inline]
    pub fn taints(&self) -> bool {
        self.0.flags.taints
    }

    /// Whether it runs only after the registry's approver agrees.
    #[inline]
    pub fn needs_approval(&self) -> bool {
        self.0.flags.needs_approval
    }

    /// Whether it cannot run without an [`AgentState`](crate::AgentState) in the context.
    pub fn needs_agent_state(&self) -> bool {
        self.0.flags.needs_agent_state
    }

    /// Whether it is to run in a sandbox, where its host has one.
    pub fn sandbox_execution(&self) -> bool {
        self.0.flags.sandbox_execution
    }

    /// How long a call may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.timeout
    }

    /// Why its schema is not enforced here, for a mounted MCP tool whose arguments are checked by
    /// its server alone. `None` for every other tool.
    pub fn unenforced_reason(&self) -> Option<&str> {
        self.0.schemas.unenforced_reason.as_deref()
    }

    /// Compiles its schema, and checks that the schema can be enforced and the defaults fit it.
    pub fn check(&self) -> Result<(), SchemaError> {
        self.contract()
            .map(drop)
            .map_err(|reason| SchemaError::new(self.name(), reason))
    }

    #[inline]
    pub(crate) fn contract(&self) -> Result<&Contract, &str> {
        self.0.schemas.contract()
    }

    pub(crate) fn source(&self) -> Source {
        self.0.source
    }
}

impl fmt::Debug for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool")
            .field("name", &self.name())
            .field("tags", &self.tags())
            .field("capabilities", &self.capabilities())
            .finish_non_exhaustive()
    }
}

fn portable_name(name: String) -> Result<String, SchemaError> {
    let is_portable = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'));
    if is_portable {
        return Ok(name);
    }
    let rule = "to suit every provider, a name has 1 to 64 ASCII letters, digits, `_` or `-`, \
                and starts with a letter or `_`";
    Err(SchemaError::new(&name, rule))
}
