//! A registry's tools, described for one request.

use std::fmt;

use serde_json::Value;

use super::Provider;
use super::dialect::{NameRule, Schemas};
use super::format::Export;
use crate::registry::WITH_TEXT;
use crate::schema::entries;
use crate::schema::export::Size;
use crate::tool::Role;
use crate::{Registry, Tool};

impl Registry {
    /// One definition for each tool, in name order and in the provider's format. With tool search, that
    /// is each listed tool, `search_tools` and `call_tool`.
    ///
    /// A constraint that the dialect cannot carry moves into the description, and is still
    /// enforced when the tool is called. [`Conversation::request`](super::Conversation::request)
    /// puts the definitions where a request wants them. A tool's schema is rewritten once for
    /// each dialect, and shared by every registry that has the tool.
    ///
    /// A tool's examples go to Anthropic as `input_examples`, and to the other APIs at the end of
    /// its description.
    ///
    /// # Errors
    /// If a tool's schema is unsound, or the provider would refuse the request: it has too many
    /// tools, or a parameter with a name that it does not allow.
    pub fn definitions(&self, provider: Provider) -> Result<Vec<Value>, DefinitionError> {
        self.definitions_of(&self.listed_tools(), provider)
    }

    pub(crate) fn definitions_of(
        &self,
        tools: &[&Tool],
        provider: Provider,
    ) -> Result<Vec<Value>, DefinitionError> {
        self.check_built_in().map_err(|error| DefinitionError {
            provider,
            reason: error.to_string(),
        })?;
        let limit = provider.dialect().api.max_tools;
        if tools.len() > limit {
            let reason = format!(
                "there are {} tools and a request may have {limit}; choose some with `Registry::filter`, or use `with_tool_search`",
                tools.len()
            );
            return Err(DefinitionError { provider, reason });
        }
        let mut exporter = Exporter::new(provider);
        let define = |tool: &&Tool| {
            let mut definition = provider
                .format()
                .definition(exporter.checked(&self.described(tool))?);
            // A page of a result does not fit its schema.
            if let (Some(_), Some(keys)) = (&self.pipeline.pager, definition.as_object_mut()) {
                keys.shift_remove("outputSchema");
            }
            Ok(definition)
        };
        tools.iter().map(define).collect()
    }

    /// The tools that [`definitions`](Self::definitions) sends with `strict` off although the
    /// dialect is a strict one, each with the reason. Empty for other dialects.
    ///
    /// OpenAI allows a schema 5,000 properties, 10 levels of objects and arrays, 1,000 enum values,
    /// 120,000 characters of names and enum values, and 15,000 characters in an enum of over 250
    /// values. A tool is not strict there if `null` and an absent value differ for it, or if its
    /// root is a union of open objects.
    ///
    /// Anthropic allows a request 20 strict tools, with 24 optional parameters and 16 unions in
    /// all. One tool may use half of each of those two. The API rejects a tool that uses the whole
    /// allowance as too complex, and does not publish where that limit begins.
    ///
    /// Both dialects close an object that lists its properties and says nothing about others. A
    /// root that lists none counts as a tool without parameters.
    pub fn non_strict_tools(&self, provider: Provider) -> Vec<NonStrictTool> {
        let mut exporter = Exporter::new(provider);
        let explain = |tool: &Tool| {
            Some(NonStrictTool {
                name: tool.name().into(),
                reason: exporter.export(tool).1?,
            })
        };
        self.listed_tools()
            .into_iter()
            .filter_map(explain)
            .collect()
    }

    /// Why a request would send `tool` with `strict` off, alone or among the others.
    pub(crate) fn why_not_strict(&self, tool: &Tool, provider: Provider) -> Option<String> {
        let alone = Exporter::new(provider).export(tool).1;
        let Schemas::Strict(rules) = provider.dialect().schemas else {
            return None;
        };
        if alone.is_some() || rules.request_limits.is_empty() {
            return alone;
        }
        let mut all = self.non_strict_tools(provider).into_iter();
        Some(all.find(|it| it.name == tool.name())?.reason)
    }
}

impl Tool {
    /// Its input schema as [`Registry::definitions`] gives it for this tool alone, with no envelope.
    ///
    /// # Errors
    /// As [`Registry::definitions`].
    ///
    /// # What each dialect keeps
    ///
    /// "Described" means that the constraint moves into the description. It is still enforced.
    ///
    /// | | OpenAI's strict | `anthropic-strict` | `gemini` | `gemini-openapi` | `ollama` | `llama-cpp` |
    /// |---|---|---|---|---|---|---|
    /// | Optional parameter | required, or null | optional | optional | optional | optional | optional |
    /// | Numeric bounds | kept | described | inclusive ones kept | inclusive ones kept | described | inclusive 32-bit integers kept |
    /// | String lengths | described | described | kept | kept | described | described |
    /// | Patterns | simple ones kept | simple ones kept | kept | kept | described | described |
    /// | `enum` | kept, unless a value has a newline | scalars kept | kept, unless it has `""` | strings kept, unless one is `""` | kept | kept |
    /// | Tuple | array, order described | array, order described | kept | array, order described | array, order described | array, order described |
    /// | Map | not strict | not strict | kept | object, values described | object, values described | kept |
    /// | Any value | not strict | not strict | union, arrays two deep | union, arrays two deep | no type | union, arrays two deep |
    /// | Recursion | `$defs` | not strict | `$defs`, through optional properties | unrolled three times, then described | as `gemini-openapi` | as `gemini-openapi` |
    ///
    /// A simple pattern has no named groups, word boundaries, Unicode classes or repetition counts
    /// over 100. In `gemini-openapi`, `anyOf` can have no sibling keywords, so the description is
    /// copied to its first 16 branches.
    ///
    /// The other dialects take all of draft 2020-12. For them, type arrays and unions of constants
    /// are rewritten, and unknown keywords are dropped. `mcp` keeps all of those. It sends an
    /// output schema or structured content only for an object, which every revision allows.
    ///
    /// In every dialect, the root is a plain object, each array has `items`, and there are no
    /// boolean subschemas. A pattern that other validators would reject or misread, such as
    /// `(?i)a`, is described. Under `patternProperties`, `not` or `if`, it is left out instead. A
    /// script name without `Script=`, as in `\p{Greek}`, is not detected as such a pattern.
    ///
    /// # Very large schemas
    ///
    /// Unrolling stops at 500 nodes, and inlining references at 5,000. Merging unions stops at
    /// 50,000 nodes or 64 levels, and writing at 100,000 nodes. At most 4,096 parts are merged into
    /// the root. Each KiB that is copied counts as one node or part. The rest of the schema is
    /// shown loosely, and is still enforced.
    pub fn schema_for(&self, provider: Provider) -> Result<Value, DefinitionError> {
        Ok(Exporter::new(provider).checked(self)?.schema)
    }
}

/// Picks the schemas of one request, whose strict ones may share limits.
struct Exporter {
    provider: Provider,
    used: Size,
}

impl Exporter {
    fn new(provider: Provider) -> Self {
        let used = Size::default();
        Self { provider, used }
    }

    fn checked<'a>(&mut self, tool: &'a Tool) -> Result<Export<'a>, DefinitionError> {
        let provider = self.provider;
        let refuse = |reason| DefinitionError { provider, reason };
        tool.check_usable()
            .map_err(|error| refuse(error.to_string()))?;
        let (export, _) = self.export(tool);
        if let Some(rule) = provider.dialect().api.parameter_names {
            check_parameter_names(&export, &rule).map_err(refuse)?;
        }
        Ok(export)
    }

    /// Also says why the tool is not strict, in a dialect that is.
    fn export<'a>(&mut self, tool: &'a Tool) -> (Export<'a>, Option<String>) {
        let needs_text = matches!(self.provider.dialect().schemas, Schemas::Strict(_))
            || self.provider == Provider::GeminiOpenApi;
        let tool = match tool.role() {
            Role::Forwarding if needs_text => &WITH_TEXT,
            _ => tool,
        };
        let export = |schema: &Value, strict| Export {
            tool,
            schema: schema.clone(),
            strict,
        };
        let input = tool.input();
        let rules = match self.provider.dialect().schemas {
            Schemas::Portable => return (export(input.portable(), false), None),
            Schemas::ForClients => return (export(input.plain_for_clients().0, false), None),
            Schemas::Subset(rules) => return (export(&input.subset(rules).schema, false), None),
            Schemas::Strict(rules) => rules,
        };
        let subset = input.subset(rules);
        let used = self.used.plus(subset.size);
        let excess = used.excess(rules.request_limits, "the request would have");
        if let Some(reason) = subset.obstacle.clone().or(excess) {
            return (export(input.portable(), false), Some(reason));
        }
        self.used = used;
        (export(&subset.schema, true), None)
    }
}

fn check_parameter_names(export: &Export<'_>, rule: &NameRule) -> Result<(), String> {
    let is_allowed = |name: &str| {
        let is_name_char = |c: char| c.is_ascii_alphanumeric() || rule.punctuation.contains(c);
        (1..=64).contains(&name.len())
            && name.chars().all(is_name_char)
            && (rule.may_start_with_digit || !name.starts_with(|c: char| c.is_ascii_digit()))
    };
    match entries(&export.schema["properties"]).find(|(name, _)| !is_allowed(name)) {
        None => Ok(()),
        Some((name, _)) => Err(format!(
            "tool '{}' has a parameter {name:?}, but a name must be 1 to 64 ASCII letters, digits, \
             {}; rename it, or leave the tool out with `Registry::filter`",
            export.tool.name(),
            rule.wording
        )),
    }
}

/// A tool that a strict dialect sends with `strict` off. Its calls are validated all the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NonStrictTool {
    name: String,
    reason: String,
}

impl NonStrictTool {
    /// The tool's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What strict mode cannot express, or which limit was reached.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

impl fmt::Display for NonStrictTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "tool '{}' is not strict: {}", self.name, self.reason)
    }
}

/// Tools that cannot be described to a provider. The message names the cause and the fix.
#[derive(Clone, Debug)]
pub struct DefinitionError {
    provider: Provider,
    reason: String,
}

impl fmt::Display for DefinitionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "cannot describe the tools for {}: {}",
            self.provider, self.reason
        )
    }
}

impl std::error::Error for DefinitionError {}
