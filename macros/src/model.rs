//! One tool, parsed and checked, from which code can be generated without failing.

use proc_macro2::Span;
use syn::ext::IdentExt;
use syn::{
    Error, Expr, FnArg, GenericParam, Receiver, ReceiverKind, Result, Safety, Signature,
    parse_quote,
};
use toolwright_syntax::name::{NAME_RULE, is_portable_name};

use crate::docs;
use crate::options::{Options, enabled};
use crate::parameter::Parameter;
use crate::syntax::{Errors, Function, string_literal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Free,
    /// Inside `#[tools]`.
    Impl,
}

pub(crate) struct Tool<'a> {
    pub(crate) name: String,
    pub(crate) description: Expr,
    pub(crate) options: &'a Options,
    pub(crate) sig: &'a Signature,
    pub(crate) place: Place,
    pub(crate) parameters: Vec<Parameter>,
}

impl<'a> Tool<'a> {
    pub(crate) fn new(function: &'a Function, options: &'a Options, place: Place) -> Result<Self> {
        let sig = &function.sig;
        // A type parameter would make errors of everything that mentions it.
        check_signature(sig, place)?;
        let mut errors = Errors::default();
        errors.keep(check_options(options, sig, place));
        let name = errors.keep(name(options, sig));
        let description = errors.keep(description(options, function));
        let typed = sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        });
        let parameters: Vec<_> = typed
            .filter_map(|typed| errors.keep(Parameter::parse(typed)))
            .collect();
        errors.keep(check_names(&parameters));
        errors.finish()?;
        let (name, description) = (
            name.unwrap_or_default(),
            description.unwrap_or(Expr::PLACEHOLDER),
        );
        Ok(Self {
            name,
            description,
            options,
            sig,
            place,
            parameters,
        })
    }
}

fn check_signature(sig: &Signature, place: Place) -> Result<()> {
    if let Some(generic) = sig
        .generics
        .params
        .iter()
        .find(|param| !matches!(param, GenericParam::Lifetime(_)))
    {
        return Err(Error::new_spanned(
            generic,
            "a tool has one schema, so it cannot be generic; write a concrete type",
        ));
    }
    if let Safety::Unsafe(token) = &sig.safety {
        let message = "a model cannot uphold a safety contract, so a tool cannot be `unsafe`; wrap it in a safe function";
        return Err(Error::new_spanned(token, message));
    }
    match (sig.receiver(), place) {
        (Some(receiver), Place::Free) => Err(Error::new_spanned(
            receiver,
            "a method becomes a tool only inside `#[tools]`; add `#[toolwright::tools]` above the `impl`",
        )),
        (
            None
            | Some(Receiver {
                kind: ReceiverKind::Reference(_, _, None),
                ..
            }),
            _,
        ) => Ok(()),
        (Some(receiver), Place::Impl) => Err(Error::new_spanned(
            receiver,
            "calls share the value, so a tool takes `&self`; put what changes in a `Mutex`",
        )),
    }
}

fn check_options(options: &Options, sig: &Signature, place: Place) -> Result<()> {
    let conflict = |span: Span, message| Err(Error::new(span, message));
    if let (Some(_), Some(destructive)) =
        (enabled(&options.read_only), enabled(&options.destructive))
    {
        return conflict(
            destructive.key,
            "a `read_only` tool cannot be `destructive`; remove one",
        );
    }
    if let (Some(inline), Some(_)) = (enabled(&options.inline), sig.asyncness) {
        return conflict(
            inline.key,
            "`inline` keeps a sync function off the blocking pool, and this one is async; remove it",
        );
    }
    if let (Some(register), Place::Impl) = (enabled(&options.register), place) {
        return conflict(
            register.key,
            "a method cannot be discovered; remove `register`, and register the result of `into_tools()`",
        );
    }
    Ok(())
}

fn name(options: &Options, sig: &Signature) -> Result<String> {
    let (name, span) = match &options.name {
        Some(given) => (given.value.value(), given.value.span()),
        None => (sig.ident.unraw().to_string(), sig.ident.span()),
    };
    if is_portable_name(&name) {
        return Ok(name);
    }
    let message = format!(
        "some providers would refuse this name; write `name = \"..\"` with {NAME_RULE}, \
         starting with a letter or `_`"
    );
    Err(Error::new(span, message))
}

fn description(options: &Options, function: &Function) -> Result<Expr> {
    let message =
        r#"a model needs to know what this tool does; add a doc comment, or `description = ".."`"#;
    match &options.description {
        Some(given) if string_literal(&given.value).is_some_and(|text| text.trim().is_empty()) => {
            Err(Error::new_spanned(&given.value, message))
        }
        Some(given) => Ok(given.value.clone()),
        None => match docs::description(&function.attrs)? {
            Some(text) => Ok(parse_quote!(#text)),
            None => Err(Error::new_spanned(&function.sig.ident, message)),
        },
    }
}

fn check_names(parameters: &[Parameter]) -> Result<()> {
    let named: Vec<_> = parameters
        .iter()
        .filter_map(Parameter::argument)
        .filter(|argument| !argument.is_flattened())
        .collect();
    for (position, argument) in named.iter().enumerate() {
        if named[..position]
            .iter()
            .any(|earlier| earlier.name == argument.name)
        {
            return Err(Error::new(
                argument.name_span,
                format!("two parameters are named `{}`; rename one", argument.name),
            ));
        }
    }
    Ok(())
}
