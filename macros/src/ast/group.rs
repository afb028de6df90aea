//! Finding the tools inside `#[tools]`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Attribute, Ident, ImplItem, Item, Meta, parse_quote};

use super::Function;
use crate::attr::GROUP;

/// The argument of a `#[tool]` that `#[tools]` has dealt with. The attribute stays on its method
/// and does nothing, so that the user's import of it counts as used.
pub(crate) const HANDLED: &str = "__handled_by_tools";

/// A method that is marked `#[tool]`.
pub(crate) struct Method {
    pub(crate) function: Function,
    /// What is inside its `#[tool(..)]`.
    pub(crate) arguments: TokenStream,
}

impl Method {
    /// Reads `item` if it is one, and leaves in its place a method that compiles.
    pub(crate) fn take(item: &mut ImplItem) -> Option<Self> {
        let mut function: Function = syn::parse2(item.to_token_stream()).ok()?;
        let marker = find_marker(&mut function.attrs)?;
        let arguments = arguments_of(marker);
        set_arguments(marker, Ident::new(HANDLED, Span::call_site()));
        *item = ImplItem::Verbatim(function.cleaned());
        Some(Self {
            function,
            arguments,
        })
    }
}

/// Adds a module's options to the `#[tool]` of `item`, and says whether it has one.
pub(crate) fn hand_defaults_to(item: &mut Item, defaults: &TokenStream) -> bool {
    let Item::Fn(function) = item else {
        return false;
    };
    let Some(marker) = find_marker(&mut function.attrs) else {
        return false;
    };
    let group = Ident::new(GROUP, Span::call_site());
    let own = arguments_of(marker);
    set_arguments(marker, quote!(#group(#defaults), #own));
    true
}

fn find_marker(attrs: &mut [Attribute]) -> Option<&mut Attribute> {
    attrs.iter_mut().find(|attr| {
        let last = attr.path().segments.last();
        last.is_some_and(|last| last.ident == "tool")
    })
}

fn arguments_of(marker: &Attribute) -> TokenStream {
    match &marker.meta {
        Meta::List(list) => list.tokens.clone(),
        Meta::NameValue(pair) => pair.value.to_token_stream(),
        Meta::Path(_) => TokenStream::new(),
    }
}

fn set_arguments(marker: &mut Attribute, arguments: impl ToTokens) {
    let path = marker.path();
    marker.meta = parse_quote!(#path(#arguments));
}
