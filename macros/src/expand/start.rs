//! The closure that decodes the arguments, calls the function and converts what it returns.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Expr, Ident, Receiver, ReceiverKind, ReturnType, Type};

use super::describe::default;
use super::{at, local, some};
use crate::ast::types::{type_name, ungrouped};
use crate::ast::{Argument, Parameter, Passing, Place, Source, Tool};
use crate::attr::{Scope, given};

impl Tool<'_> {
    pub(super) fn start(&self) -> TokenStream {
        let call = local("call");
        let context = local("_context");
        let mut decode = Vec::new();
        let mut unwrap = Vec::new();
        let mut inject = Vec::new();
        let mut pass = Vec::new();
        if let Some(receiver) = self.sig.receiver() {
            let (take, passed) = take_receiver(receiver);
            inject.push(take);
            pass.push(passed);
        }
        let mut flattened = 0..;
        for (position, parameter) in self.parameters.iter().enumerate() {
            let value = local(&format!("parameter_{position}"));
            match &parameter.source {
                Source::Context => {
                    pass.push(quote!(#context));
                    continue;
                }
                Source::Injected => {
                    let span = at(parameter.held.span());
                    let extractor = &parameter.held;
                    inject.push(quote_spanned!(span=> let #value = #call.inject::<#extractor>()?;));
                }
                Source::Model(argument) => {
                    let decoded = self.decoded(parameter, argument, &mut flattened);
                    let check = given(&argument.options.check).map(|check| checked(&value, check));
                    decode.push(quote!(let #value = #decoded; #check));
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
        let started = self.started(&pass);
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

    /// An `Option` of the held type, which is `None` if the argument is faulty.
    fn decoded(
        &self,
        parameter: &Parameter<'_>,
        argument: &Argument,
        flattened: &mut std::ops::RangeFrom<usize>,
    ) -> TokenStream {
        let call = local("call");
        let name = &argument.name;
        let span = at(parameter.held.span());
        let ty = self.decoded_type(parameter);
        let default =
            default(self, parameter, argument).map(|default| quote_spanned!(span=> || #default));
        let maybe_default = default
            .as_ref()
            .map_or(quote!(::core::option::Option::None), some);
        let decoded = if argument.is_flattened() {
            let position = flattened.next();
            quote_spanned!(span=> #call.flattened::<#ty>(#position))
        } else if argument.is_parsed() {
            quote_spanned!(span=> #call.parsed::<#ty, _>(#name, #maybe_default))
        } else if argument.options.schema_with.is_some() {
            quote_spanned!(span=> #call.decoded::<#ty>(#name, #maybe_default))
        } else if let Some(default) = default {
            quote_spanned!(span=> #call.argument_or::<#ty>(#name, #default))
        } else {
            quote_spanned!(span=> #call.argument::<#ty>(#name))
        };
        let held = &parameter.held;
        match parameter.inside_double_option() {
            Some(_) => quote!(#decoded.map(::core::convert::Into::<#held>::into)),
            None => decoded,
        }
    }

    fn started(&self, arguments: &[TokenStream]) -> TokenStream {
        let name = &self.sig.ident;
        let function = match self.place {
            Place::Free => quote!(#name),
            Place::Impl(None) => quote!(Self::#name),
            Place::Impl(Some(implemented)) => quote!(<Self as #implemented>::#name),
        };
        if self.sig.asyncness.is_none() {
            let private = self.private(Span::call_site());
            let outcome = self.outcome(&quote!(#function(#(#arguments),*)));
            return quote!(#private::Started::Done({ #outcome }));
        }
        let private = self.private(name.span());
        let outcome = self.outcome(&quote!(#function(#(#arguments),*).await));
        quote_spanned!(at(name.span())=> #private::drop_values_that_are_not_send_before_each_await(async move { #outcome }))
    }

    fn outcome(&self, call: &TokenStream) -> TokenStream {
        let span = match &self.sig.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => self.sig.ident.span(),
        };
        let private = self.private(span);
        let success = match self.options.scope {
            Scope::Tool | Scope::Group => {
                quote_spanned!(at(span)=> #private::Success::of(&value).output(value))
            }
            Scope::Prompt => quote_spanned!(at(span)=> #private::messages(value)),
            Scope::Resource => quote_spanned! {at(span)=>
                match #private::Found::of(&value).found(value) {
                    ::core::option::Option::Some(value) => #private::Read::of(&value).output(value),
                    ::core::option::Option::None => #private::not_found(),
                }
            },
        };
        quote_spanned! {at(span)=>
            let returned = #call;
            match #private::Returned::of(&returned).split(returned) {
                ::core::result::Result::Ok(value) => #success,
                ::core::result::Result::Err(error) => #private::Failure::of(&error).error(error),
            }
        }
    }
}

/// The statement that gets `self`, and how it is passed.
fn take_receiver(receiver: &Receiver) -> (TokenStream, TokenStream) {
    let call = local("call");
    let value = local("receiver");
    let is_arc = |ty: &Type| type_name(ty).is_some_and(|name| name == "Arc");
    let shared = quote!(let #value = #call.shared_receiver::<Self>()?;);
    if let ReceiverKind::Typed(_, ty) = &receiver.kind {
        match ungrouped(ty) {
            Type::Reference(reference) if is_arc(&reference.elem) => {
                return (shared, quote!(&#value));
            }
            ty if is_arc(ty) => return (shared, quote!(#value)),
            _ => {}
        }
    }
    (
        quote!(let #value = #call.receiver::<Self>()?;),
        quote!(#value),
    )
}

fn checked(value: &Ident, check: &Expr) -> TokenStream {
    let call = local("call");
    let span = at(check.span());
    let value = Ident::new(&value.to_string(), span);
    match check {
        // In `|n| Err("too low".into())`, nothing else says what the error is.
        Expr::Closure(closure) if matches!(closure.output, ReturnType::Default) => {
            quote_spanned!(span=> #call.check::<_, _, ::std::string::String>(&#value, #check);)
        }
        _ => quote_spanned!(span=> #call.check(&#value, #check);),
    }
}
