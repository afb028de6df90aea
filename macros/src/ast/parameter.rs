//! Where each parameter's value comes from, and how it is handed to the function.

use proc_macro2::Span;
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, Pat, PatTupleStruct, PatType, Result, Type, parse_quote_spanned};

use super::types::{elided, inside_option, only_argument, type_name, ungrouped, without_option};
use crate::attr::{ArgOptions, enabled, given};

pub(crate) struct Parameter<'a> {
    pub(crate) written: &'a PatType,
    /// The type that is decoded or injected, which the declared type borrows from.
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
    /// `None` for a pattern that is not renamed.
    pub(crate) name: Option<String>,
    pub(crate) name_span: Span,
    pub(crate) description: Option<Expr>,
    pub(crate) options: ArgOptions,
}

impl<'a> Parameter<'a> {
    pub(super) fn from_syn(written: &'a PatType) -> Result<Self> {
        let (held, passing) = held_type(&written.ty);
        let is_context = type_name(&held).is_some_and(|name| name == "ToolContext");
        let source = if marked(written, "inject").next().is_some() {
            Source::Injected
        } else if marked(written, "arg").next().is_some() {
            Source::Model(Argument::from_syn(written)?.into())
        } else if is_context && passing == Passing::Reference {
            Source::Context
        } else if is_injected_by_name(without_option(&held)) {
            Source::Injected
        } else {
            Source::Model(Argument::from_syn(written)?.into())
        };
        Ok(Self {
            written,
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

    /// Its first attribute of this name.
    pub(crate) fn attribute(&self, name: &'static str) -> Option<&'a Attribute> {
        marked(self.written, name).next()
    }

    pub(crate) fn is_state(&self) -> bool {
        self.argument().is_none() && is_named_state(without_option(&self.held))
    }

    /// The `T` of an `Option<Option<T>>`, which is read as a `Patch<T>` so that `null` can reach it.
    pub(crate) fn inside_double_option(&self) -> Option<&Type> {
        let argument = self.argument()?;
        if argument.options.default.is_some() || argument.is_flattened() {
            return None;
        }
        inside_option(inside_option(&self.held)?)
    }
}

impl Argument {
    fn from_syn(written: &PatType) -> Result<Self> {
        let options = ArgOptions::parse(marked(written, "arg"))?;
        let (name, name_span) = match (given(&options.rename), &*written.pat) {
            (Some(rename), _) => (Some(rename.value()), rename.span()),
            // An underscore that only quiets the unused warning is not part of the name.
            (None, Pat::Ident(binding)) => {
                let name = binding.ident.unraw().to_string();
                let name = name.strip_prefix('_').unwrap_or(&name).to_owned();
                (Some(name), binding.ident.span())
            }
            (None, pattern) if enabled(&options.flatten).is_some() => {
                (Some(pattern.to_token_stream().to_string()), pattern.span())
            }
            (None, pattern) => (None, pattern.span()),
        };
        Ok(Self {
            name,
            name_span,
            description: super::description(given(&options.description), &written.attrs)?,
            options,
        })
    }

    pub(crate) fn is_flattened(&self) -> bool {
        enabled(&self.options.flatten).is_some()
    }

    pub(crate) fn is_parsed(&self) -> bool {
        enabled(&self.options.parse).is_some()
    }

    /// Each key that it can be sent under.
    pub(crate) fn keys(&self) -> impl Iterator<Item = (String, Span)> {
        let own = self.name.clone().map(|name| (name, self.name_span));
        let aliases = self.options.aliases.iter();
        let aliases = aliases.map(|alias| (alias.value.value(), alias.value.span()));
        own.into_iter().chain(aliases)
    }
}

/// The pattern of `State(db): State<Db>`, which is how axum's handlers are written.
pub(crate) fn state_pattern(written: &PatType) -> Option<&PatTupleStruct> {
    let mut marks = marked(written, "inject").chain(marked(written, "arg"));
    match &*written.pat {
        Pat::TupleStruct(pattern) if is_named_state(&written.ty) && marks.next().is_none() => {
            Some(pattern)
        }
        _ => None,
    }
}

fn marked<'a>(written: &'a PatType, name: &'static str) -> impl Iterator<Item = &'a Attribute> {
    written
        .attrs
        .iter()
        .filter(move |attr| attr.path().is_ident(name))
}

/// A `State` with no type argument is the user's own, such as an enum of order states.
fn is_named_state(ty: &Type) -> bool {
    type_name(ty).is_some_and(|name| name == "State") && only_argument(ty).is_some()
}

fn is_injected_by_name(ty: &Type) -> bool {
    is_named_state(ty) || matches!(type_name(ty).as_deref(), Some("AgentState" | "ToolContext"))
}

fn held_type(declared: &Type) -> (Type, Passing) {
    let Type::Reference(reference) = without_option(declared) else {
        return (elided(declared), Passing::Value);
    };
    let span = reference.span();
    let name = type_name(&reference.elem);
    let (owned, passing): (Type, _) = match (ungrouped(&reference.elem), name.as_deref()) {
        // Strings are borrowed straight from the arguments, escaped or not.
        (_, Some("str")) => return (elided(declared), Passing::Value),
        (_, Some("Path")) => (
            parse_quote_spanned!(span=> ::std::path::PathBuf),
            Passing::OptionAsDeref,
        ),
        (Type::Slice(slice), _) => {
            let item = elided(&slice.elem);
            (
                parse_quote_spanned!(span=> ::std::vec::Vec<#item>),
                Passing::OptionAsDeref,
            )
        }
        (other, _) => (elided(other), Passing::OptionAsRef),
    };
    if inside_option(declared).is_none() {
        return (owned, Passing::Reference);
    }
    (
        parse_quote_spanned!(span=> ::core::option::Option<#owned>),
        passing,
    )
}
