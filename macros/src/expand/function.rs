//! `#[tool]`, `#[resource]` or `#[prompt]` on a free function.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, Ident, Result};

use super::{at, local};
use crate::ast::{Function, HANDLED, Place, Tool};
use crate::attr::{Options, Scope, given};

pub(crate) fn function(scope: Scope, arguments: TokenStream, item: TokenStream) -> TokenStream {
    if arguments.to_string() == HANDLED {
        return item;
    }
    let attribute = scope.attribute();
    let Ok(function) = syn::parse2::<Function>(item.clone()) else {
        let advice = match scope {
            Scope::Tool => "for methods, put `#[tools]` on the `impl` and `#[tool]` on each",
            _ => "write one that returns this",
        };
        let message = format!("`#[{attribute}]` goes on a function; {advice}");
        let error = Error::new(Span::call_site(), message).into_compile_error();
        return quote!(#error #item);
    };
    let name = function.sig.ident.unraw();
    let span = Span::call_site().located_at(name.span());
    let constructor = format_ident!("{name}_{attribute}", span = span);

    let mut options = Options::default();
    let body = options
        .parse(scope, arguments)
        .and_then(|()| constructor_body(&function, &options, &constructor))
        .unwrap_or_else(|error| {
            let error = error.into_compile_error();
            quote!(#error ::core::unreachable!())
        });

    let runtime = options.runtime();
    let made = match scope {
        Scope::Tool | Scope::Group => quote!(#runtime::Tool),
        Scope::Resource => quote!(#runtime::mcp::Resource),
        Scope::Prompt => quote!(#runtime::mcp::Prompt),
    };
    let cleaned = function.cleaned();
    let vis = &function.vis;
    let doc = format!("The function `{name}` as a {attribute}.");
    quote! {
        #cleaned

        #[doc = #doc]
        #[must_use]
        #[allow(dead_code, deprecated, non_snake_case)]
        #vis fn #constructor() -> #made {
            #body
        }
    }
}

fn constructor_body(
    function: &Function,
    options: &Options,
    constructor: &Ident,
) -> Result<TokenStream> {
    let tool = Tool::from_syn(function, options, Place::Free)?;
    tool.validate()?;

    let private = tool.private(Span::call_site());
    let spec = local("TOOLWRIGHT_SPEC");
    let definition = tool.spec();
    let uri = &options.uri;
    let (entry, made) = match options.scope {
        Scope::Tool | Scope::Group => (quote!(Registration(&#spec)), quote!(function_tool(&#spec))),
        Scope::Resource => (
            quote!(ResourceRegistration(#constructor)),
            quote!(function_resource(&#spec, #uri)),
        ),
        Scope::Prompt => (
            quote!(PromptRegistration(#constructor)),
            quote!(function_prompt(&#spec)),
        ),
    };
    let registration = (options.flag("register") != Some(false))
        .then(|| quote!(#private::inventory::submit!(#private::#entry);));
    let setters = tool.setters();
    Ok(quote! {
        static #spec: #private::Spec = #definition;
        #registration
        #private::#made #(#setters)*
    })
}

impl Tool<'_> {
    /// The options that only a resource or a prompt has, as calls of its public methods.
    fn setters(&self) -> Vec<TokenStream> {
        let Options {
            media_type,
            list,
            cache_ms,
            ..
        } = self.options;
        let mut setters = Vec::new();
        if let Some(text) = given(media_type) {
            setters.push(quote_spanned!(at(text.span())=> .with_media_type(#text)));
        }
        if let Some(list) = given(list) {
            setters.push(quote_spanned!(at(list.span())=> .with_list(#list)));
        }
        if let Some(ms) = given(cache_ms) {
            setters.push(quote!(.with_cache_time(::core::time::Duration::from_millis(#ms))));
        }
        for argument in self.arguments() {
            let Some(complete) = given(&argument.options.complete) else {
                continue;
            };
            for (name, _) in argument.keys() {
                setters
                    .push(quote_spanned!(at(complete.span())=> .with_completion(#name, #complete)));
            }
        }
        setters
    }
}
