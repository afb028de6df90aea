//! The set of tools that an agent may call, and the one path by which it calls them.

mod call;
mod filter;
mod global;
mod unknown;

pub use filter::Filter;
pub(crate) use global::global;
pub use global::{
    execute_tool, execute_tool_with_validation, get_tool_by_name, get_tool_names,
    needs_agent_state, register_tool, set_global_registry,
};

use std::collections::hash_map::Entry;
use std::fmt;

use crate::arguments::Settings;
use crate::policy::Policy;
use crate::private::{Registration, Source};
use crate::{Limits, SchemaError, Tool};

/// Tools by name, with the limits and the policy that their calls are held to.
///
/// ```standalone_crate
/// use toolwright::{Filter, Registry, ToolContext, tool};
///
/// /// Add two numbers.
/// #[tool(tags = ["math"])]
/// async fn add(a: i32, b: i32) -> i64 {
///     i64::from(a) + i64::from(b)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let math = Registry::discover()?.filter(&Filter::any_tag(["math"]));
/// let result = math.call("add", r#"{"a": 2, "b": "3"}"#, &ToolContext::new()).await;
/// assert_eq!(result.text(), "5");
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Registry {
    tools: foldhash::HashMap<Box<str>, Tool>,
    settings: Settings,
    pub(crate) policy: Policy,
}

impl Registry {
    /// A registry with no tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// Every `#[tool]` function in every crate that is linked into the program.
    ///
    /// A crate that the program never names is not linked, so its tools are missing: add
    /// `use that_crate as _;`. Since any dependency can add tools this way, narrow the result with
    /// [`Filter::from_crate`] or [`Filter::within_capabilities`] where that matters.
    pub fn discover() -> Result<Self, NameClash> {
        let mut specs: Vec<_> = inventory::iter::<Registration>()
            .map(|entry| entry.0)
            .collect();
        // Link order is arbitrary. This one puts overridable tools last, and is the same each run.
        specs.sort_by_key(|spec| (spec.flags.overridable, spec.source.line, spec.source.file));
        let mut registry = Self::new();
        registry.tools.reserve(specs.len());
        for spec in specs {
            let tool = Tool::declared(spec, None);
            match registry.get(spec.name) {
                Some(other) if other.is_overridable() => {
                    return Err(NameClash::between(other, &tool));
                }
                _ => registry.register(tool)?,
            }
        }
        Ok(registry)
    }

    /// Adds a tool. If its name is taken, an overridable tool gives way, and otherwise that is an
    /// error which leaves the registry as it was.
    pub fn register(&mut self, tool: Tool) -> Result<(), NameClash> {
        match self.tools.entry(tool.name().into()) {
            Entry::Vacant(entry) => drop(entry.insert(tool)),
            Entry::Occupied(mut entry) if entry.get().is_overridable() => drop(entry.insert(tool)),
            Entry::Occupied(_) if tool.is_overridable() => {}
            Entry::Occupied(entry) => return Err(NameClash::between(entry.get(), &tool)),
        }
        Ok(())
    }

    /// Adds each tool in turn, as [`register`](Self::register) does, up to the first clash.
    pub fn register_all(&mut self, tools: impl IntoIterator<Item = Tool>) -> Result<(), NameClash> {
        tools.into_iter().try_for_each(|tool| self.register(tool))
    }

    /// A registry with the same limits and policy, and only the tools that pass `filter`. The
    /// others are neither listed nor callable, nor suggested in an error.
    #[must_use]
    pub fn filter(&self, filter: &Filter) -> Self {
        let tools = self.tools.iter().filter(|(_, tool)| filter.matches(tool));
        Self {
            tools: tools
                .map(|(name, tool)| (name.clone(), tool.clone()))
                .collect(),
            settings: self.settings.clone(),
            policy: self.policy.clone(),
        }
    }

    /// Replaces the limits on arguments and results.
    #[must_use]
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.settings.limits = limits;
        self
    }

    /// Turns argument repair on or off; it starts on. Even without it, `null` for an optional
    /// parameter means absent, and `7.0` is the integer that JSON Schema says it is.
    #[must_use]
    pub fn with_repair(mut self, repair: bool) -> Self {
        self.settings.repair = repair;
        self
    }

    /// The tool of this name.
    #[inline(always)]
    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name)
    }

    /// The tools, sorted by name.
    pub fn tools(&self) -> Vec<&Tool> {
        let mut tools: Vec<_> = self.tools.values().collect();
        tools.sort_unstable_by_key(|tool| tool.name());
        tools
    }

    /// The tools' names, sorted.
    pub fn names(&self) -> Vec<String> {
        self.tools()
            .into_iter()
            .map(|tool| tool.name().to_owned())
            .collect()
    }

    /// Checks that every schema can be enforced and every default fits, and names each tool that
    /// fails. Call it in a test or at start-up; otherwise a faulty tool fails at its first use.
    pub fn check(&self) -> Result<(), SchemaError> {
        let errors = self
            .tools()
            .into_iter()
            .filter_map(|tool| tool.check().err());
        errors.reduce(SchemaError::and).map_or(Ok(()), Err)
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.settings.limits
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("tools", &self.names())
            .finish_non_exhaustive()
    }
}

/// Two tools have one name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameClash {
    name: String,
    places: [String; 2],
}

impl NameClash {
    fn between(first: &Tool, second: &Tool) -> Self {
        let place = |Source { file, line, .. }| format!("{file}:{line}");
        Self {
            name: first.name().to_owned(),
            places: [place(first.source()), place(second.source())],
        }
    }

    /// The name that they share.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for NameClash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            name,
            places: [first, second],
        } = self;
        write!(
            f,
            "two tools are named '{name}', at {first} and at {second}; rename or prefix one, \
             or mark the one that should give way `overridable`"
        )
    }
}

impl std::error::Error for NameClash {}
