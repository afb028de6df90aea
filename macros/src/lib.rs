//! The `#[tool]` and `#[tools]` attributes. Use them through the `toolwright` crate.
//!
//! Each works in three steps: parse the options and the signature into a model, check it, and
//! expand it with code that cannot fail.

mod arg_options;
mod checks;
mod docs;
mod expand;
mod function;
mod methods;
mod model;
mod options;
mod parameter;
mod syntax;

use proc_macro::TokenStream;

#[doc = include_str!("tool.md")]
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    function::expand(options.into(), item.into()).into()
}

/// Makes tools of the methods in an `impl` block that are marked [`#[tool]`](macro@tool).
///
/// The type gains `fn into_tools(self) -> Vec<Tool>`, with the visibility of its most visible
/// tool. This is how a tool gets options and secrets. Such tools are never discovered; register
/// them. They share the one value, so they take `&self`.
///
/// ```
/// use toolwright::{Registry, tool, tools};
///
/// struct Shop {
///     stock: u32,
/// }
///
/// #[tools]
/// impl Shop {
///     /// Count the items in stock.
///     #[tool(read_only)]
///     async fn stock(&self) -> u32 {
///         self.stock
///     }
/// }
///
/// let mut registry = Registry::new();
/// registry.register_all(Shop { stock: 3 }.into_tools())?;
/// # Ok::<(), toolwright::NameClash>(())
/// ```
///
/// Its one option is `crate = path`, which it passes on to every tool.
#[proc_macro_attribute]
pub fn tools(options: TokenStream, item: TokenStream) -> TokenStream {
    methods::expand(options.into(), item.into()).into()
}
