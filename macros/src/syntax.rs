//! The pieces of syntax that several parts of the macros read.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{
    Attribute, Error, Expr, FnArg, Lit, LitBool, Result, Signature, Token, UnOp, Visibility,
};

const CLIPPY_MOST_ARGUMENTS: usize = 7;

/// A function whose body is left as tokens, so that half-typed code does not break the macro.
pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    body: TokenTree,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        Ok(Self {
            attrs: input.call(Attribute::parse_outer)?,
            vis: input.parse()?,
            sig: input.parse()?,
            body: input.parse()?,
        })
    }
}

impl Function {
    /// The function without the attributes on parameters that only `#[tool]` understands.
    pub(crate) fn cleaned(&self) -> TokenStream {
        let Self {
            attrs, vis, body, ..
        } = self;
        let mut sig = self.sig.clone();
        for input in &mut sig.inputs {
            if let FnArg::Typed(typed) = input {
                typed.attrs.retain(|attr| {
                    !["doc", "arg", "inject"]
                        .iter()
                        .any(|ours| attr.path().is_ident(ours))
                });
            }
        }
        // A model passes arguments by name, so a long list is no harder to call.
        let allow = (sig.inputs.len() > CLIPPY_MOST_ARGUMENTS)
            .then(|| quote!(#[allow(clippy::too_many_arguments)]));
        quote!(#allow #(#attrs)* #vis #sig #body)
    }
}

/// An option's value, with the span of its key for errors that are found later.
pub(crate) struct Keyed<T> {
    pub(crate) key: Span,
    pub(crate) value: T,
}

pub(crate) type Slot<T> = Option<Keyed<T>>;

pub(crate) fn fill<T>(slot: &mut Slot<T>, meta: &ParseNestedMeta<'_>, value: T) -> Result<()> {
    match slot.replace(Keyed {
        key: meta.path.span(),
        value,
    }) {
        Some(_) => Err(Error::new_spanned(
            &meta.path,
            format!("`{}` is given twice; remove one", key(meta)),
        )),
        None => Ok(()),
    }
}

pub(crate) fn key(meta: &ParseNestedMeta<'_>) -> String {
    meta.path.to_token_stream().to_string()
}

/// Parses `= value`. On any mistake, says to write `key = example`.
pub(crate) fn value<T: Parse>(meta: &ParseNestedMeta<'_>, example: &str) -> Result<T> {
    let advice = format!("write `{} = {example}`", key(meta));
    let input = meta.value().map_err(|_| {
        Error::new_spanned(&meta.path, format!("this option needs a value: {advice}"))
    })?;
    let span = input.span();
    input
        .parse()
        .map_err(|_| Error::new(span, format!("this is not what the option takes: {advice}")))
}

/// A bare key, or one with `= true` or `= false`.
pub(crate) fn flag(meta: &ParseNestedMeta<'_>) -> Result<bool> {
    match meta.input.peek(Token![=]) {
        true => value::<LitBool>(meta, "true").map(|flag| flag.value),
        false => Ok(true),
    }
}

pub(crate) fn unknown_option(meta: &ParseNestedMeta<'_>, attribute: &str, known: &[&str]) -> Error {
    let key = key(meta);
    let nearest = known
        .iter()
        .min_by_key(|known| strsim::osa_distance(&key, known));
    let is_near =
        |known: &&&str| strsim::osa_distance(&key, known) * 3 <= known.len().max(key.len());
    let meant = nearest.filter(is_near).or_else(|| {
        known
            .iter()
            .filter(|known| key.starts_with(**known))
            .max_by_key(|known| known.len())
    });
    let advice = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the options are `{}`", known.join("`, `")),
    };
    Error::new_spanned(
        &meta.path,
        format!("`#[{attribute}]` has no option `{key}`; {advice}"),
    )
}

/// The literal that `expr` is, looking through the invisible groups of `macro_rules!`.
pub(crate) fn literal(expr: &Expr) -> Option<&Lit> {
    match expr {
        Expr::Lit(expr) => Some(&expr.lit),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

pub(crate) fn string_literal(expr: &Expr) -> Option<String> {
    match literal(expr)? {
        Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}

/// A number literal with its sign, in plain decimal.
pub(crate) fn number_literal(expr: &Expr) -> Option<String> {
    match (expr, literal(expr)) {
        (_, Some(Lit::Int(number))) => Some(number.base10_digits().to_owned()),
        (_, Some(Lit::Float(number))) => Some(number.base10_digits().to_owned()),
        (Expr::Unary(negated), _) if matches!(negated.op, UnOp::Neg(_)) => {
            number_literal(&negated.expr).map(|digits| format!("-{digits}"))
        }
        (Expr::Group(group), _) => number_literal(&group.expr),
        _ => None,
    }
}

/// Gathers mistakes that do not depend on one another.
#[derive(Default)]
pub(crate) struct Errors(Option<Error>);

impl Errors {
    pub(crate) fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        let add = |error| match &mut self.0 {
            Some(earlier) => earlier.combine(error),
            None => self.0 = Some(error),
        };
        result.map_err(add).ok()
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
