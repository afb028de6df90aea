//! What can be told about a type from how it is written.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{GenericArgument, PathArguments, Type};

/// The well-known types, grouped by the `#[arg]` options that apply to them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Integer,
    Float,
    Text,
    Collection,
    Boolean,
}

impl Kind {
    pub(crate) fn of(ty: &Type) -> Option<Self> {
        match ungrouped(ty) {
            Type::Reference(reference) => Self::of(&reference.elem),
            Type::Array(_) => Some(Self::Collection),
            _ => match type_name(ty)?.as_str() {
                "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => Some(Self::Integer),
                "u8" | "u16" | "u32" | "u64" | "u128" | "usize" => Some(Self::Integer),
                "f32" | "f64" => Some(Self::Float),
                "str" | "String" | "PathBuf" | "char" => Some(Self::Text),
                "Vec" | "VecDeque" | "HashSet" | "BTreeSet" | "HashMap" | "BTreeMap" => {
                    Some(Self::Collection)
                }
                "bool" => Some(Self::Boolean),
                _ => None,
            },
        }
    }
}

pub(crate) fn mentions_impl(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Group(group) => mentions_impl(group.stream()),
        _ => false,
    })
}

/// The type with `'_` for the function's own lifetimes, which generated code cannot name.
pub(crate) fn elided(ty: &Type) -> Type {
    fn elide(tokens: TokenStream) -> TokenStream {
        let mut after_tick = false;
        let elide_one = |token: TokenTree| {
            let is_lifetime = std::mem::replace(
                &mut after_tick,
                matches!(&token, TokenTree::Punct(tick) if tick.as_char() == '\''),
            );
            match token {
                TokenTree::Ident(name) if is_lifetime && name != "static" => {
                    syn::Ident::new("_", name.span()).into()
                }
                TokenTree::Group(group) => {
                    let mut elided =
                        proc_macro2::Group::new(group.delimiter(), elide(group.stream()));
                    elided.set_span(group.span());
                    elided.into()
                }
                other => other,
            }
        };
        tokens.into_iter().map(elide_one).collect()
    }
    syn::parse2(elide(ty.to_token_stream())).unwrap_or_else(|_| ty.clone())
}

pub(crate) fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(paren) => ungrouped(&paren.elem),
        _ => ty,
    }
}

/// The last word of a type's path. A macro cannot resolve types, so this is only ever a guess.
pub(crate) fn type_name(ty: &Type) -> Option<String> {
    match ungrouped(ty) {
        Type::Path(path) => path
            .path
            .segments
            .last()
            .map(|segment| segment.ident.to_string()),
        _ => None,
    }
}

pub(crate) fn only_argument(ty: &Type) -> Option<&Type> {
    let Type::Path(path) = ungrouped(ty) else {
        return None;
    };
    let PathArguments::AngleBracketed(arguments) = &path.path.segments.last()?.arguments else {
        return None;
    };
    match arguments.args.first() {
        Some(GenericArgument::Type(argument)) if arguments.args.len() == 1 => Some(argument),
        _ => None,
    }
}

/// The `T` of an `Option<T>`.
pub(crate) fn inside_option(ty: &Type) -> Option<&Type> {
    if type_name(ty)? != "Option" {
        return None;
    }
    only_argument(ty).map(ungrouped)
}

pub(crate) fn without_option(ty: &Type) -> &Type {
    inside_option(ty).unwrap_or(ungrouped(ty))
}
