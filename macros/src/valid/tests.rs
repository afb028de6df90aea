//! One accepted and one rejected case for each rule. The compiler's tests show where the errors
//! point.

use proc_macro2::TokenStream;
use quote::quote;

use crate::ast::{Function, Place, Tool};
use crate::attr::{Options, Scope};

fn mistakes_at(place: Place<'_>, options: TokenStream, item: TokenStream) -> Vec<String> {
    let function: Function = syn::parse2(item).unwrap();
    let mut parsed = Options::default();
    parsed.parse(Scope::Tool, options).unwrap();
    let tool = Tool::from_syn(&function, &parsed, place).unwrap();
    let errors = tool.validate().err().into_iter().flatten();
    errors.map(|error| error.to_string()).collect()
}

fn mistakes(options: TokenStream, parameters: TokenStream) -> Vec<String> {
    let item = quote!(#[doc = "Do it."] fn run(#parameters) {});
    mistakes_at(Place::Free, options, item)
}

#[track_caller]
fn assert_one(found: &[String], start: &str) {
    assert!(
        matches!(found, [only] if only.starts_with(start)),
        "{found:?}"
    );
}

#[track_caller]
fn accepts(parameters: TokenStream) {
    assert_eq!(mistakes(quote!(), parameters), [""; 0]);
}

#[track_caller]
fn refuses(parameters: TokenStream, start: &str) {
    assert_one(&mistakes(quote!(), parameters), start);
}

#[test]
fn a_default_may_equal_a_bound_but_not_pass_it() {
    accepts(quote!(#[arg(default = -5, min = -5, max = -5)] n: i32));
    refuses(
        quote!(#[arg(default = -6, min = -5)] n: i32),
        "this default breaks `min = -5`",
    );
    refuses(
        quote!(#[arg(default = 0.51, max = 0.5)] n: f64),
        "this default breaks `max = 0.5`",
    );
}

#[test]
fn the_length_of_a_default_is_in_characters() {
    accepts(quote!(#[arg(default = "ééé", max_len = 3)] text: &str));
    refuses(
        quote!(#[arg(default = "ééé", max_len = 2)] text: &str),
        "this default breaks `max_len = 2`",
    );
}

#[test]
fn what_a_constant_or_an_unknown_type_hides_is_left_to_the_registry() {
    accepts(quote!(#[arg(default = 5, min = LOW, max = HIGH)] n: u32));
    accepts(quote!(#[arg(min = 1, max_len = 3, pattern = "a")] n: Amount));
    accepts(quote!(#[arg(schema_with = as_number, min = 1)] n: String));
}

#[test]
fn a_rule_suits_what_the_model_sends_and_not_the_rust_type() {
    accepts(quote!(#[arg(parse, max_len = 40, pattern = "^[0-9]+$")] n: u128));
    accepts(quote!(#[arg(parse, max_len = 3)] versions: Vec<Version>));
    refuses(
        quote!(#[arg(parse, max = 3)] n: u128),
        "`max` bounds a number, and `parse` takes text",
    );
}

#[test]
fn a_format_is_for_text_or_a_list() {
    accepts(quote!(#[arg(format = "email")] to: Option<&str>));
    accepts(quote!(#[arg(format = "email")] to: Vec<String>));
    refuses(
        quote!(#[arg(format = "email")] to: Option<bool>),
        "`format` applies to text",
    );
}

#[test]
fn one_bound_is_enough_to_clamp() {
    accepts(quote!(#[arg(max = 9, clamp)] n: u32));
    accepts(quote!(#[arg(clamp = false)] n: u32));
    refuses(quote!(#[arg(clamp)] n: u32), "`clamp` moves a number");
}

#[test]
fn no_two_keys_are_the_same_however_they_are_written() {
    let twice = "two parameters are named `id`";
    refuses(quote!(id: u32, _id: u32), twice);
    refuses(quote!(r#id: u32, #[arg(alias = "id")] key: u32), twice);
    refuses(quote!(#[arg(alias = "id", alias = "id")] key: u32), twice);
    accepts(quote!(#[arg(rename = "key", alias = "id")] id: u32));
    accepts(quote!(id: u32, #[arg(flatten)] _id: Page));
}

#[test]
fn an_example_names_only_what_a_model_sends() {
    let parameters = quote!(#[arg(rename = "q", alias = "text")] query: &str, db: State<Db>);
    let of = |example| mistakes(quote!(example(#example = 1)), parameters.clone());
    assert_eq!(of(quote!(q)), [""; 0]);
    for key in [quote!(query), quote!(text), quote!(db)] {
        let expected = format!("the model sends no parameter `{key}`; write one of `q`");
        assert_eq!(of(key), [expected]);
    }
    let flattened = quote!(#[arg(flatten)] page: Page);
    assert_eq!(mistakes(quote!(example(size = 1)), flattened), [""; 0]);
}

#[test]
fn a_name_may_have_64_characters() {
    let named = |length| {
        let name = "a".repeat(length);
        mistakes(quote!(name = #name), quote!())
    };
    assert_eq!(named(64), [""; 0]);
    assert_one(&named(65), "some providers would refuse this name");
}

#[test]
fn a_receiver_must_be_shared() {
    let taking = |receiver| {
        let item = quote!(#[doc = "Do it."] fn run(#receiver) {});
        mistakes_at(Place::Impl(None), quote!(), item)
    };
    for shared in [
        quote!(&self),
        quote!(self: &Self),
        quote!(self: std::sync::Arc<Self>),
        quote!(self: &Arc<Self>),
    ] {
        assert_eq!(taking(shared), [""; 0]);
    }
    for owned in [
        quote!(self),
        quote!(&mut self),
        quote!(self: &mut Self),
        quote!(self: Rc<Self>),
    ] {
        assert_one(&taking(owned), "calls share the value");
    }
}

#[test]
fn separate_mistakes_are_all_reported() {
    let found = mistakes(
        quote!(read_only, destructive),
        quote!(#[arg(min = 1)] a: &str, b: &mut u32),
    );
    assert_eq!(found.len(), 3, "{found:?}");
}

#[test]
fn a_type_parameter_hides_the_mistakes_that_follow_from_it() {
    let item = quote!(
        fn run<T>(a: &mut T) {}
    );
    assert_one(
        &mistakes_at(Place::Free, quote!(), item),
        "a tool has one schema",
    );
}
