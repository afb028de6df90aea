//! `#[tool]` on a free function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Result};

use super::local;
use crate::ast::{Function, HANDLED, Place, Tool};
use crate::attr::{Options, Scope};

pub(crate) fn function(arguments: TokenStream, item: TokenStream) -> TokenStream {
    if arguments.to_string() == HANDLED {
        return item;
    }
    let Ok(function) = syn::parse2::<Function>(item.clone()) else {
        let message = "`#[tool]` goes on a function; for methods, put `#[tools]` on the `impl` and `#[tool]` on each";
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let mut options = Options::default();
    let body = constructor_body(&function, &mut options, arguments).unwrap_or_else(|error| {
        let error = error.into_compile_error();
        quote!(#error ::core::unreachable!())
    });

    let runtime = options.runtime();
    let cleaned = function.cleaned();
    let vis = &function.vis;
    let name = function.sig.ident.unraw();
    let span = Span::call_site().located_at(name.span());
    let constructor = format_ident!("{name}_tool", span = span);
    let doc = format!("The function `{name}` as a tool.");
    quote! {
        #cleaned

        #[doc = #doc]
        #[must_use]
        #[allow(dead_code, deprecated, non_snake_case)]
        #vis fn #constructor() -> #runtime::Tool {
            #body
        }
    }
}

fn constructor_body(
    function: &Function,
    options: &mut Options,
    arguments: TokenStream,
) -> Result<TokenStream> {
    options.parse(Scope::Tool, arguments)?;
    let tool = Tool::from_syn(function, options, Place::Free)?;
    tool.validate()?;

    let private = tool.private(Span::call_site());
    let spec = local("TOOLWRIGHT_SPEC");
    let definition = tool.spec();
    let registration = (options.flag("register") != Some(false))
        .then(|| quote!(#private::inventory::submit!(#private::Registration(&#spec));));
    Ok(quote! {
        static #spec: #private::Spec = #definition;
        #registration
        #private::function_tool(&#spec)
    })
}
