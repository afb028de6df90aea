//! The set of tools that an agent may call, and the one path by which it calls them.

mod built_in;
mod check;
mod forward;
mod global;
mod nested;
mod policy;
mod read_result;
mod resume;
#[cfg(feature = "tool-search")]
mod search;
mod unknown;

pub(crate) use built_in::{Found, FoundTool, SEARCH_TOOLS};
pub(crate) use forward::{CALL_TOOL, WITH_TEXT};
pub(crate) use global::global;
pub use global::{
    execute_tool, execute_tool_with_validation, get_tool_by_name, get_tool_names,
    needs_agent_state, register_tool, set_global_registry,
};
#[cfg(feature = "tool-search")]
pub use search::Ranker;

use std::fmt;
use std::sync::Arc;

use crate::call::Pipeline;
use crate::platform::catch;
use crate::tool::{Registration, Role, Source};
use crate::{Arguments, Filter, Limits, Tool, ToolContext, ToolResult};

/// Tools by name, with the limits and the policy that their calls are held to. Cloning or
/// filtering one takes the same short time however many tools it has.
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
    table: Arc<Table>,
    /// Hides tools of the table, which other registries may share.
    filter: Filter,
    pub(crate) pipeline: Arc<Pipeline>,
}

#[derive(Clone, Default)]
struct Table {
    tools: foldhash::HashMap<Box<str>, Tool>,
    /// The tool name that each alias stands for.
    aliases: foldhash::HashMap<Box<str>, Box<str>>,
    checks_formats: bool,
    /// The filters that have removed tools. The command line applies them to resources and prompts
    /// too.
    applied: Filter,
    /// The names that have a setting in the pipeline, and had a tool.
    removed: foldhash::HashSet<Box<str>>,
    /// Whether it has had a tool that calls others.
    has_nesting: bool,
    /// The names that were removed or replaced since then. That tool must not call the old ones.
    withdrawn: foldhash::HashSet<Box<str>>,
    built_in: Vec<Tool>,
    /// With tool search, the tools that a model is given at once.
    listed: Option<Filter>,
    /// Copies of the table share it for as long as their tools are the same.
    #[cfg(feature = "tool-search")]
    index: Arc<std::sync::OnceLock<search::Index>>,
    #[cfg(feature = "tool-search")]
    ranker: Option<Arc<dyn search::DynRanker>>,
}

impl Table {
    /// The tool of this name or alias, hidden or not.
    #[inline(always)]
    fn registered(&self, name: &str) -> Option<&Tool> {
        self.tools.get(name).or_else(|| self.by_alias(name))
    }

    #[inline(never)]
    fn built_in(&self, name: &str) -> Option<&Tool> {
        self.built_in.iter().find(|tool| tool.name() == name)
    }

    fn tools_mut(&mut self) -> &mut foldhash::HashMap<Box<str>, Tool> {
        #[cfg(feature = "tool-search")]
        if Arc::get_mut(&mut self.index).is_none_or(|own| own.get().is_some()) {
            self.index = Arc::default();
        }
        &mut self.tools
    }

    #[inline(never)]
    fn by_alias(&self, alias: &str) -> Option<&Tool> {
        self.tools.get(self.aliases.get(alias)?)
    }

    fn adapt(&self, tool: Tool) -> Tool {
        if self.checks_formats {
            return tool.with_format_checks(true);
        }
        tool
    }

    fn insert(&mut self, tool: Tool) {
        let tool = self.adapt(tool);
        for alias in tool.aliases() {
            self.aliases
                .insert(alias.as_str().into(), tool.name().into());
        }
        self.has_nesting |= matches!(tool.role(), Role::Nesting(_));
        self.tools_mut().insert(tool.name().into(), tool);
    }

    fn remove(&mut self, name: &str) -> Option<Tool> {
        let tool = self.tools_mut().remove(name)?;
        if self.has_nesting {
            self.withdrawn.insert(name.into());
        }
        for alias in tool.aliases() {
            self.aliases.remove(alias.as_str());
        }
        Some(tool)
    }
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
        specs.sort_by_key(|spec| {
            let is_overridable = spec.flags.overridable == Some(true);
            (is_overridable, spec.source.line, spec.source.file)
        });
        let mut registry = Self::new();
        Arc::make_mut(&mut registry.table)
            .tools
            .reserve(specs.len());
        for spec in specs {
            let tool = Tool::declared(spec, None);
            if let Some((name, other)) = registry
                .name_conflicts(&tool)
                .find(|(_, other)| other.is_overridable())
            {
                return Err(NameClash::between(name, other, &tool));
            }
            registry.register(tool)?;
        }
        Ok(registry)
    }

    /// Each name or alias of `tool` that another tool already has, with that tool.
    fn name_conflicts<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = (&'a str, &'a Tool)> {
        tool.all_names()
            .filter_map(|name| Some((name, self.get(name)?)))
    }

    /// Adds a tool. If its name or an alias is taken and one of the two tools is overridable, the
    /// other is kept. Otherwise it is an error which leaves the registry as it was.
    pub fn register(&mut self, tool: Tool) -> Result<(), NameClash> {
        let mut replaced = Vec::new();
        for (name, other) in self.name_conflicts(&tool) {
            match (other.is_overridable(), tool.is_overridable()) {
                (true, _) => replaced.push(other.name().to_owned()),
                (false, true) => return Ok(()),
                (false, false) => return Err(NameClash::between(name, other, &tool)),
            }
        }
        // The filter is for the tools that were there, and must not hide this one.
        let filter = std::mem::take(&mut self.filter);
        if filter != Filter::default() {
            Arc::make_mut(&mut self.table).applied = self.filters().and(filter.clone());
            let hidden = self
                .table
                .tools
                .iter()
                .filter(|(_, tool)| !passes(&filter, tool));
            for name in hidden.map(|(name, _)| name.clone()).collect::<Vec<_>>() {
                self.remove(&name);
            }
        }
        let table = Arc::make_mut(&mut self.table);
        for name in replaced {
            table.remove(&name);
        }
        table.insert(tool);
        Ok(())
    }

    /// Takes a tool out, and gives it back. Other registries that have it keep it.
    pub fn remove(&mut self, name: &str) -> Option<Tool> {
        let tool = self.get(name)?.clone();
        let name = tool.name();
        let Pipeline {
            concurrency,
            executor,
            ..
        } = &*self.pipeline;
        let table = Arc::make_mut(&mut self.table);
        if concurrency.contains_key(name) || executor.iter().any(|it| it.names().contains(&name)) {
            table.removed.insert(name.into());
        }
        table.remove(name)
    }

    /// Adds each tool in turn, as [`register`](Self::register) does, up to the first clash.
    pub fn register_all(&mut self, tools: impl IntoIterator<Item = Tool>) -> Result<(), NameClash> {
        tools.into_iter().try_for_each(|tool| self.register(tool))
    }

    /// A registry with the same limits and policy, and only the tools that pass `filter`. The
    /// others are neither listed nor callable, nor suggested in an error.
    ///
    /// The filter does not apply to tools that are registered afterwards.
    #[must_use]
    pub fn filter(&self, filter: &Filter) -> Self {
        let mut registry = self.clone();
        registry.filter = registry.filter.and(filter.clone());
        registry
    }

    /// All the filters that it was made with.
    pub(crate) fn filters(&self) -> Filter {
        self.table.applied.clone().and(self.filter.clone())
    }

    /// Repairs and validates `arguments`, applies the policy and runs the tool.
    ///
    /// This never fails and never panics: whatever goes wrong is an error result whose text tells
    /// the model what to do. Dropping the future cancels the call.
    ///
    /// # Time-outs
    ///
    /// The time-out counts from the tool's first wait, and never cancels `ctx` itself. An async
    /// tool cannot time out while it blocks its thread. Three other steps may each take as long as
    /// the time-out: reading large arguments, running a sync tool's `check` functions under a
    /// policy, and waiting for a concurrency limit. Time-outs follow `tokio::time::pause`.
    ///
    /// # Threads
    ///
    /// Sync tools run on the blocking pool of the caller's Tokio runtime, or on Toolwright's own
    /// under another executor. Arguments over 64 KiB are read and repaired there too, so that they
    /// do not delay other calls. Timers and sandboxes use one background thread, which starts when
    /// it is first needed, so the caller's runtime does not need timers enabled.
    #[inline]
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: impl Into<Arguments<'a>>,
        ctx: &'a ToolContext,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        self.call_found(name, self.get(name), arguments.into(), ctx)
    }

    /// Calls what was found for `name`, which need not be one of this registry's tools.
    #[inline(always)]
    pub(crate) fn call_found<'a>(
        &'a self,
        name: &'a str,
        tool: Option<&'a Tool>,
        arguments: Arguments<'a>,
        ctx: &'a ToolContext,
    ) -> impl Future<Output = ToolResult> + Send + 'a {
        // Policy goes by the tool's own name, whichever alias was called.
        let (name, tool, arguments, error) = match tool {
            Some(outer) if matches!(outer.role(), Role::Forwarding) => {
                match self.forwarded(&arguments) {
                    Ok((inner, text)) => (inner.name(), Some(inner), text.into(), None),
                    Err(error) => (outer.name(), tool, arguments, Some(error)),
                }
            }
            Some(found) => (found.name(), tool, arguments, None),
            None => {
                let error = self.no_such_call(name, &arguments);
                (name, None, arguments, Some(error))
            }
        };
        self.pipeline
            .call(name, tool, arguments, error, ctx, Some(self))
    }

    /// The tool of this name or alias.
    #[inline(always)]
    pub fn get(&self, name: &str) -> Option<&Tool> {
        match self.table.registered(name) {
            Some(tool) => passes(&self.filter, tool).then_some(tool),
            None => self.table.built_in(name),
        }
    }

    /// The tools, sorted by name, less those that tool search and result paging add.
    pub fn tools(&self) -> Vec<&Tool> {
        let all = self.table.tools.values();
        let mut tools: Vec<_> = all.filter(|tool| passes(&self.filter, tool)).collect();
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

    /// `tool` as this registry would hold it.
    pub(crate) fn adapt(&self, tool: Tool) -> Tool {
        self.table.adapt(tool)
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.pipeline.limits
    }
}

/// A filter that panics hides the tool.
#[inline(always)]
pub(crate) fn passes(filter: &Filter, tool: &Tool) -> bool {
    catch(|| filter.matches(tool)).unwrap_or(false)
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Registry")
            .field("tools", &self.names())
            .finish_non_exhaustive()
    }
}

/// Two tools have one name.
///
/// The message gives the source location of each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NameClash {
    name: String,
    places: [String; 2],
}

impl NameClash {
    fn between(name: &str, first: &Tool, second: &Tool) -> Self {
        let place = |Source { file, line, .. }| format!("{file}:{line}");
        Self {
            name: name.to_owned(),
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
        let (name, [first, second]) = (&self.name, &self.places);
        write!(
            f,
            "two tools are named '{name}', at {first} and at {second}; rename or prefix one, \
             or mark the one that should be replaced `overridable`"
        )
    }
}

impl std::error::Error for NameClash {}
