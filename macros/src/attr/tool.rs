//! The options of `#[tool(..)]`, most of which `#[tools(..)]` takes too, as defaults.
//! `#[resource(..)]` and `#[prompt(..)]` take some of them.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, ExprArray, Ident, LitStr, Path, Result, Token, parse_quote, token};

use super::{Slot, enabled, fill, fill_value, flag, given, key, unknown_option, value};

/// Every flag. The runtime's `Flags` has a field of the same name for each.
const FLAGS: [&str; 10] = [
    "read_only",
    "destructive",
    "idempotent",
    "taints",
    "needs_approval",
    "sandbox_execution",
    "inline",
    "register",
    "overridable",
    "repair",
];

const TOOL_OPTIONS: [&str; 7] = [
    "name",
    "title",
    "description",
    "alias",
    "example",
    "icon",
    "mcp_meta",
];
const GROUP_OPTIONS: [&str; 1] = ["prefix"];
const OF_BOTH: [&str; 6] = [
    "tags",
    "capabilities",
    "metadata",
    "timeout_ms",
    "deprecated",
    "crate",
];

/// A resource takes these too.
const PROMPT_OPTIONS: [&str; 14] = [
    "name",
    "title",
    "description",
    "icon",
    "mcp_meta",
    "tags",
    "capabilities",
    "metadata",
    "timeout_ms",
    "taints",
    "needs_approval",
    "inline",
    "register",
    "crate",
];
const RESOURCE_OPTIONS: [&str; 3] = ["media_type", "list", "cache_ms"];

/// The hidden option in which `#[tools]` hands its own options to each `#[tool]` of a module.
pub(crate) const GROUP: &str = "__group";

/// Which attribute the options are written in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Scope {
    #[default]
    Tool,
    Group,
    Resource,
    Prompt,
}

impl Scope {
    pub(crate) fn attribute(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Group => "tools",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
        }
    }

    fn options(self) -> Vec<&'static str> {
        match self {
            Self::Tool => [&TOOL_OPTIONS[..], &OF_BOTH, &FLAGS].concat(),
            Self::Group => [&GROUP_OPTIONS[..], &OF_BOTH, &FLAGS].concat(),
            Self::Resource => [&RESOURCE_OPTIONS[..], &PROMPT_OPTIONS].concat(),
            Self::Prompt => PROMPT_OPTIONS.to_vec(),
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Options {
    pub(crate) scope: Scope,
    pub(crate) name: Slot<LitStr>,
    pub(crate) prefix: Slot<LitStr>,
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) title: Slot<Expr>,
    pub(crate) description: Slot<Expr>,
    pub(crate) deprecated: Slot<Expr>,
    pub(crate) examples: Vec<Vec<Entry>>,
    pub(crate) tags: Slot<ExprArray>,
    pub(crate) capabilities: Slot<ExprArray>,
    pub(crate) metadata: Slot<Vec<Entry>>,
    pub(crate) timeout_ms: Slot<Expr>,
    pub(crate) icons: Vec<Expr>,
    pub(crate) mcp_meta: Slot<Vec<Entry>>,
    /// A resource has one, and nothing else does.
    pub(crate) uri: Option<LitStr>,
    pub(crate) media_type: Slot<Expr>,
    pub(crate) list: Slot<Expr>,
    pub(crate) cache_ms: Slot<Expr>,
    /// In the order of [`FLAGS`].
    flags: [Slot<bool>; FLAGS.len()],
    runtime: Slot<RuntimePath>,
    /// The options of the `#[tools]` around it.
    pub(crate) group: Option<Box<Self>>,
}

impl Options {
    /// Keeps what came before a mistake, so that `crate` still holds for the fallback.
    pub(crate) fn parse(&mut self, scope: Scope, tokens: TokenStream) -> Result<()> {
        self.scope = scope;
        let tokens = match scope {
            Scope::Resource => (|input: ParseStream<'_>| self.take_uri(input)).parse2(tokens)?,
            _ => tokens,
        };
        syn::meta::parser(|meta| self.parse_one(&meta)).parse2(tokens)
    }

    /// Returns the input that follows the option.
    fn take_uri(&mut self, input: ParseStream<'_>) -> Result<TokenStream> {
        let advice = r#"a resource starts with its URI in quotes; write `#[resource("shop://orders/{id}")]`"#;
        self.uri = Some(
            input
                .parse()
                .map_err(|error| Error::new(error.span(), advice))?,
        );
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
        input.parse()
    }

    fn parse_one(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        let key = key(meta);
        if key == GROUP {
            let content;
            syn::parenthesized!(content in meta.input);
            let group = self.group.insert(Box::default());
            return group.parse(Scope::Group, content.parse()?);
        }
        if !self.scope.options().contains(&key.as_str()) {
            return Err(self.not_an_option(meta));
        }
        if let Some(position) = FLAGS.iter().position(|name| *name == key) {
            return fill(&mut self.flags[position], meta, flag(meta)?);
        }
        match key.as_str() {
            "name" => fill_value(&mut self.name, meta, r#""search""#),
            "title" => fill_value(&mut self.title, meta, r#""Search""#),
            "description" => fill_value(&mut self.description, meta, r#""What it does.""#),
            "alias" => {
                self.aliases.push(value(meta, r#""old_name""#)?);
                Ok(())
            }
            "example" => {
                self.examples
                    .push(entries(meta, r#"id = 7, name = "ana""#)?);
                Ok(())
            }
            "icon" => {
                self.icons
                    .push(value(meta, r#""https://example.com/icon.png""#)?);
                Ok(())
            }
            "mcp_meta" => {
                let entries = entries(meta, r#"ui = {"resourceUri": "ui://chart"}"#)?;
                fill(&mut self.mcp_meta, meta, entries)
            }
            "prefix" => fill_value(&mut self.prefix, meta, r#""shop_""#),
            "tags" => fill_value(&mut self.tags, meta, r#"["read"]"#),
            "capabilities" => fill_value(&mut self.capabilities, meta, r#"["read_files"]"#),
            "metadata" => {
                let entries = entries(meta, r#"owner = "search", cost = 2"#)?;
                fill(&mut self.metadata, meta, entries)
            }
            "timeout_ms" => fill_value(&mut self.timeout_ms, meta, "5000"),
            "deprecated" => fill_value(&mut self.deprecated, meta, r#""use search instead""#),
            "crate" => fill_value(&mut self.runtime, meta, "::renamed"),
            "media_type" => fill_value(&mut self.media_type, meta, r#""text/markdown""#),
            "list" => fill_value(&mut self.list, meta, "path::to::function"),
            "cache_ms" => fill_value(&mut self.cache_ms, meta, "60_000"),
            _ => Err(self.not_an_option(meta)),
        }
    }

    fn not_an_option(&self, meta: &ParseNestedMeta<'_>) -> Error {
        let key = key(meta);
        let message = match self.scope {
            Scope::Group if TOOL_OPTIONS.contains(&key.as_str()) => {
                format!("`{key}` is for one tool; move it to that tool's `#[tool(..)]`")
            }
            Scope::Resource | Scope::Prompt if Scope::Tool.options().contains(&key.as_str()) => {
                format!("`{key}` is only for tools; remove it")
            }
            Scope::Resource if key == "mime_type" => "write `media_type`".to_owned(),
            scope => return unknown_option(meta, scope.attribute(), &scope.options()),
        };
        Error::new_spanned(&meta.path, message)
    }

    /// The flag as this attribute itself gives it.
    pub(crate) fn own_flag(&self, name: &str) -> &Slot<bool> {
        let position = FLAGS.iter().position(|known| *known == name);
        &self.flags[position.expect("the macro names only flags that it has")]
    }

    /// Where this attribute itself turns the flag on.
    pub(crate) fn enables(&self, name: &str) -> Option<Span> {
        enabled(self.own_flag(name))
    }

    /// The flag, or else the group's.
    pub(crate) fn flag(&self, name: &str) -> Option<bool> {
        if let Some(own) = given(self.own_flag(name)) {
            return Some(*own);
        }
        // These two flags exclude each other, so a tool that sets one does not inherit the other.
        let opposite = match name {
            "read_only" => self.enables("destructive"),
            "destructive" => self.enables("read_only"),
            _ => None,
        };
        if opposite.is_some() {
            return None;
        }
        self.group.as_ref()?.flag(name)
    }

    /// Each flag that is given, here or by the group.
    pub(crate) fn flags(&self) -> impl Iterator<Item = (&'static str, bool)> {
        FLAGS
            .into_iter()
            .filter_map(|name| Some((name, self.flag(name)?)))
    }

    /// The group's value of an option, and then this attribute's own.
    pub(crate) fn all<'a, T: 'a>(
        &'a self,
        option: fn(&Self) -> &Slot<T>,
    ) -> impl Iterator<Item = &'a T> {
        let levels = self.group.as_deref().into_iter().chain([self]);
        levels.filter_map(move |options| given(option(options)))
    }

    pub(crate) fn runtime(&self) -> Path {
        match self.all(|options| &options.runtime).last() {
            Some(RuntimePath(path)) => path.clone(),
            None => parse_quote!(::toolwright),
        }
    }
}

/// A path, bare or in quotes as serde has it.
#[derive(Clone)]
struct RuntimePath(Path);

impl Parse for RuntimePath {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        match input.parse::<Option<LitStr>>()? {
            Some(quoted) => quoted.parse().map(Self),
            None => input.call(Path::parse_mod_style).map(Self),
        }
    }
}

/// `key = value`, where the value is whatever `json!` takes.
#[derive(Clone)]
pub(crate) struct Entry {
    pub(crate) key: LitStr,
    pub(crate) value: TokenStream,
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let key = match input.parse()? {
            Some(quoted) => quoted,
            None => {
                let key = input.call(Ident::parse_any)?;
                LitStr::new(&key.unraw().to_string(), key.span())
            }
        };
        input.parse::<Token![=]>()?;
        // `{"a": 1}` is JSON, but no Rust expression.
        let is_container = input.peek(token::Brace) || input.peek(token::Bracket);
        let value = if is_container && input.fork().parse::<Expr>().is_err() {
            input.parse::<TokenTree>()?.into()
        } else {
            input.parse::<Expr>()?.into_token_stream()
        };
        Ok(Self { key, value })
    }
}

/// Parses `(key = value, ..)`. On any mistake, says to write it as in `example`.
fn entries(meta: &ParseNestedMeta<'_>, example: &str) -> Result<Vec<Entry>> {
    let advice = format!("write `{}({example})`", key(meta));
    if !meta.input.peek(token::Paren) {
        return Err(Error::new_spanned(&meta.path, advice));
    }
    let content;
    syn::parenthesized!(content in meta.input);
    let parsed = content.parse_terminated(Entry::parse, Token![,]);
    let mut entries: Vec<Entry> = Vec::new();
    for entry in parsed.map_err(|error| Error::new(error.span(), advice))? {
        let key = entry.key.value();
        if entries.iter().any(|earlier| earlier.key.value() == key) {
            let message = format!("`{key}` is given twice; remove one");
            return Err(Error::new(entry.key.span(), message));
        }
        entries.push(entry);
    }
    Ok(entries)
}
