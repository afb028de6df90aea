//! The options of `#[tool(..)]`.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, ExprArray, Ident, LitStr, Path, Result, Token, parse_quote};

use crate::syntax::{Keyed, Slot, fill, flag, key, unknown_option, value};

const KNOWN: [&str; 18] = [
    "name",
    "title",
    "description",
    "tags",
    "capabilities",
    "metadata",
    "read_only",
    "destructive",
    "idempotent",
    "taints",
    "needs_approval",
    "sandbox_execution",
    "timeout_ms",
    "inline",
    "register",
    "overridable",
    "repair",
    "crate",
];

#[derive(Default)]
pub(crate) struct Options {
    pub(crate) name: Slot<LitStr>,
    pub(crate) title: Slot<Expr>,
    pub(crate) description: Slot<Expr>,
    pub(crate) tags: Slot<ExprArray>,
    pub(crate) capabilities: Slot<ExprArray>,
    pub(crate) metadata: Slot<Vec<Entry>>,
    pub(crate) read_only: Slot<bool>,
    pub(crate) destructive: Slot<bool>,
    pub(crate) idempotent: Slot<bool>,
    pub(crate) taints: Slot<bool>,
    pub(crate) needs_approval: Slot<bool>,
    pub(crate) sandbox_execution: Slot<bool>,
    pub(crate) timeout_ms: Slot<Expr>,
    pub(crate) inline: Slot<bool>,
    pub(crate) register: Slot<bool>,
    pub(crate) overridable: Slot<bool>,
    pub(crate) repair: Slot<bool>,
    pub(crate) runtime: Slot<RuntimePath>,
}

impl Options {
    /// Keeps what came before a mistake, so that `crate` still holds for the fallback.
    pub(crate) fn parse(&mut self, tokens: TokenStream) -> Result<()> {
        syn::meta::parser(|meta| self.parse_one(&meta)).parse2(tokens)
    }

    fn parse_one(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match key(meta).as_str() {
            "name" => fill(&mut self.name, meta, value(meta, r#""search""#)?),
            "title" => fill(&mut self.title, meta, value(meta, r#""Search""#)?),
            "description" => fill(
                &mut self.description,
                meta,
                value(meta, r#""What it does.""#)?,
            ),
            "tags" => fill(&mut self.tags, meta, value(meta, r#"["read"]"#)?),
            "capabilities" => fill(
                &mut self.capabilities,
                meta,
                value(meta, r#"["read_files"]"#)?,
            ),
            "metadata" => fill(&mut self.metadata, meta, metadata(meta)?),
            "read_only" => fill(&mut self.read_only, meta, flag(meta)?),
            "destructive" => fill(&mut self.destructive, meta, flag(meta)?),
            "idempotent" => fill(&mut self.idempotent, meta, flag(meta)?),
            "taints" => fill(&mut self.taints, meta, flag(meta)?),
            "needs_approval" => fill(&mut self.needs_approval, meta, flag(meta)?),
            "sandbox_execution" => fill(&mut self.sandbox_execution, meta, flag(meta)?),
            "timeout_ms" => fill(&mut self.timeout_ms, meta, value(meta, "5000")?),
            "inline" => fill(&mut self.inline, meta, flag(meta)?),
            "register" => fill(&mut self.register, meta, flag(meta)?),
            "overridable" => fill(&mut self.overridable, meta, flag(meta)?),
            "repair" => fill(&mut self.repair, meta, flag(meta)?),
            "crate" => fill(&mut self.runtime, meta, value(meta, "::renamed")?),
            _ => Err(unknown_option(meta, "tool", &KNOWN)),
        }
    }

    pub(crate) fn runtime(&self) -> Path {
        self.runtime.as_ref().map_or_else(
            || parse_quote!(::toolwright),
            |runtime| runtime.value.0.clone(),
        )
    }
}

/// Where the flag is turned on, if it is.
pub(crate) fn enabled(flag: &Slot<bool>) -> Option<&Keyed<bool>> {
    flag.as_ref().filter(|flag| flag.value)
}

/// A path, bare or in quotes as serde has it.
#[derive(Clone)]
pub(crate) struct RuntimePath(pub(crate) Path);

impl Parse for RuntimePath {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        match input.parse::<Option<LitStr>>()? {
            Some(quoted) => quoted.parse().map(Self),
            None => input.call(Path::parse_mod_style).map(Self),
        }
    }
}

pub(crate) struct Entry {
    pub(crate) key: LitStr,
    pub(crate) value: Expr,
}

impl Parse for Entry {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let key = match input.parse()? {
            Some(quoted) => quoted,
            None => input
                .call(Ident::parse_any)
                .map(|key| LitStr::new(&key.unraw().to_string(), key.span()))?,
        };
        input.parse::<Token![=]>()?;
        Ok(Self {
            key,
            value: input.parse()?,
        })
    }
}

fn metadata(meta: &ParseNestedMeta<'_>) -> Result<Vec<Entry>> {
    let parse = || {
        let content;
        syn::parenthesized!(content in meta.input);
        content.parse_terminated(Entry::parse, Token![,])
    };
    let entries = parse().map_err(|error| {
        Error::new(
            error.span(),
            r#"write `metadata(owner = "search", cost = 2)`"#,
        )
    })?;
    let entries: Vec<_> = entries.into_iter().collect();
    for (position, Entry { key, .. }) in entries.iter().enumerate() {
        if entries[..position]
            .iter()
            .any(|earlier| earlier.key.value() == key.value())
        {
            return Err(Error::new(
                key.span(),
                format!("`{}` is given twice; remove one", key.value()),
            ));
        }
    }
    Ok(entries)
}
