//! The options of `#[arg(..)]`.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, LitStr, Meta, Result, Token};

use super::{Keyed, Slot, fill, fill_value, flag, key, keyed, unknown_option, value};

const KNOWN: [&str; 17] = [
    "default",
    "rename",
    "alias",
    "description",
    "min",
    "max",
    "clamp",
    "min_len",
    "max_len",
    "pattern",
    "format",
    "check",
    "parse",
    "schema_with",
    "flatten",
    "secret",
    "complete",
];

#[derive(Default)]
pub(crate) struct ArgOptions {
    /// The inner `None` is a bare `default`.
    pub(crate) default: Slot<Option<Expr>>,
    pub(crate) rename: Slot<LitStr>,
    pub(crate) aliases: Vec<Keyed<LitStr>>,
    pub(crate) description: Slot<Expr>,
    pub(crate) min: Slot<Expr>,
    pub(crate) max: Slot<Expr>,
    pub(crate) clamp: Slot<bool>,
    pub(crate) min_len: Slot<Expr>,
    pub(crate) max_len: Slot<Expr>,
    pub(crate) pattern: Slot<Expr>,
    pub(crate) format: Slot<LitStr>,
    pub(crate) check: Slot<Expr>,
    pub(crate) parse: Slot<bool>,
    pub(crate) schema_with: Slot<Expr>,
    pub(crate) flatten: Slot<bool>,
    pub(crate) secret: Slot<bool>,
    pub(crate) complete: Slot<Expr>,
}

impl ArgOptions {
    pub(crate) fn parse<'a>(attrs: impl Iterator<Item = &'a Attribute>) -> Result<Self> {
        let mut options = Self::default();
        for attr in attrs.filter(|attr| !matches!(attr.meta, Meta::Path(_))) {
            attr.parse_nested_meta(|meta| options.parse_one(&meta))?;
        }
        Ok(options)
    }

    fn parse_one(&mut self, meta: &ParseNestedMeta<'_>) -> Result<()> {
        match key(meta).as_str() {
            "default" if meta.input.peek(Token![=]) => {
                fill(&mut self.default, meta, Some(value(meta, "10")?))
            }
            "default" => fill(&mut self.default, meta, None),
            "rename" => fill_value(&mut self.rename, meta, r#""baseUrl""#),
            "alias" => {
                self.aliases
                    .push(keyed(meta, value(meta, r#""old_name""#)?));
                Ok(())
            }
            "description" => fill_value(&mut self.description, meta, r#""What it is.""#),
            "min" => fill_value(&mut self.min, meta, "1"),
            "max" => fill_value(&mut self.max, meta, "100"),
            "clamp" => fill(&mut self.clamp, meta, flag(meta)?),
            "min_len" => fill_value(&mut self.min_len, meta, "1"),
            "max_len" => fill_value(&mut self.max_len, meta, "100"),
            "pattern" => fill_value(&mut self.pattern, meta, r#""^[a-z]+$""#),
            "format" => fill_value(&mut self.format, meta, r#""email""#),
            "check" => fill_value(&mut self.check, meta, "path::to::function"),
            "parse" => fill(&mut self.parse, meta, flag(meta)?),
            "schema_with" => fill_value(&mut self.schema_with, meta, "path::to::function"),
            "flatten" => fill(&mut self.flatten, meta, flag(meta)?),
            "secret" => fill(&mut self.secret, meta, flag(meta)?),
            "complete" => fill_value(&mut self.complete, meta, "path::to::function"),
            _ => Err(unknown_option(meta, "arg", &KNOWN)),
        }
    }
}
