//! The options of `#[arg(..)]`.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, Expr, LitStr, Meta, Result, Token};

use crate::syntax::{Slot, fill, flag, key, unknown_option, value};

const KNOWN: [&str; 10] = [
    "default",
    "rename",
    "description",
    "min",
    "max",
    "min_len",
    "max_len",
    "pattern",
    "check",
    "flatten",
];

#[derive(Default)]
pub(crate) struct ArgOptions {
    /// The inner `None` is a bare `default`.
    pub(crate) default: Slot<Option<Expr>>,
    pub(crate) rename: Slot<LitStr>,
    pub(crate) description: Slot<Expr>,
    pub(crate) min: Slot<Expr>,
    pub(crate) max: Slot<Expr>,
    pub(crate) min_len: Slot<Expr>,
    pub(crate) max_len: Slot<Expr>,
    pub(crate) pattern: Slot<Expr>,
    pub(crate) check: Slot<Expr>,
    pub(crate) flatten: Slot<bool>,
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
            "rename" => fill(&mut self.rename, meta, value(meta, r#""baseUrl""#)?),
            "description" => fill(
                &mut self.description,
                meta,
                value(meta, r#""What it is.""#)?,
            ),
            "min" => fill(&mut self.min, meta, value(meta, "1")?),
            "max" => fill(&mut self.max, meta, value(meta, "100")?),
            "min_len" => fill(&mut self.min_len, meta, value(meta, "1")?),
            "max_len" => fill(&mut self.max_len, meta, value(meta, "100")?),
            "pattern" => fill(&mut self.pattern, meta, value(meta, r#""^[a-z]+$""#)?),
            "check" => fill(&mut self.check, meta, value(meta, "path::to::function")?),
            "flatten" => fill(&mut self.flatten, meta, flag(meta)?),
            _ => Err(unknown_option(meta, "arg", &KNOWN)),
        }
    }
}
