//! The `#[tool]`, `#[tools]`, `#[resource]` and `#[prompt]` attributes. Use them through the `toolwright` crate.
//!
//! They work in four stages: `attr` reads the attributes, `ast` makes a model of the item, `valid`
//! checks the model, and `expand` writes code from it without failing.

mod ast;
mod attr;
mod errors;
mod expand;
mod valid;

use proc_macro::TokenStream;

use attr::Scope;

#[doc = include_str!("tool.md")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Scope::Tool, options.into(), item.into()).into()
}

#[doc = include_str!("tools.md")]
#[proc_macro_attribute]
pub fn tools(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::group(options.into(), item.into()).into()
}

#[doc = include_str!("resource.md")]
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Scope::Resource, options.into(), item.into()).into()
}

#[doc = include_str!("prompt.md")]
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(Scope::Prompt, options.into(), item.into()).into()
}
