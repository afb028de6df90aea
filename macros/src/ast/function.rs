//! A function as it is written, and as the macro emits it again.

use proc_macro2::{TokenStream, TokenTree};
use quote::quote;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, FnArg, Pat, PatType, Result, Signature, Visibility};

use super::parameter::state_pattern;

const CLIPPY_MAX_ARGUMENTS: usize = 7;

/// The attributes on parameters that only `#[tool]` understands.
const OURS: [&str; 3] = ["doc", "arg", "inject"];

/// A function whose body is left as tokens, so that half-typed code does not break the macro.
pub(crate) struct Function {
    pub(crate) attrs: Vec<Attribute>,
    pub(crate) vis: Visibility,
    pub(crate) sig: Signature,
    body: TokenTree,
}

impl Parse for Function {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        Ok(Self {
            attrs: input.call(Attribute::parse_outer)?,
            vis: input.parse()?,
            sig: input.parse()?,
            body: input.parse()?,
        })
    }
}

impl Function {
    /// Its parameters, but for `self`.
    pub(crate) fn typed_inputs(&self) -> impl Iterator<Item = &PatType> {
        self.sig.inputs.iter().filter_map(|input| match input {
            FnArg::Typed(typed) => Some(typed),
            FnArg::Receiver(_) => None,
        })
    }

    pub(crate) fn cfgs(&self) -> impl Iterator<Item = &Attribute> {
        self.attrs.iter().filter(|attr| attr.path().is_ident("cfg"))
    }

    /// The function without what only `#[tool]` understands.
    pub(crate) fn cleaned(&self) -> TokenStream {
        let Self {
            attrs, vis, body, ..
        } = self;
        let mut sig = self.sig.clone();
        for input in &mut sig.inputs {
            let FnArg::Typed(typed) = input else { continue };
            // `valid` reports this pattern, so replace it to avoid a second error from the
            // compiler.
            if let Some(inner) = state_pattern(typed).and_then(|pattern| pattern.elems.first()) {
                *typed.pat = Pat::clone(inner);
            }
            let is_ours = |attr: &Attribute| OURS.iter().any(|name| attr.path().is_ident(name));
            typed.attrs.retain(|attr| !is_ours(attr));
        }
        // A model passes arguments by name, so a long list is no harder to call.
        let allow = (sig.inputs.len() > CLIPPY_MAX_ARGUMENTS)
            .then(|| quote!(#[allow(clippy::too_many_arguments)]));
        quote!(#allow #(#attrs)* #vis #sig #body)
    }
}
