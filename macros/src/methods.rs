//! `#[tools]` on an `impl` block.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Attribute, Error, ImplItem, ItemImpl, Meta, Result, Visibility, parse_quote};

use crate::model::{Place, Tool};
use crate::options::{Options, RuntimePath};
use crate::syntax::{Errors, Function, Keyed, fill, key, unknown_option, value};

/// The argument of a `#[tool]` that `#[tools]` has dealt with. The attribute stays on its method
/// and does nothing, so that the user's import of it counts as used.
pub(crate) const HANDLED: &str = "__handled_by_tools";

pub(crate) fn expand(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut block = match syn::parse2::<ItemImpl>(item.clone()) {
        Ok(block) => block,
        Err(error) => {
            let is_impl = item
                .clone()
                .into_iter()
                .any(|token| token.to_string() == "impl");
            let misplaced = Error::new(
                Span::call_site(),
                "`#[tools]` goes on an `impl` block; for a function, write `#[tool]`",
            );
            let error = if is_impl { error } else { misplaced }.into_compile_error();
            return quote!(#error #item);
        }
    };
    let (mut errors, mut shared) = (Errors::default(), Options::default());
    let parser = syn::meta::parser(|meta| match key(&meta).as_str() {
        "crate" => fill(&mut shared.runtime, &meta, value(&meta, "::renamed")?),
        _ => Err(unknown_option(&meta, "tools", &["crate"])),
    });
    errors.keep(parser.parse2(arguments));

    let methods: Vec<_> = block.items.iter_mut().filter_map(take_method).collect();
    errors.keep(check_block(&block, &methods));
    let mut names = Vec::new();
    let specs = methods
        .iter()
        .filter_map(|method| errors.keep(method.spec(&shared, &mut names)));
    let specs: Vec<_> = specs.collect();

    let visibility = methods
        .iter()
        .map(|method| &method.function.vis)
        .max_by_key(|vis| match vis {
            Visibility::Public(_) => 2,
            Visibility::Restricted(_) => 1,
            _ => 0,
        });
    let (runtime, self_ty) = (shared.runtime(), &block.self_ty);
    let (generics, _, where_clause) = block.generics.split_for_impl();
    let shareable = (!block.generics.params.is_empty())
        .then(|| quote!(where Self: ::core::marker::Send + ::core::marker::Sync + 'static));
    let errors = errors.finish().err().map(Error::into_compile_error);
    quote! {
        #block

        #errors

        #[allow(unused_imports)]
        use #runtime::__private::marker::*;

        impl #generics #self_ty #where_clause {
            /// The methods that are marked `#[tool]`, as tools that share this value.
            #[must_use]
            #[allow(deprecated)]
            #visibility fn into_tools(self) -> ::std::vec::Vec<#runtime::Tool> #shareable {
                #runtime::__private::method_tools::<#self_ty>(self, &[#(#specs),*])
            }
        }
    }
}

struct Method {
    function: Function,
    arguments: TokenStream,
}

/// Reads a method that is marked `#[tool]`, and leaves in its place one that compiles.
fn take_method(item: &mut ImplItem) -> Option<Method> {
    let is_marker = |attr: &&mut Attribute| {
        attr.path()
            .segments
            .last()
            .is_some_and(|last| last.ident == "tool")
    };
    let mut function: Function = syn::parse2(item.to_token_stream()).ok()?;
    let marker = function.attrs.iter_mut().find(is_marker)?;
    let (path, handled) = (
        marker.path().clone(),
        syn::Ident::new(HANDLED, Span::call_site()),
    );
    let arguments = match std::mem::replace(&mut marker.meta, parse_quote!(#path(#handled))) {
        Meta::List(list) => list.tokens,
        Meta::NameValue(pair) => pair.value.into_token_stream(),
        Meta::Path(_) => TokenStream::new(),
    };
    *item = ImplItem::Verbatim(function.cleaned());
    Some(Method {
        function,
        arguments,
    })
}

fn check_block(block: &ItemImpl, methods: &[Method]) -> Result<()> {
    match &block.trait_ {
        Some((name, _)) => Err(Error::new_spanned(
            name,
            "`#[tools]` goes on a type's own `impl`; write one whose tools call this trait's methods",
        )),
        None if methods.is_empty() => Err(Error::new(
            Span::call_site(),
            "this `impl` has no tools; mark at least one method `#[tool]`",
        )),
        None => Ok(()),
    }
}

impl Method {
    fn spec(&self, shared: &Options, names: &mut Vec<String>) -> Result<TokenStream> {
        let mut options = Options::default();
        options.parse(self.arguments.clone())?;
        options.runtime.get_or_insert(Keyed {
            key: Span::call_site(),
            value: RuntimePath(shared.runtime()),
        });
        let tool = Tool::new(&self.function, &options, Place::Impl)?;
        let conditions: Vec<_> = self
            .function
            .attrs
            .iter()
            .filter(|attr| attr.path().is_ident("cfg"))
            .collect();
        if conditions.is_empty() && names.contains(&tool.name) {
            let span = options
                .name
                .as_ref()
                .map_or(self.function.sig.ident.span(), |name| name.value.span());
            return Err(Error::new(
                span,
                format!("two tools are named `{}`; rename one", tool.name),
            ));
        }
        names.push(tool.name.clone());
        let spec = tool.spec();
        Ok(quote!(#(#conditions)* const { &#spec }))
    }
}
