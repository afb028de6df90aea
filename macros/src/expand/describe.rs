//! The closures from which a tool's schemas are built.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Lit, ReturnType, Type};

use super::{at, fields, local, slice, some};
use crate::ast::types::{Kind, elided, mentions_impl, type_name, ungrouped};
use crate::ast::{Argument, Parameter, Passing, Tool};
use crate::attr::{Scope, Slot, enabled, given, literal, number_literal};

impl Tool<'_> {
    pub(super) fn parameters(&self) -> TokenStream {
        let list = local("_parameters");
        let declarations = self.parameters.iter().filter_map(|parameter| {
            let argument = parameter.argument()?;
            let span = at(parameter.held.span());
            let ty = self.decoded_type(parameter);
            let arg = self.arg(parameter, argument);
            Some(match given(&argument.options.schema_with) {
                Some(schema) => quote_spanned!(span=> #list.add_with::<#ty>(#arg, #schema);),
                None if argument.is_parsed() => {
                    quote_spanned!(span=> #list.add_parsed::<#ty, _>(#arg);)
                }
                None => quote_spanned!(span=> #list.add::<#ty>(#arg);),
            })
        });
        quote!(|#list| { #(#declarations)* })
    }

    /// The type that the model's value is read as.
    pub(super) fn decoded_type(&self, parameter: &Parameter<'_>) -> TokenStream {
        let span = parameter.held.span();
        let private = self.private(span);
        match parameter.inside_double_option() {
            Some(inner) => quote_spanned!(at(span)=> #private::Patch<#inner>),
            None => parameter.held.to_token_stream(),
        }
    }

    fn arg(&self, parameter: &Parameter<'_>, argument: &Argument) -> TokenStream {
        let Argument { name, options, .. } = argument;
        let held = &parameter.held;
        let private = self.private(Span::call_site());
        let bound = |slot: &Slot<Expr>| {
            let bound = given(slot)?;
            let private = self.private(bound.span());
            let bound = widened(bound);
            Some(some(quote!(#private::number(#bound))))
        };
        let writer = if argument.is_parsed() {
            quote!(DefaultText)
        } else {
            quote!(DefaultValue)
        };
        let default = default(self, parameter, argument)
            .map(|default| quote!(#private::#writer::<#held>::new(#default).to_json()));
        let fields = fields([
            (
                "aliases",
                slice(options.aliases.iter().map(|alias| &alias.value)),
            ),
            ("description", argument.description.as_ref().map(some)),
            ("default", default.map(some)),
            ("min", bound(&options.min)),
            ("max", bound(&options.max)),
            ("clamp", enabled(&options.clamp).map(|_| quote!(true))),
            ("min_len", given(&options.min_len).map(some)),
            ("max_len", given(&options.max_len).map(some)),
            ("pattern", given(&options.pattern).map(some)),
            ("format", given(&options.format).map(some)),
            ("secret", enabled(&options.secret).map(|_| quote!(true))),
            ("flatten", argument.is_flattened().then(|| quote!(true))),
        ]);
        quote!(#private::Arg { #fields ..#private::Arg::new(#name) })
    }

    pub(super) fn output(&self) -> Option<TokenStream> {
        let ReturnType::Type(_, ty) = &self.sig.output else {
            return None;
        };
        let is_opaque = mentions_impl(ty.to_token_stream()) || matches!(**ty, Type::Never(_));
        if is_opaque || self.options.scope != Scope::Tool {
            return None;
        }
        let private = self.private(Span::call_site());
        let ty = elided(ty);
        Some(quote!(|| #private::Returned::<#ty>::NEW.success().schema()))
    }
}

/// The default as a value of the held type.
pub(super) fn default(
    tool: &Tool<'_>,
    parameter: &Parameter<'_>,
    argument: &Argument,
) -> Option<TokenStream> {
    let option = argument.options.default.as_ref()?;
    let held = &parameter.held;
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
        Some(Lit::Str(_)) if argument.is_parsed() => {
            let private = tool.private(held.span());
            quote_spanned!(at(held.span())=> #private::parsed_default::<#held, _>(#default))
        }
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
