//! `#[tools]` on an `impl` block or an inline module.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Item, ItemImpl, ItemMod, Result, Visibility, parse_quote};

use crate::ast::{Method, Place, Tool, hand_defaults_to};
use crate::attr::{Options, Scope};
use crate::errors::Errors;
use crate::valid::check_distinct;

const MISPLACED: &str =
    "`#[tools]` goes on an `impl` block or an inline module; for a function, write `#[tool]`";

pub(crate) fn group(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let error = match syn::parse2(item.clone()) {
        Ok(Item::Impl(block)) => return impl_block(arguments, block),
        Ok(Item::Mod(inline)) if inline.content.is_some() => return module(arguments, inline),
        Ok(_) => Error::new(Span::call_site(), MISPLACED),
        Err(error) => error,
    };
    let error = error.into_compile_error();
    quote!(#error #item)
}

fn read_defaults(defaults: &mut Options, arguments: TokenStream, place: Place<'_>) -> Result<()> {
    defaults.parse(Scope::Group, arguments)?;
    defaults.validate(place)
}

/// Lets `#[tool]` resolve whether or not the user has imported it.
fn import_marker(defaults: &Options) -> Item {
    let runtime = defaults.runtime();
    parse_quote! {
        #[allow(unused_imports)]
        use #runtime::__private::marker::*;
    }
}

/// Each function keeps its own `#[tool]`, which expands it as it would any other.
fn module(arguments: TokenStream, mut module: ItemMod) -> TokenStream {
    let mut defaults = Options::default();
    let mut outcome = read_defaults(&mut defaults, arguments.clone(), Place::Free);
    let runtime = defaults.runtime();
    let handed = if outcome.is_ok() {
        arguments
    } else {
        quote!(crate = #runtime)
    };
    let mut has_tools = false;
    if let Some((_, items)) = &mut module.content {
        for item in items.iter_mut() {
            has_tools |= hand_defaults_to(item, &handed);
        }
        items.push(import_marker(&defaults));
    }
    if outcome.is_ok() && !has_tools {
        let message = "this module has no tools; mark at least one function `#[tool]`";
        outcome = Err(Error::new(Span::call_site(), message));
    }
    let error = outcome.err().map(Error::into_compile_error);
    quote!(#module #error)
}

fn impl_block(arguments: TokenStream, mut block: ItemImpl) -> TokenStream {
    let methods: Vec<_> = block.items.iter_mut().filter_map(Method::take).collect();
    let place = Place::Impl(block.trait_.as_ref().map(|(path, _)| path));
    let mut errors = Errors::default();
    let mut defaults = Options::default();
    let mut specs = Vec::new();
    // A faulty default would be a mistake in every tool too.
    if errors
        .keep(read_defaults(&mut defaults, arguments, place))
        .is_some()
    {
        specs = errors
            .keep(method_specs(&methods, &defaults, place))
            .unwrap_or_default();
    }
    let errors = errors.finish().err().map(Error::into_compile_error);

    let runtime = defaults.runtime();
    let marker = import_marker(&defaults);
    let visibility = visibility(&block, &methods);
    let self_ty = &block.self_ty;
    let mut generics = block.generics.clone();
    if !generics.params.is_empty() {
        let shareable = parse_quote!(Self: ::core::marker::Send + ::core::marker::Sync + 'static);
        generics.make_where_clause().predicates.push(shareable);
    }
    let (generics, _, where_clause) = generics.split_for_impl();
    quote! {
        #block
        #errors
        #marker

        impl #generics #runtime::__private::PutAllToolsOfATypeInOneToolsBlock for #self_ty #where_clause {
            #[allow(deprecated)]
            fn specs() -> ::std::vec::Vec<&'static #runtime::__private::Spec> {
                <[_]>::to_vec(&[#(#specs),*])
            }
        }

        impl #generics #self_ty #where_clause {
            /// The methods that are marked `#[tool]`, as tools that share this value.
            #[must_use]
            #[allow(dead_code)]
            #visibility fn into_tools(self) -> ::std::vec::Vec<#runtime::Tool> {
                #runtime::Toolset::tools(::std::sync::Arc::new(self))
            }
        }
    }
}

fn method_specs(
    methods: &[Method],
    defaults: &Options,
    place: Place<'_>,
) -> Result<Vec<TokenStream>> {
    if methods.is_empty() {
        let message = "this `impl` has no tools; mark at least one method `#[tool]`";
        return Err(Error::new(Span::call_site(), message));
    }
    let mut names = Vec::new();
    let mut spec_of = |method: &Method| {
        let mut options = Options::default();
        options.group = Some(defaults.clone().into());
        options.parse(Scope::Tool, method.arguments.clone())?;
        let tool = Tool::from_syn(&method.function, &options, place)?;
        tool.validate()?;
        let cfgs: Vec<_> = method.function.cfgs().collect();
        if cfgs.is_empty() {
            names.extend(tool.names());
        }
        let spec = tool.spec();
        Ok(quote!(#(#cfgs)* const { &#spec }))
    };
    let mut errors = Errors::default();
    let specs = methods
        .iter()
        .filter_map(|method| errors.keep(spec_of(method)))
        .collect();
    errors.keep(check_distinct(names.into_iter()));
    errors.finish()?;
    Ok(specs)
}

/// The visibility of the most visible tool. A trait's methods are as visible as the trait.
fn visibility(block: &ItemImpl, methods: &[Method]) -> TokenStream {
    if block.trait_.is_some() {
        return quote!(#[allow(unreachable_pub)] pub);
    }
    let rank = |visibility: &&Visibility| match visibility {
        Visibility::Public(_) => 2,
        Visibility::Restricted(_) => 1,
        _ => 0,
    };
    let all = methods.iter().map(|method| &method.function.vis);
    all.max_by_key(rank).to_token_stream()
}
