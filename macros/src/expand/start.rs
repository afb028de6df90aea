//! The closure that decodes the arguments, calls the function and converts what it returns.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Ident, ReturnType};

use super::describe::default;
use super::{at, given, local};
use crate::model::{Place, Tool};
use crate::parameter::{Argument, Parameter, Passing, Source};

impl Tool<'_> {
    pub(super) fn start(&self) -> TokenStream {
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
                    decode.push(decoding(self, parameter, argument, &value, &mut flattened));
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
    tool: &Tool<'_>,
    parameter: &Parameter,
    argument: &Argument,
    value: &Ident,
    flattened: &mut std::ops::RangeFrom<usize>,
) -> TokenStream {
    let (call, held, name) = (local("call"), &parameter.held, &argument.name);
    let span = at(held.span());
    let decoded = match default(tool, parameter, argument) {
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
