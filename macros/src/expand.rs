//! The `Spec` of one tool.
//!
//! It is one expression with no items and no derives, which keeps it quick to compile and lets
//! the compiler merge the errors that one type would cause in several places. Code that mentions
//! a user's type is spanned at that type, so that errors point there.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, ExprArray, Ident, Lit, ReturnType, Type};

use crate::checks::Kind;
use crate::model::{Place, Tool};
use crate::options::{Entry, enabled};
use crate::parameter::{
    Argument, Parameter, Passing, Source, elided, mentions_impl, type_name, ungrouped,
};
use crate::syntax::{Slot, literal, number_literal};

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
        let [
            read_only,
            destructive,
            idempotent,
            taints,
            needs_approval,
            overridable,
        ] = [
            &options.read_only,
            &options.destructive,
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
            }
        }
    }

    fn parameters(&self) -> TokenStream {
        let list = local("_parameters");
        let declarations = self.parameters.iter().filter_map(|parameter| {
            let (held, arg) = (&parameter.held, self.arg(parameter, parameter.argument()?));
            Some(quote_spanned!(at(held.span())=> #list.add::<#held>(#arg);))
        });
        quote!(|#list| { #(#declarations)* })
    }

    fn arg(&self, parameter: &Parameter, argument: &Argument) -> TokenStream {
        let Argument { name, options, .. } = argument;
        let (held, private) = (&parameter.held, self.private(Span::call_site()));
        let bound = |slot: &Slot<Expr>| {
            given(slot).map(|bound| {
                let (private, bound) = (self.private(bound.span()), widened(bound));
                quote!(#private::number(#bound))
            })
        };
        let default = default(parameter, argument)
            .map(|default| quote!(#private::DefaultValue::<#held>::new(#default).to_json()));
        let tokens = |slot: &Slot<Expr>| given(slot).map(ToTokens::to_token_stream);
        let fields = [
            (
                "description",
                argument.description.as_ref().map(ToTokens::to_token_stream),
            ),
            ("default", default),
            ("min", bound(&options.min)),
            ("max", bound(&options.max)),
            ("min_len", tokens(&options.min_len)),
            ("max_len", tokens(&options.max_len)),
            ("pattern", tokens(&options.pattern)),
        ];
        let fields = fields.into_iter().filter_map(|(field, value)| {
            let (field, value) = (format_ident!("{field}"), optional(Some(value?)));
            Some(quote!(#field: #value))
        });
        let flatten = argument.is_flattened();
        quote!(#private::Arg { #(#fields,)* ..#private::Arg::new(#name, #flatten) })
    }

    fn output(&self) -> TokenStream {
        match &self.sig.output {
            ReturnType::Type(_, ty)
                if !mentions_impl(ty.to_token_stream()) && !matches!(**ty, Type::Never(_)) =>
            {
                let (private, ty) = (self.private(Span::call_site()), elided(ty));
                quote!(|| #private::Returned::<#ty>::NEW.success().schema())
            }
            _ => quote!(|| ::core::option::Option::None),
        }
    }

    fn start(&self) -> TokenStream {
        let (call, context, private) = (
            local("call"),
            local("_context"),
            self.private(Span::call_site()),
        );
        let (mut decode, mut unwrap, mut inject, mut pass) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        if self.sig.receiver().is_some() {
            let receiver = local("receiver");
            inject.push(quote!(let #receiver = #call.receiver::<Self>()?;));
            pass.push(quote!(#receiver));
        }
        let mut flattened = 0..;
        for (position, parameter) in self.parameters.iter().enumerate() {
            let (value, held) = (local(&format!("parameter_{position}")), &parameter.held);
            match &parameter.source {
                Source::Context => {
                    pass.push(quote!(#context));
                    continue;
                }
                Source::Injected => inject
                    .push(quote_spanned!(at(held.span())=> let #value = #call.inject::<#held>()?;)),
                Source::Model(argument) => {
                    decode.push(decoding(parameter, argument, &value, &mut flattened));
                    unwrap.push(quote!(let #value = #value?;));
                }
            }
            pass.push(match parameter.passing {
                Passing::Value => quote!(#value),
                Passing::Reference => quote!(&#value),
                Passing::OptionAsRef => quote!(#value.as_ref()),
                Passing::OptionAsDeref => quote!(#value.as_deref()),
            });
        }

        let function = &self.sig.ident;
        let function = if self.place == Place::Impl {
            quote!(Self::#function)
        } else {
            quote!(#function)
        };
        let started = match self.sig.asyncness {
            Some(_) => {
                let (outcome, span) = (
                    self.outcome(&quote!(#function(#(#pass),*).await)),
                    self.sig.ident.span(),
                );
                let private = self.private(span);
                quote_spanned!(at(span)=> #private::drop_values_that_are_not_send_before_each_await(async move { #outcome }))
            }
            None => {
                let outcome = self.outcome(&quote!(#function(#(#pass),*)));
                quote!(#private::Started::Done({ #outcome }))
            }
        };
        quote! {
            |#call| {
                #(#decode)*
                let #context = #call.ready()?;
                #(#unwrap)*
                #(#inject)*
                ::core::option::Option::Some(#started)
            }
        }
    }

    fn outcome(&self, call: &TokenStream) -> TokenStream {
        let span = match &self.sig.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => self.sig.ident.span(),
        };
        let private = self.private(span);
        quote_spanned! {at(span)=>
            let returned = #call;
            match #private::Returned::of(&returned).split(returned) {
                ::core::result::Result::Ok(value) => #private::Success::of(&value).output(value),
                ::core::result::Result::Err(error) => #private::Failure::of(&error).error(error),
            }
        }
    }
}

fn decoding(
    parameter: &Parameter,
    argument: &Argument,
    value: &Ident,
    flattened: &mut std::ops::RangeFrom<usize>,
) -> TokenStream {
    let (call, held, name) = (local("call"), &parameter.held, &argument.name);
    let span = at(held.span());
    let decoded = match default(parameter, argument) {
        _ if argument.is_flattened() => {
            let position = flattened.next();
            quote_spanned!(span=> #call.flattened::<#held>(#position))
        }
        Some(default) => quote_spanned!(span=> #call.argument_or::<#held>(#name, || #default)),
        None => quote_spanned!(span=> #call.argument::<#held>(#name)),
    };
    let check = given(&argument.options.check).map(|check| {
        let value = Ident::new(&value.to_string(), at(check.span()));
        quote_spanned!(at(check.span())=> #call.check(&#value, #check);)
    });
    quote!(let #value = #decoded; #check)
}

/// The default as a value of the held type.
fn default(parameter: &Parameter, argument: &Argument) -> Option<TokenStream> {
    let (option, held) = (argument.options.default.as_ref()?, &parameter.held);
    let Some(default) = &option.value else {
        return Some(
            quote_spanned!(at(option.key)=> <#held as ::core::default::Default>::default()),
        );
    };
    let span = at(default.span());
    let is_owned_text = Kind::of(held) == Some(Kind::Text)
        && !matches!(ungrouped(held), Type::Reference(_))
        && type_name(held).is_some_and(|name| name != "char");
    let is_lent_slice =
        parameter.passing == Passing::Reference && Kind::of(held) == Some(Kind::Collection);
    Some(match literal(default) {
        // `default = 10` suits a float, and `default = "text"` whatever can be made from text.
        Some(Lit::Int(_)) if Kind::of(held) == Some(Kind::Float) => {
            quote_spanned!(span=> #default as #held)
        }
        Some(Lit::Str(_)) if Kind::of(held).is_none() => {
            quote_spanned!(span=> <#held as ::core::convert::From<&str>>::from(#default))
        }
        _ if is_owned_text || is_lent_slice => {
            quote_spanned!(span=> <#held as ::core::convert::From<_>>::from(#default))
        }
        _ => quote!(#default),
    })
}

/// A literal with no suffix would be an `i32`.
fn widened(bound: &Expr) -> TokenStream {
    let digits = number_literal(bound).unwrap_or_default();
    match (
        digits.parse::<u64>(),
        digits.parse::<i64>(),
        digits.parse::<f64>(),
    ) {
        (Ok(unsigned), ..) => quote!(#unsigned),
        (_, Ok(signed), _) => quote!(#signed),
        (.., Ok(float)) if float.is_finite() => quote!(#float),
        _ => quote!(#bound),
    }
}
