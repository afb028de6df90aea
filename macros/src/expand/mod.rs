//! The last stage: the code. The item is given back even after a mistake, with whatever the macro
//! would have added, so that one mistake gives one error.
//!
//! Code that mentions a user's type is spanned at that type, so that errors point there.

mod describe;
mod function;
mod group;
mod spec;
mod start;
#[cfg(test)]
mod tests;

pub(crate) use function::function;
pub(crate) use group::group;

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Ident;

use crate::ast::Tool;

/// `span` for errors, but the macro's own for names and lints.
fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn some(value: impl ToTokens) -> TokenStream {
    quote!(::core::option::Option::Some(#value))
}

/// `[items]` as a slice, unless there are none.
fn slice(items: impl IntoIterator<Item = impl ToTokens>) -> Option<TokenStream> {
    let items: Vec<_> = items.into_iter().collect();
    (!items.is_empty()).then(|| quote!(&[#(#items),*]))
}

/// The fields of a struct expression, without those that are `None`.
fn fields<'a>(values: impl IntoIterator<Item = (&'a str, Option<TokenStream>)>) -> TokenStream {
    let field = |(name, value): (&str, Option<TokenStream>)| {
        let name = format_ident!("{name}");
        value.map(|value| quote!(#name: #value,))
    };
    values.into_iter().filter_map(field).collect()
}

impl Tool<'_> {
    /// The path of the runtime's hidden module, spanned so that errors in its use fall on `span`.
    fn private(&self, span: Span) -> TokenStream {
        let relocate = |mut token: TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        let runtime = self.options.runtime().into_token_stream();
        let runtime: TokenStream = runtime.into_iter().map(relocate).collect();
        quote_spanned!(at(span)=> #runtime::__private)
    }
}
