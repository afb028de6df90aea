//! The `Spec` of one tool.
//!
//! It is one expression with no items and no derives, which keeps it quick to compile and lets
//! the compiler merge the errors that one type would cause in several places.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprArray};

use super::{at, fields, slice, some};
use crate::ast::{Parameter, Source, Tool};
use crate::attr::{Entry, Options, Scope, Slot, given};

impl Tool<'_> {
    pub(super) fn spec(&self) -> TokenStream {
        let options = self.options;
        let private = self.private(Span::call_site());
        let own_or_groups =
            |option: fn(&Options) -> &Slot<Expr>| options.all(option).last().map(some);
        let entries = |option: fn(&Options) -> &Slot<Vec<Entry>>| {
            let entry = |Entry { key, value }: &Entry| quote!((#key, || #private::json!(#value)));
            slice(options.all(option).flatten().map(entry))
        };
        let examples = options.examples.iter().map(|entries| {
            let entries = entries
                .iter()
                .map(|Entry { key, value }| quote!(#key: #value));
            quote!(|| #private::json!({ #(#entries),* }))
        });
        let sees_context = self
            .parameters
            .iter()
            .any(|parameter| parameter.argument().is_none());
        let optional = fields([
            ("aliases", slice(&options.aliases)),
            ("title", given(&options.title).map(some)),
            ("deprecated", own_or_groups(|options| &options.deprecated)),
            ("examples", slice(examples)),
            ("tags", labels(options.all(|options| &options.tags))),
            (
                "capabilities",
                labels(options.all(|options| &options.capabilities)),
            ),
            ("metadata", entries(|options| &options.metadata)),
            ("icons", slice(&options.icons)),
            ("mcp_meta", entries(|options| &options.mcp_meta)),
            ("flags", self.flags()),
            ("timeout_ms", own_or_groups(|options| &options.timeout_ms)),
            ("is_async", self.sig.asyncness.map(|_| quote!(true))),
            ("sees_context", sees_context.then(|| quote!(true))),
            ("injected", slice(self.injected())),
            ("output", self.output()),
        ]);

        let name = &self.name;
        let description = self
            .description
            .as_ref()
            .map_or(quote!(""), ToTokens::to_token_stream);
        let line = quote_spanned!(self.sig.ident.span()=> ::core::line!());
        let parameters = self.parameters();
        let start = self.start();
        quote! {
            #private::Spec {
                name: #name,
                description: #description,
                source: #private::Source {
                    package: ::core::option_env!("CARGO_PKG_NAME"),
                    module: ::core::module_path!(),
                    file: ::core::file!(),
                    line: #line,
                },
                #optional
                parameters: #parameters,
                start: #start,
                ..#private::Spec::EMPTY
            }
        }
    }

    fn flags(&self) -> Option<TokenStream> {
        let mut flags: Vec<_> = self.options.flags().collect();
        // State cannot cross into a sandbox.
        let holds_state =
            self.sig.receiver().is_some() || self.parameters.iter().any(Parameter::is_state);
        let is_tool = self.options.scope == Scope::Tool;
        if is_tool && self.options.flag("sandbox_execution").is_none() && !holds_state {
            flags.push(("sandbox_execution", true));
        }
        if flags.is_empty() {
            return None;
        }
        let private = self.private(Span::call_site());
        let flags = fields(
            flags
                .into_iter()
                .map(|(name, value)| (name, Some(some(value)))),
        );
        Some(quote!(#private::Flags { #flags ..#private::Flags::UNSET }))
    }

    fn injected(&self) -> impl Iterator<Item = TokenStream> {
        let is_injected = |parameter: &&Parameter<'_>| matches!(parameter.source, Source::Injected);
        self.parameters.iter().filter(is_injected).map(|parameter| {
            let span = parameter.held.span();
            let private = self.private(span);
            let extractor = &parameter.held;
            quote_spanned!(at(span)=> #private::Injected::of::<#extractor>())
        })
    }
}

/// A group's labels and a tool's own, each once.
fn labels<'a>(lists: impl Iterator<Item = &'a ExprArray>) -> Option<TokenStream> {
    let mut seen = std::collections::HashSet::new();
    let all = lists.flat_map(|list| &list.elems);
    slice(all.filter(|label| seen.insert(label.to_token_stream().to_string())))
}
