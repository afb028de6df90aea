//! The second stage: a model of the item, with its attributes read. It may still be invalid.

mod function;
mod group;
mod parameter;
pub(crate) mod types;

pub(crate) use function::Function;
pub(crate) use group::{HANDLED, Method, hand_defaults_to};
pub(crate) use parameter::{Argument, Parameter, Passing, Source, state_pattern};

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{Expr, Path, Result, Signature, parse_quote};

use crate::attr::{Options, docs, given};
use crate::errors::Errors;

#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Free,
    /// Inside `#[tools]`, on an `impl` of this trait or on the type's own.
    Impl(Option<&'a Path>),
}

pub(crate) struct Tool<'a> {
    /// With its group's prefix.
    pub(crate) name: String,
    pub(crate) name_span: Span,
    pub(crate) description: Option<Expr>,
    pub(crate) options: &'a Options,
    pub(crate) sig: &'a Signature,
    pub(crate) place: Place<'a>,
    pub(crate) parameters: Vec<Parameter<'a>>,
}

impl<'a> Tool<'a> {
    pub(crate) fn from_syn(
        function: &'a Function,
        options: &'a Options,
        place: Place<'a>,
    ) -> Result<Self> {
        let sig = &function.sig;
        let (own_name, name_span) = match given(&options.name) {
            Some(name) => (name.value(), name.span()),
            None => (sig.ident.unraw().to_string(), sig.ident.span()),
        };
        let prefix = options.all(|options| &options.prefix).last();
        let mut errors = Errors::default();
        let description = errors.keep(description(given(&options.description), &function.attrs));
        let parameters = function
            .typed_inputs()
            .filter_map(|typed| errors.keep(Parameter::from_syn(typed)))
            .collect();
        errors.finish()?;
        Ok(Self {
            name: prefix.map(syn::LitStr::value).unwrap_or_default() + &own_name,
            name_span,
            description: description.flatten(),
            options,
            sig,
            place,
            parameters,
        })
    }

    /// The parameters that the model sends.
    pub(crate) fn arguments(&self) -> impl Iterator<Item = &Argument> {
        self.parameters.iter().filter_map(Parameter::argument)
    }

    /// Each name that it can be called by.
    pub(crate) fn names(&self) -> impl Iterator<Item = (String, Span)> {
        let aliases = self.options.aliases.iter();
        let aliases = aliases.map(|alias| (alias.value(), alias.span()));
        std::iter::once((self.name.clone(), self.name_span)).chain(aliases)
    }
}

/// The `description` option, or else the doc comment.
fn description(option: Option<&Expr>, attrs: &[syn::Attribute]) -> Result<Option<Expr>> {
    match option {
        Some(given) => Ok(Some(given.clone())),
        None => Ok(docs::description(attrs)?.map(|text| parse_quote!(#text))),
    }
}
