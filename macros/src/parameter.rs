//! Where each parameter's value comes from, and how it is handed to the function.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{
    Error, Expr, GenericArgument, Meta, Pat, PatType, PathArguments, Result, Type, parse_quote,
    parse_quote_spanned,
};

use crate::arg_options::ArgOptions;
use crate::options::enabled;
use crate::{checks, docs};

pub(crate) struct Parameter {
    /// The type that is decoded or injected, from which the declared one is lent.
    pub(crate) held: Type,
    pub(crate) passing: Passing,
    pub(crate) source: Source,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Passing {
    Value,
    Reference,
    /// `Option<&T>` from an `Option<T>`.
    OptionAsRef,
    /// `Option<&[T]>` from an `Option<Vec<T>>`, and the like.
    OptionAsDeref,
}

pub(crate) enum Source {
    Model(Box<Argument>),
    Context,
    Injected,
}

pub(crate) struct Argument {
    pub(crate) name: String,
    pub(crate) name_span: Span,
    pub(crate) description: Option<Expr>,
    pub(crate) options: ArgOptions,
}

impl Parameter {
    pub(crate) fn parse(typed: &PatType) -> Result<Self> {
        let marked = |name: &'static str| {
            typed
                .attrs
                .iter()
                .filter(move |attr| attr.path().is_ident(name))
        };
        if let Some(cfg) = marked("cfg").chain(marked("cfg_attr")).next() {
            return Err(Error::new_spanned(
                cfg,
                "a tool's parameter cannot be conditional; put the `cfg` on two versions of the function",
            ));
        }
        let (held, passing) = held_type(&typed.ty)?;
        let source = match (marked("inject").next(), marked("arg").next()) {
            (Some(_), Some(arg)) => {
                let message = "`#[arg]` is for what the model sends and `#[inject]` for what the host supplies; keep one";
                return Err(Error::new_spanned(arg, message));
            }
            (Some(inject), None) if !matches!(inject.meta, Meta::Path(_)) => {
                return Err(Error::new_spanned(
                    inject,
                    "write a bare `#[inject]`; it has no options",
                ));
            }
            (Some(_), None) => Source::Injected,
            (None, None)
                if type_name(&held).is_some_and(|name| name == "ToolContext")
                    && passing == Passing::Reference =>
            {
                Source::Context
            }
            (None, None) if is_injected_by_name(without_option(&held)) => Source::Injected,
            (None, _) => Source::Model(
                Argument::parse(typed, ArgOptions::parse(marked("arg"))?, &held)?.into(),
            ),
        };
        Ok(Self {
            held,
            passing,
            source,
        })
    }

    pub(crate) fn argument(&self) -> Option<&Argument> {
        match &self.source {
            Source::Model(argument) => Some(argument),
            _ => None,
        }
    }

    pub(crate) fn is_state(&self) -> bool {
        self.argument().is_none()
            && type_name(without_option(&self.held)).is_some_and(|name| name == "State")
    }
}

impl Argument {
    fn parse(typed: &PatType, options: ArgOptions, held: &Type) -> Result<Self> {
        let (name, name_span) = match (&options.rename, &*typed.pat) {
            (Some(rename), _) => (rename.value.value(), rename.value.span()),
            // An underscore that only quiets the unused warning is not part of the name.
            (None, Pat::Ident(binding)) => {
                let name = binding.ident.unraw().to_string();
                (
                    name.strip_prefix('_').unwrap_or(&name).to_owned(),
                    binding.ident.span(),
                )
            }
            (None, pattern) if enabled(&options.flatten).is_some() => {
                (pattern.to_token_stream().to_string(), pattern.span())
            }
            (None, pattern) => {
                let message = r#"the model needs a name for this parameter; use a plain name, or add `#[arg(rename = "name")]`"#;
                return Err(Error::new_spanned(pattern, message));
            }
        };
        let description = match &options.description {
            Some(given) => Some(given.value.clone()),
            None => docs::description(&typed.attrs)?.map(|text| parse_quote!(#text)),
        };
        let argument = Self {
            name,
            name_span,
            description,
            options,
        };
        checks::argument(&argument, held)?;
        Ok(argument)
    }

    pub(crate) fn is_flattened(&self) -> bool {
        enabled(&self.options.flatten).is_some()
    }
}

fn is_injected_by_name(ty: &Type) -> bool {
    match type_name(ty).as_deref() {
        // A `State` with no type argument is the user's own, such as an enum of order states.
        Some("State") => only_argument(ty).is_some(),
        Some("AgentState" | "ToolContext") => true,
        _ => false,
    }
}

fn held_type(declared: &Type) -> Result<(Type, Passing)> {
    if mentions_impl(declared.to_token_stream()) {
        return Err(Error::new_spanned(
            declared,
            "a tool has one schema, so it cannot take `impl Trait`; write a concrete type",
        ));
    }
    let inner = without_option(declared);
    let is_optional = !std::ptr::eq(inner, ungrouped(declared));
    let Type::Reference(reference) = inner else {
        return Ok((elided(declared), Passing::Value));
    };
    if reference.mutability.is_some() {
        return Err(Error::new_spanned(
            reference,
            "a tool cannot borrow a parameter mutably; take it by value or by `&`",
        ));
    }
    if let Some(lifetime) = reference
        .lifetime
        .as_ref()
        .filter(|lifetime| lifetime.ident == "static")
    {
        return Err(Error::new_spanned(
            lifetime,
            "an argument lives only as long as the call; remove `'static`",
        ));
    }
    let span = reference.span();
    let (owned, is_deref): (Type, _) = match (
        ungrouped(&reference.elem),
        type_name(&reference.elem).as_deref(),
    ) {
        // Strings are lent straight from the arguments, escaped or not.
        (_, Some("str")) => return Ok((elided(declared), Passing::Value)),
        (_, Some("Path")) => (parse_quote_spanned!(span=> ::std::path::PathBuf), true),
        (Type::Slice(slice), _) => {
            let item = elided(&slice.elem);
            (parse_quote_spanned!(span=> ::std::vec::Vec<#item>), true)
        }
        (other, _) => (elided(other), false),
    };
    Ok(match (is_optional, is_deref) {
        (false, _) => (owned, Passing::Reference),
        (true, false) => (
            parse_quote_spanned!(span=> ::core::option::Option<#owned>),
            Passing::OptionAsRef,
        ),
        (true, true) => (
            parse_quote_spanned!(span=> ::core::option::Option<#owned>),
            Passing::OptionAsDeref,
        ),
    })
}

pub(crate) fn mentions_impl(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Group(group) => mentions_impl(group.stream()),
        _ => false,
    })
}

/// The type with `'_` for the function's own lifetimes, which generated code cannot name.
pub(crate) fn elided(ty: &Type) -> Type {
    fn elide(tokens: TokenStream) -> TokenStream {
        let mut after_tick = false;
        let elide_one = |token: TokenTree| {
            let is_lifetime = std::mem::replace(
                &mut after_tick,
                matches!(&token, TokenTree::Punct(tick) if tick.as_char() == '\''),
            );
            match token {
                TokenTree::Ident(name) if is_lifetime && name != "static" => {
                    syn::Ident::new("_", name.span()).into()
                }
                TokenTree::Group(group) => {
                    let mut elided =
                        proc_macro2::Group::new(group.delimiter(), elide(group.stream()));
                    elided.set_span(group.span());
                    elided.into()
                }
                other => other,
            }
        };
        tokens.into_iter().map(elide_one).collect()
    }
    syn::parse2(elide(ty.to_token_stream())).unwrap_or_else(|_| ty.clone())
}

pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// The last word of a type's path. A macro cannot resolve types, so this is only ever a guess.
pub(crate) fn type_name(ty: &Type) -> Option<String> {
    match ungrouped(ty) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .map(|segment| segment.ident.to_string()),
        _ => None,
    }
}

fn only_argument(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ungrouped(ty) else {
        return None;
    };
    let PathArguments::AngleBracketed(arguments) = &path.path.segments.last()?.arguments else {
        return None;
    };
    match arguments.args.first() {
        Some(GenericArgument::Type(argument)) if arguments.args.len() == 1 => Some(argument),
        _ => None,
    }
}

pub(crate) fn without_option(ty: &Type) -> &Type {
    ungrouped(
        only_argument(ty)
            .filter(|_| type_name(ty).is_some_and(|name| name == "Option"))
            .unwrap_or(ty),
    )
}
