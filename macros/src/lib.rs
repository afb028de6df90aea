//! The `#[tool]` and `#[tools]` attributes. Use them through the `toolwright` crate.
//!
//! They work in four stages: `attr` reads the attributes, `ast` makes a model of the item, `valid`
//! checks the model, and `expand` writes code from it without failing.

mod ast;
mod attr;
mod errors;
mod expand;
mod valid;

use proc_macro::TokenStream;

#[doc = include_str!("tool.md")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::function(options.into(), item.into()).into()
}

#[doc = include_str!("tools.md")]
#[proc_macro_attribute]
pub fn tools(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::group(options.into(), item.into()).into()
}
