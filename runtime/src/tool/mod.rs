//! A tool: its definition, and the function behind it.

mod adjust;
mod body;
mod check;
mod filter;
mod flags;
mod mcp;
mod narrow;
mod role;
mod schemas;
mod spec;
mod toolset;

pub use filter::Filter;
pub use flags::Flags;
pub(crate) use mcp::McpDetails;
pub(crate) use role::Role;
pub use spec::{DeriveSchema, Injected, Registration, Source, Spec};
pub use toolset::{PutAllToolsOfATypeInOneToolsBlock, Toolset};
pub(crate) use toolwright_syntax::name::{MAX_NAME_LEN, NAME_RULE, is_name_char, is_portable_name};

use std::fmt;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::arguments::{InputRules, Receiver};
use crate::context::StateMap;
use crate::schema::Schema;
use crate::validator::Origin;
use crate::{Output, SchemaError, ToolContext, ToolError};
use body::Body;
use schemas::Schemas;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A function that a model can call, with all that describes it. Cloning is cheap.
///
/// One comes from [`#[tool]`](crate::tool), from [`#[tools]`](crate::tools) or from
/// [`Tool::from_schema`], and runs through a [`Registry`](crate::Registry).
#[derive(Clone)]
pub struct Tool(Arc<Definition>);

#[derive(Clone)]
struct Definition {
    name: Arc<str>,
    aliases: Vec<String>,
    /// So that renaming it cannot take it out of a setting that goes by name.
    former_names: Vec<String>,
    title: Option<String>,
    description: String,
    examples: Vec<Value>,
    tags: Vec<String>,
    capabilities: Vec<String>,
    metadata: Map<String, Value>,
    mcp: McpDetails,
    flags: Flags,
    timeout: Option<Duration>,
    source: Source,
    state: Option<Arc<StateMap>>,
    role: Role,
    body: Body,
    /// Its function is sync, and not `inline`.
    blocks: bool,
    /// Shared with adjusted copies, so that a schema is compiled once.
    schemas: Arc<Schemas>,
    output_override: Option<Arc<Schema>>,
}

impl Tool {
    /// A tool that is known only at run time. Its arguments are repaired and validated like any
    /// other's before `handler` sees them.
    ///
    /// `schema` is JSON Schema of any draft, and describes an object. One with a keyword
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
    ///
    /// # Normalisation
    ///
    /// The schema is converted to draft 2020-12 as follows. So is that of a mounted tool.
    ///
    /// | Written | Read as |
    /// |---|---|
    /// | `definitions`, or a `$ref` to any place in the schema | `$defs`. Definitions that nothing refers to are dropped. |
    /// | Constraints beside a `$ref`, where `$schema` is draft-07 or older | Nothing, as those drafts say |
    /// | A list under `items`; `additionalItems`; `dependencies` | `prefixItems`; `items`; `dependentRequired` and `dependentSchemas` |
    /// | `exclusiveMinimum: true` beside `minimum` | `exclusiveMinimum` with that number |
    /// | `required: true` or `false` on a property; `extends`; `divisibleBy` | The parent's `required`; `allOf`; `multipleOf` |
    /// | `nullable: true` | `anyOf` with null |
    /// | `"String"`, `"int"`, `"dict"` and the like as a `type`; `"any"`; a type's name in place of a schema | The JSON type; no type; that type |
    /// | A number or a boolean in quotes; null as a keyword's value; `properties: []`; an empty `anyOf`; repeats in a list | The value; nothing; `{}`; nothing; each once |
    /// | An annotation of the wrong type | Nothing |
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
        Self::with_any_name(
            portable_name(name.into())?,
            description.into(),
            schema,
            handler,
        )
    }

    #[track_caller]
    pub(crate) fn with_any_name<F, Fut, T>(
        name: String,
        description: String,
        schema: Value,
        handler: F,
    ) -> Result<Self, SchemaError>
    where
        F: Fn(Value, ToolContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, ToolError>> + Send + 'static,
        T: Into<Output>,
    {
        Self::at_run_time(
            name,
            description,
            Schemas::foreign(schema),
            Body::dynamic(handler),
        )
    }

    /// A tool of another server, whose schema need not be one that can be enforced here.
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
        Self::at_run_time(
            portable_name(name)?,
            description,
            Schemas::remote(schema),
            Body::dynamic(handler),
        )
    }

    #[track_caller]
    fn at_run_time(
        name: String,
        description: String,
        schemas: Result<Schemas, String>,
        body: Body,
    ) -> Result<Self, SchemaError> {
        let schemas = schemas.map_err(|reason| SchemaError::new(&name, reason))?;
        let source = Source {
            package: None,
            module: "",
            file: Location::caller().file(),
            line: Location::caller().line(),
        };
        Ok(Self::new(name, description, source, schemas, body))
    }

    fn new(
        name: impl Into<Arc<str>>,
        description: String,
        source: Source,
        schemas: Schemas,
        body: Body,
    ) -> Self {
        Self(Arc::new(Definition {
            name: name.into(),
            aliases: Vec::new(),
            former_names: Vec::new(),
            title: None,
            description,
            examples: Vec::new(),
            tags: Vec::new(),
            capabilities: Vec::new(),
            metadata: Map::new(),
            mcp: McpDetails::default(),
            flags: Flags::UNSET,
            timeout: Some(DEFAULT_TIMEOUT),
            source,
            state: None,
            role: Role::Plain,
            body,
            blocks: false,
            schemas: Arc::new(schemas),
            output_override: None,
        }))
    }

    pub(crate) fn declared(spec: &'static Spec, receiver: Option<Receiver>) -> Self {
        let schemas = Schemas::declared(spec);
        let body = Body::Declared(spec, receiver);
        let description = match spec.deprecated {
            Some(advice) => format!("Deprecated: {advice}\n\n{}", spec.description),
            None => spec.description.into(),
        };
        Self::new(spec.name, description, spec.source, schemas, body)
            .with_tags(spec.tags.iter().copied())
            .with_capabilities(spec.capabilities.iter().copied())
            .with_timeout(
                spec.timeout_ms
                    .map_or(DEFAULT_TIMEOUT, Duration::from_millis),
            )
            .adjust(|tool| {
                tool.title = spec.title.map(str::to_owned);
                tool.aliases = spec.aliases.iter().copied().map(str::to_owned).collect();
                tool.former_names = tool.aliases.clone();
                tool.examples = spec.examples.iter().map(|example| example()).collect();
                tool.flags = spec.flags;
                tool.blocks = !spec.is_async && spec.flags.inline != Some(true);
                for (key, value) in spec.metadata {
                    tool.metadata.insert((*key).to_owned(), value());
                }
                tool.mcp = McpDetails::declared(spec);
            })
    }

    /// The name that a model calls it by.
    #[inline]
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// For a record that outlives the call, of which there may be many.
    pub(crate) fn shared_name(&self) -> Arc<str> {
        self.0.name.clone()
    }

    /// The other names that a registry finds it by. A model is not shown them.
    pub fn aliases(&self) -> &[String] {
        &self.0.aliases
    }

    /// Its name, and then its aliases.
    pub(crate) fn all_names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(self.name()).chain(self.aliases().iter().map(String::as_str))
    }

    /// A name for people to read.
    pub fn title(&self) -> Option<&str> {
        self.0.title.as_deref()
    }

    /// What the model is told that it does.
    pub fn description(&self) -> &str {
        &self.0.description
    }

    /// Arguments that show a model how to call it.
    pub fn examples(&self) -> &[Value] {
        &self.0.examples
    }

    /// The JSON Schema of its arguments.
    ///
    /// For a `#[tool]`, it is derived as follows.
    ///
    /// | Rust | Schema |
    /// |---|---|
    /// | The parameters | One object, in declaration order, closed to unknown keys |
    /// | A struct | Inlined and closed, unless it flattens a map |
    /// | A recursive type | `$defs` and `$ref`, validated in full |
    /// | `Option<T>` as a parameter or field | Plain `T`, not required. `null` is accepted as absent. |
    /// | `Patch<T>`, or a field whose default is `Serialize` and not `None` | `T` or `null`, not required. `null` reaches the function. |
    /// | `Option<T>` elsewhere, and in results | `anyOf` of `T` and `null` |
    /// | `u32`, `f64` and the like | No `format`. The type's range is enforced, printed or not. |
    /// | An enum of unit variants | One string `enum`, with the variants' docs in its description |
    /// | Any other enum, flattened or not | `oneOf` or `anyOf` of closed objects |
    /// | An enum flattened into the parameters | One plain object that says which fields go with which tag. The union is still enforced. |
    /// | A tuple | `prefixItems`, a fixed length, and `items: {}`, since some clients refuse an array without it |
    /// | A map keyed by an enum | A closed object with an optional property for each variant |
    /// | `serde_json::Value` | `{}`, never a bare `true` |
    ///
    /// Flattened enums in one struct may have 512 combinations. Output schemas stay open, so that a
    /// result can gain keys.
    ///
    /// # What a derived schema cannot express
    ///
    /// - `null` counts as absent for a field of type `Option<Option<T>>`, whatever its
    ///   `deserialize_with`. The same goes for an `Option<T>` field that defaults to `Some`, if `T`
    ///   is not `Serialize`. Use a `Patch<T>`, or `#[schemars(with = "Patch<T>")]`. As a parameter,
    ///   `Option<Option<T>>` works as it is.
    /// - If a map is keyed by an enum whose variants have docs, its keys are not shown in a result,
    ///   or inside an untagged enum, a flattened map, a tuple or another such map. Decoding still
    ///   enforces them.
    /// - A struct with no fields looks like any object, so it accepts unknown keys.
    pub fn input_schema(&self) -> &Value {
        self.input().given()
    }

    /// The JSON Schema of its result, if that is JSON of a known shape.
    pub fn output_schema(&self) -> Option<&Value> {
        self.output().map(Schema::given)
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

    /// Whether it cannot run without an [`AgentState`](crate::AgentState) in the context.
    pub fn needs_agent_state(&self) -> bool {
        self.injected().iter().any(|one| one.needs_agent_state)
    }

    /// How long a call may take.
    pub fn timeout(&self) -> Option<Duration> {
        self.0.timeout
    }

    /// For a mounted MCP tool, the keywords of its schema that only its server enforces, and why.
    /// The rest is enforced here. `None` if there are none, and for every other tool.
    pub fn unenforced_reason(&self) -> Option<&str> {
        self.0.schemas.unenforced_reason()
    }

    #[inline]
    pub(crate) fn input_rules(&self) -> Result<&InputRules, &str> {
        self.0
            .schemas
            .input()
            .input_rules
            .as_ref()
            .map_err(String::as_str)
    }

    pub(crate) fn has_secret_parameters(&self) -> bool {
        self.input_rules()
            .is_ok_and(|input_rules| input_rules.validator.has_secrets)
    }

    /// The input schema that is enforced, and who wrote it. It is built anew.
    pub(crate) fn enforced_schema(&self) -> Result<(Value, Origin), String> {
        self.input_rules()?;
        self.0.schemas.recipe.enforced_schema()
    }

    /// The output schema, with the range of each Rust number type. It is built anew.
    pub(crate) fn bounded_output_schema(&self) -> Option<Value> {
        match &self.0.output_override {
            Some(given) => Some(given.given().clone()),
            None => self.0.schemas.derive_output(true),
        }
    }

    pub(crate) fn input(&self) -> &Schema {
        &self.0.schemas.input().shown
    }

    pub(crate) fn output(&self) -> Option<&Schema> {
        let given = self.0.output_override.as_deref();
        given.or_else(|| self.0.schemas.output())
    }

    pub(crate) fn former_names(&self) -> &[String] {
        &self.0.former_names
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
    if is_portable_name(&name) {
        return Ok(name);
    }
    let rule =
        format!("to suit every provider, a name has {NAME_RULE}, and starts with a letter or `_`");
    Err(SchemaError::new(&name, rule))
}
