//! The first stage: the attributes, read into options. Only their syntax can be wrong here.

mod arg;
pub(crate) mod docs;
mod tool;

pub(crate) use arg::ArgOptions;
pub(crate) use tool::{Entry, GROUP, Options, Scope};

use proc_macro2::Span;
use quote::ToTokens;
use syn::meta::ParseNestedMeta;
use syn::parse::Parse;
use syn::spanned::Spanned;
use syn::{Error, Expr, Lit, LitBool, Result, Token, UnOp};

/// An option's value, with the span of its key for errors that are found later.
#[derive(Clone)]
pub(crate) struct Keyed<T> {
    pub(crate) key: Span,
    pub(crate) value: T,
}

pub(crate) type Slot<T> = Option<Keyed<T>>;

pub(crate) fn given<T>(slot: &Slot<T>) -> Option<&T> {
    slot.as_ref().map(|option| &option.value)
}

/// Where the option is given, if it is.
pub(crate) fn key_span<T>(slot: &Slot<T>) -> Option<Span> {
    slot.as_ref().map(|option| option.key)
}

/// Where the flag is turned on, if it is.
pub(crate) fn enabled(flag: &Slot<bool>) -> Option<Span> {
    flag.as_ref().filter(|flag| flag.value).map(|flag| flag.key)
}

fn keyed<T>(meta: &ParseNestedMeta<'_>, value: T) -> Keyed<T> {
    let key = meta.path.span();
    Keyed { key, value }
}

fn fill<T>(slot: &mut Slot<T>, meta: &ParseNestedMeta<'_>, value: T) -> Result<()> {
    if slot.replace(keyed(meta, value)).is_some() {
        let message = format!("`{}` is given twice; remove one", key(meta));
        return Err(Error::new_spanned(&meta.path, message));
    }
    Ok(())
}

/// Fills `slot` from `= value`.
fn fill_value<T: Parse>(
    slot: &mut Slot<T>,
    meta: &ParseNestedMeta<'_>,
    example: &str,
) -> Result<()> {
    fill(slot, meta, value(meta, example)?)
}

fn key(meta: &ParseNestedMeta<'_>) -> String {
    meta.path.to_token_stream().to_string()
}

/// Parses `= value`. On any mistake, says to write `key = example`.
fn value<T: Parse>(meta: &ParseNestedMeta<'_>, example: &str) -> Result<T> {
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
fn flag(meta: &ParseNestedMeta<'_>) -> Result<bool> {
    if !meta.input.peek(Token![=]) {
        return Ok(true);
    }
    Ok(value::<LitBool>(meta, "true")?.value)
}

fn unknown_option(meta: &ParseNestedMeta<'_>, attribute: &str, known: &[&str]) -> Error {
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
