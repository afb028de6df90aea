//! A registry's tools, described for one request.

use std::fmt;

use serde_json::Value;

use super::Provider;
use super::format::Export;
use super::schema::{self, AnthropicAllowance, Obstacle};
use crate::{Registry, Tool};

impl Registry {
    /// One definition for each tool, in name order and in the provider's format.
    ///
    /// A constraint that the dialect cannot carry moves into the description, and is still
    /// enforced when the tool is called. [`Conversation::request`](super::Conversation::request)
    /// puts the definitions where a request wants them.
    ///
    /// # Errors
    /// If a tool's schema is unsound, or the provider would refuse the request: it has too many
    /// tools, or a parameter with a name that it does not allow.
    pub fn definitions(&self, provider: Provider) -> Result<Vec<Value>, DefinitionError> {
        let tools = self.tools();
        let refuse = |reason| DefinitionError { provider, reason };
        if let Some(limit) = most_tools(provider).filter(|limit| tools.len() > *limit) {
            return Err(refuse(format!(
                "there are {} tools and a request may have {limit}; choose some with `Registry::filter`",
                tools.len()
            )));
        }
        let mut exporter = Exporter::new(provider);
        let define = |tool: &Tool| {
            tool.check().map_err(|error| refuse(error.to_string()))?;
            let (export, _) = exporter.export(tool);
            check_parameter_names(&export, provider).map_err(refuse)?;
            Ok(provider.format().definition(export))
        };
        tools.into_iter().map(define).collect()
    }

    /// The tools that [`definitions`](Self::definitions) sends with `strict` off although the
    /// dialect is a strict one, each with the reason. Empty for other dialects.
    pub fn non_strict_tools(&self, provider: Provider) -> Vec<NonStrictTool> {
        let mut exporter = Exporter::new(provider);
        let explain = |tool: &Tool| {
            let obstacle = exporter.export(tool).1?;
            Some(NonStrictTool {
                name: tool.name().into(),
                reason: obstacle.to_string(),
            })
        };
        self.tools().into_iter().filter_map(explain).collect()
    }
}

/// Rewrites the schemas of one request, which may share limits.
struct Exporter {
    provider: Provider,
    allowance: AnthropicAllowance,
}

impl Exporter {
    fn new(provider: Provider) -> Self {
        Self {
            provider,
            allowance: AnthropicAllowance::default(),
        }
    }

    fn export<'a>(&mut self, tool: &'a Tool) -> (Export<'a>, Option<Obstacle>) {
        let export = |schema, strict| Export {
            tool,
            schema,
            strict,
        };
        let portable = schema::portable(tool.input_schema());
        let subset = |rules| (export(schema::subset(&portable, rules), false), None);
        let strict = match self.provider {
            Provider::OpenAiStrict => schema::openai_strict(tool.input_schema(), &portable),
            Provider::AnthropicStrict => self.allowance.admit(&portable),
            Provider::Gemini => return subset(&schema::GEMINI),
            Provider::GeminiOpenApi => return subset(&schema::GEMINI_OPENAPI),
            Provider::Ollama => return subset(&schema::OLLAMA),
            _ => return (export(portable, false), None),
        };
        match strict {
            Ok(schema) => (export(schema, true), None),
            Err(obstacle) => (export(portable, false), Some(obstacle)),
        }
    }
}

fn most_tools(provider: Provider) -> Option<usize> {
    match provider {
        Provider::OpenAi | Provider::OpenAiStrict => Some(128),
        Provider::Gemini | Provider::GeminiOpenApi => Some(512),
        _ => None,
    }
}

fn check_parameter_names(export: &Export<'_>, provider: Provider) -> Result<(), String> {
    let (punctuation, may_start_with_digit, rule) = match provider {
        Provider::Anthropic | Provider::AnthropicStrict => ("_.-", true, "`_`, `.` or `-`"),
        Provider::Gemini | Provider::GeminiOpenApi => ("_", false, "or `_`, and no digit first"),
        _ => return Ok(()),
    };
    let allowed = |name: &str| {
        (1..=64).contains(&name.len())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
            && (may_start_with_digit || !name.starts_with(|c: char| c.is_ascii_digit()))
    };
    let mut names = export.schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|p| p.keys());
    names.find(|name| !allowed(name)).map_or(Ok(()), |name| {
        Err(format!(
            "tool '{}' has a parameter {name:?}, but a name must be 1 to 64 ASCII letters, digits, \
             {rule}; rename it, or leave the tool out with `Registry::filter`",
            export.tool.name()
        ))
    })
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

/// Tools that cannot be described to a provider. The message names the cause and the cure.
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
