//! The table of dialects.

use std::fmt;
use std::str::FromStr;

use super::format::{self, Format};
use super::rules;
use crate::schema::export::Rules;

pub(super) struct Dialect {
    name: &'static str,
    pub(super) format: &'static dyn Format,
    pub(super) schemas: Schemas,
    pub(super) api: Api,
}

/// The form in which a dialect takes input schemas.
#[derive(Clone, Copy)]
pub(super) enum Schemas {
    Portable,
    ForClients,
    Subset(&'static Rules),
    /// The subset where it expresses the schema and fits the limits, and otherwise the portable form.
    Strict(&'static Rules),
}

/// What an API refuses in a request, whatever the form of its schemas.
pub(super) struct Api {
    pub(super) max_tools: usize,
    pub(super) parameter_names: Option<NameRule>,
}

/// A name has 1 to 64 ASCII letters, digits or characters of `punctuation`.
pub(super) struct NameRule {
    pub(super) punctuation: &'static str,
    pub(super) may_start_with_digit: bool,
    /// Ends the sentence above.
    pub(super) wording: &'static str,
}

const LENIENT: Api = Api {
    max_tools: usize::MAX,
    parameter_names: None,
};

const OPENAI_CHAT: Api = Api {
    max_tools: 128,
    ..LENIENT
};

const ANTHROPIC: Api = Api {
    parameter_names: Some(NameRule {
        punctuation: "_.-",
        may_start_with_digit: true,
        wording: "`_`, `.` or `-`",
    }),
    ..LENIENT
};

const GEMINI: Api = Api {
    max_tools: 512,
    parameter_names: Some(NameRule {
        punctuation: "_",
        may_start_with_digit: false,
        wording: "or `_`, and no digit first",
    }),
};

macro_rules! dialects {
    ($($(#[$doc:meta])* $variant:ident: $name:literal, $format:expr, $schemas:expr, $api:expr;)*) => {
        /// A wire format for tools, calls and results.
        ///
        /// It prints as, and parses from, the name given with each variant.
        ///
        /// # The `xml` dialect
        ///
        /// Each definition is a string for the system prompt. A call is written as
        /// `<function=NAME><parameter=KEY>value</parameter></function>`.
        ///
        /// - `<invoke name="x">`, `<parameter name="p">`, either quote style and an enclosing
        ///   `<function_calls>` are also accepted. The prose around the calls is the reply's text.
        /// - A value loses one leading and one trailing newline. XML's five entities and numeric
        ///   references are decoded once.
        /// - `<null/>` is null, and every other value is a string that repair converts. A parameter
        ///   that allows both text and other types gets the text.
        /// - A call gets an error and does not run if it has no closing tag, repeats a parameter,
        ///   or has text outside its parameters.
        /// - If a value contains an unescaped parameter tag, its end is unclear. That call and all
        ///   later ones get an error, so that a call which the model only quoted does not run.
        ///
        /// A reply that is given as a string is the model's text, unless it is itself a Chat
        /// Completions body. To avoid that ambiguity, pass `{"role": "assistant", "content":
        /// text}`.
        ///
        /// The results go back in one user message that starts with `Tool Results:`. Each is
        /// written as
        /// `<tool_result><tool_name>NAME</tool_name><result>TEXT</result></tool_result>`, with line
        /// breaks between the elements. Those closing tags are escaped inside a name or a result.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Provider {
            $(#[doc = concat!("`", $name, "`:")] $(#[$doc])* $variant,)*
        }

        impl Provider {
            /// Every dialect.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            pub(super) fn dialect(self) -> Dialect {
                use Schemas::*;
                match self {
                    $(Self::$variant => Dialect { name: $name, format: &$format, schemas: $schemas, api: $api },)*
                }
            }
        }
    };
}

// New entries go last, so that no variant's number changes.
dialects! {
    /// Chat Completions, which vLLM and most gateways speak too.
    OpenAi: "openai", format::chat::Chat, Portable, OPENAI_CHAT;
    /// Chat Completions, with `strict` on for each tool that allows it.
    OpenAiStrict: "openai-strict", format::chat::Chat, Strict(&rules::OPENAI_STRICT), OPENAI_CHAT;
    /// the Responses API.
    OpenAiResponses: "openai-responses", format::responses::Responses, Portable, LENIENT;
    /// the Messages API.
    Anthropic: "anthropic", format::anthropic::Anthropic, Portable, ANTHROPIC;
    /// Messages, with `strict` on for as many tools as a request allows.
    AnthropicStrict: "anthropic-strict", format::anthropic::Anthropic, Strict(&rules::ANTHROPIC_STRICT), ANTHROPIC;
    /// `generateContent`, with JSON Schema in `parametersJsonSchema`.
    Gemini: "gemini", format::gemini::JSON_SCHEMA, Subset(&rules::GEMINI), GEMINI;
    /// `generateContent`, with the OpenAPI subset in `parameters`.
    GeminiOpenApi: "gemini-openapi", format::gemini::OPENAPI, Subset(&rules::GEMINI_OPENAPI), GEMINI;
    /// Amazon Bedrock's Converse API.
    Bedrock: "bedrock", format::bedrock::Bedrock, Portable, LENIENT;
    /// Ollama's native `/api/chat`.
    Ollama: "ollama", format::ollama::Ollama, Subset(&rules::OLLAMA), LENIENT;
    /// the Model Context Protocol's `tools/list` and `tools/call`.
    Mcp: "mcp", format::mcp::Mcp, ForClients, LENIENT;
    /// tags in plain text, for models with no tool calling, in Chat Completions messages.
    Xml: "xml", format::xml::Xml, Portable, LENIENT;
    /// Responses, with `strict` on for each tool that allows it.
    OpenAiResponsesStrict: "openai-responses-strict", format::responses::Responses, Strict(&rules::OPENAI_STRICT), LENIENT;
    /// Chat Completions, with schemas that llama.cpp's server can turn into a grammar.
    LlamaCpp: "llama-cpp", format::chat::Chat, Subset(&rules::LLAMA_CPP), LENIENT;
}

impl Provider {
    fn name(self) -> &'static str {
        self.dialect().name
    }

    pub(super) fn format(self) -> &'static dyn Format {
        self.dialect().format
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
        Self::ALL
            .iter()
            .copied()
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
