//! The `Spec` of one tool.
//!
//! It is one expression with no items and no derives, which keeps it quick to compile and lets
//! the compiler merge the errors that one type would cause in several places. Code that mentions
//! a user's type is spanned at that type, so that errors point there.

mod describe;
mod start;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ExprArray, Ident};

use crate::model::{Place, Tool};
use crate::options::{Entry, enabled};
use crate::parameter::{Parameter, Source};
use crate::syntax::Slot;

/// `span` for errors, but the macro's own for names and lints.
fn at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

fn optional(value: Option<impl ToTokens>) -> TokenStream {
    value.map_or_else(
        || quote!(::core::option::Option::None),
        |value| quote!(::core::option::Option::Some(#value)),
    )
}

fn given<T>(slot: &Slot<T>) -> Option<&T> {
    slot.as_ref().map(|option| &option.value)
}

impl Tool<'_> {
    /// The path of the runtime's hidden module, spanned so that errors in its use fall on `span`.
    fn private(&self, span: Span) -> TokenStream {
        let relocate = |mut token: proc_macro2::TokenTree| {
            token.set_span(token.span().located_at(span));
            token
        };
        let runtime: TokenStream = self
            .options
            .runtime()
            .into_token_stream()
            .into_iter()
            .map(relocate)
            .collect();
        quote_spanned!(at(span)=> #runtime::__private)
    }

    pub(crate) fn spec(&self) -> TokenStream {
        let Self {
            name,
            description,
            options,
            ..
        } = self;
        let private = self.private(Span::call_site());
        let labels = |slot: &Slot<ExprArray>| {
            given(slot).map_or_else(|| quote!([]), ToTokens::to_token_stream)
        };
        let (tags, capabilities) = (labels(&options.tags), labels(&options.capabilities));
        let (title, timeout_ms) = (
            optional(given(&options.title)),
            optional(given(&options.timeout_ms)),
        );
        let metadata = given(&options.metadata).into_iter().flatten();
        let metadata =
            metadata.map(|Entry { key, value }| quote!((#key, || #private::json!(#value))));
        let blocks = self.sig.asyncness.is_none() && enabled(&options.inline).is_none();
        let sees_context = self
            .parameters
            .iter()
            .any(|parameter| parameter.argument().is_none());
        let line = quote_spanned!(self.sig.ident.span()=> ::core::line!());
        let (flags, parameters, output, start) =
            (self.flags(), self.parameters(), self.output(), self.start());
        quote! {
            #private::Spec {
                name: #name,
                title: #title,
                description: #description,
                tags: &#tags,
                capabilities: &#capabilities,
                metadata: &[#(#metadata),*],
                flags: #flags,
                timeout_ms: #timeout_ms,
                source: #private::Source {
                    package: ::core::option_env!("CARGO_PKG_NAME"),
                    module: ::core::module_path!(),
                    file: ::core::file!(),
                    line: #line,
                },
                blocks: #blocks,
                sees_context: #sees_context,
                parameters: #parameters,
                output: #output,
                start: #start,
            }
        }
    }

    fn flags(&self) -> TokenStream {
        let (options, private) = (self.options, self.private(Span::call_site()));
        let [read_only, idempotent, taints, needs_approval, overridable] = [
            &options.read_only,
            &options.idempotent,
            &options.taints,
            &options.needs_approval,
            &options.overridable,
        ]
        .map(|flag| enabled(flag).is_some());
        let holds_state = self.place == Place::Impl && self.sig.receiver().is_some()
            || self.parameters.iter().any(Parameter::is_state);
        let sandbox_execution = given(&options.sandbox_execution)
            .copied()
            .unwrap_or(!holds_state);
        let destructive = match given(&options.destructive) {
            Some(stated) => quote!(::core::option::Option::Some(#stated)),
            None => quote!(::core::option::Option::None),
        };
        let refuses_repair = given(&options.repair) == Some(&false);
        let injected = self
            .parameters
            .iter()
            .filter(|parameter| matches!(parameter.source, Source::Injected));
        let needs = injected.map(|Parameter { held, .. }| {
            let private = self.private(held.span());
            quote_spanned!(at(held.span())=> #private::needs_agent_state::<#held>())
        });
        quote! {
            #private::Flags {
                read_only: #read_only,
                destructive: #destructive,
                idempotent: #idempotent,
                taints: #taints,
                needs_approval: #needs_approval,
                needs_agent_state: false #(|| #needs)*,
                sandbox_execution: #sandbox_execution,
                overridable: #overridable,
                refuses_repair: #refuses_repair,
            }
        }
    }
}
