//! The closures from which a tool's schemas are built.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, ReturnType, Type};

use super::{at, given, local, optional};
use crate::checks::Kind;
use crate::model::Tool;
use crate::parameter::{Argument, Parameter, Passing, elided, mentions_impl, type_name, ungrouped};
use crate::syntax::{Slot, literal, number_literal};

impl Tool<'_> {
    pub(super) fn parameters(&self) -> TokenStream {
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
        let default = default(self, parameter, argument)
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

    pub(super) fn output(&self) -> TokenStream {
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
}

/// The default as a value of the held type.
pub(super) fn default(
    tool: &Tool<'_>,
    parameter: &Parameter,
    argument: &Argument,
) -> Option<TokenStream> {
    let (option, held) = (argument.options.default.as_ref()?, &parameter.held);
    let Some(default) = &option.value else {
        let private = tool.private(option.key);
        return Some(quote_spanned!(at(option.key)=> #private::bare_default::<#held>()));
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
        // The same words wherever it is used, so that a wrong type gives one error.
        _ => quote_spanned!(span=> { let default: #held = #default; default }),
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
