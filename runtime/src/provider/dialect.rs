//! The dialects and their names.

use std::fmt;
use std::str::FromStr;

use super::format::{self, Format};

/// A wire format for tools, calls and results.
///
/// It prints as, and parses from, the name given with each variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Provider {
    /// `openai`: Chat Completions, which llama.cpp, vLLM and most gateways speak too.
    OpenAi,
    /// `openai-strict`: Chat Completions, with `strict` on for each tool that allows it.
    OpenAiStrict,
    /// `openai-responses`: the Responses API.
    OpenAiResponses,
    /// `anthropic`: the Messages API.
    Anthropic,
    /// `anthropic-strict`: Messages, with `strict` on for as many tools as a request allows.
    AnthropicStrict,
    /// `gemini`: `generateContent`, with JSON Schema in `parametersJsonSchema`.
    Gemini,
    /// `gemini-openapi`: `generateContent`, with the OpenAPI subset in `parameters`.
    GeminiOpenApi,
    /// `bedrock`: Amazon Bedrock's Converse API.
    Bedrock,
    /// `ollama`: Ollama's native `/api/chat`.
    Ollama,
    /// `mcp`: the Model Context Protocol's `tools/list` and `tools/call`.
    Mcp,
    /// `xml`: tags in plain text, for models with no tool calling, in Chat Completions messages.
    Xml,
    /// `openai-responses-strict`: Responses, with `strict` on for each tool that allows it.
    OpenAiResponsesStrict,
    /// `llama-cpp`: Chat Completions, with schemas that llama.cpp can turn into a grammar.
    LlamaCpp,
}

impl Provider {
    /// Every dialect.
    pub const ALL: &'static [Self] = &[
        Self::OpenAi,
        Self::OpenAiStrict,
        Self::OpenAiResponses,
        Self::Anthropic,
        Self::AnthropicStrict,
        Self::Gemini,
        Self::GeminiOpenApi,
        Self::Bedrock,
        Self::Ollama,
        Self::Mcp,
        Self::Xml,
        Self::OpenAiResponsesStrict,
        Self::LlamaCpp,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::OpenAi => "openai",
            Self::OpenAiStrict => "openai-strict",
            Self::OpenAiResponses => "openai-responses",
            Self::Anthropic => "anthropic",
            Self::AnthropicStrict => "anthropic-strict",
            Self::Gemini => "gemini",
            Self::GeminiOpenApi => "gemini-openapi",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
            Self::Mcp => "mcp",
            Self::Xml => "xml",
            Self::OpenAiResponsesStrict => "openai-responses-strict",
            Self::LlamaCpp => "llama-cpp",
        }
    }

    pub(super) fn format(self) -> &'static dyn Format {
        match self {
            Self::OpenAi | Self::OpenAiStrict | Self::LlamaCpp => &format::chat::Chat,
            Self::OpenAiResponses | Self::OpenAiResponsesStrict => &format::responses::Responses,
            Self::Anthropic | Self::AnthropicStrict => &format::anthropic::Anthropic,
            Self::Gemini => &format::gemini::JSON_SCHEMA,
            Self::GeminiOpenApi => &format::gemini::OPENAPI,
            Self::Bedrock => &format::bedrock::Bedrock,
            Self::Ollama => &format::ollama::Ollama,
            Self::Mcp => &format::mcp::Mcp,
            Self::Xml => &format::xml::Xml,
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Provider {
    type Err = UnknownProvider;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        (Self::ALL.iter().copied())
            .find(|provider| provider.name().eq_ignore_ascii_case(name))
            .ok_or_else(|| UnknownProvider(name.into()))
    }
}

/// A name that belongs to no [`Provider`]. The message lists those that do.
#[derive(Clone, Debug)]
pub struct UnknownProvider(String);

impl fmt::Display for UnknownProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = Provider::ALL
            .iter()
            .map(|provider| provider.name())
            .collect();
        write!(
            f,
            "unknown dialect {:?}; use one of {}",
            self.0,
            names.join(", ")
        )
    }
}

impl std::error::Error for UnknownProvider {}
