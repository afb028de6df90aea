//! `#[tool]` on a free function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Ident};

use crate::methods::HANDLED;
use crate::model::{Place, Tool};
use crate::options::Options;
use crate::syntax::Function;

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    if arguments.to_string() == HANDLED {
        return item;
    }
    let Ok(function) = syn::parse2::<Function>(item.clone()) else {
        let message = "`#[tool]` goes on a function; for methods, put `#[tools]` on the `impl` and `#[tool]` on each";
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let mut options = Options::default();
    let tool = options
        .parse(arguments)
        .and_then(|()| Tool::new(&function, &options, Place::Free));

    let runtime = options.runtime();
    let spec = Ident::new("TOOLWRIGHT_SPEC", Span::mixed_site());
    // The constructor is there even after a mistake, so that its uses add no errors.
    let body = match tool {
        Ok(tool) => {
            let definition = tool.spec();
            let registers = options
                .register
                .as_ref()
                .is_none_or(|register| register.value);
            let registration = registers.then(|| quote!(#runtime::__private::inventory::submit!(#runtime::__private::Registration(&#spec));));
            quote! {
                static #spec: #runtime::__private::Spec = #definition;
                #registration
                #runtime::__private::function_tool(&#spec)
            }
        }
        Err(error) => {
            let error = error.into_compile_error();
            quote!(#error ::core::unreachable!())
        }
    };
    let (cleaned, vis, name) = (
        function.cleaned(),
        &function.vis,
        function.sig.ident.unraw(),
    );
    let constructor = format_ident!(
        "{name}_tool",
        span = Span::call_site().located_at(name.span())
    );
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
