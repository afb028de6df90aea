//! What the main forms expand to, so that a change to generated code shows in review.

#[path = "../../../tests/release/snapshot.rs"]
mod snapshot;

use proc_macro2::TokenStream;
use quote::quote;

use super::{function, group};
use crate::attr::Scope;

#[track_caller]
fn assert_expands(name: &str, expansion: TokenStream) {
    let text = prettyplease::unparse(&syn::parse2(expansion).unwrap());
    assert!(!text.contains("compile_error"), "{text}");
    snapshot::assert_matches(&format!("tests/compiler/expansions/{name}.txt"), &text);
}

#[test]
fn a_sync_function() {
    let item = quote! {
        /// Add two numbers.
        pub fn add(a: i64, #[arg(default = 1, max = 100)] b: i64) -> i64 { a + b }
    };
    assert_expands("sync_function", function(Scope::Tool, quote!(), item));
}

#[test]
fn an_async_function_with_options_and_injection() {
    let options = quote!(
        tags = ["read"],
        read_only,
        alias = "find",
        example(query = "tea"),
        register = false
    );
    let item = quote! {
        /// Search.
        async fn search(
            /// What to look for.
            #[arg(min_len = 1, check = is_plain)] query: &str,
            db: State<dyn Db>,
            ctx: &ToolContext,
        ) -> Result<Vec<Hit>, DbError> { db.search(query, ctx).await }
    };
    assert_expands("async_function", function(Scope::Tool, options, item));
}

#[test]
fn each_way_to_read_a_parameter() {
    let item = quote! {
        /// Change a ticket.
        fn update(
            #[arg(alias = "ticket")] id: u32,
            labels: Option<&[String]>,
            note: Option<Option<String>>,
            #[arg(parse, default = "1.0.0")] version: Version,
            #[arg(schema_with = date_schema)] due: Option<Date>,
            #[arg(flatten)] page: Page,
        ) {}
    };
    assert_expands("parameters", function(Scope::Tool, quote!(), item));
}

#[test]
fn an_impl_block() {
    let item = quote! {
        impl Shop {
            /// Count the stock.
            #[tool(tags = ["count"])]
            pub fn stock(&self) -> u32 { self.stock }

            /// Order more.
            #[tool(read_only = false)]
            async fn order(self: Arc<Self>, amount: u32) {}
        }
    };
    let options = quote!(prefix = "shop_", tags = ["shop"], read_only);
    assert_expands("impl_block", group(options, item));
}

#[test]
fn an_inline_module() {
    let item = quote! {
        mod shop {
            /// Open the shop.
            #[tool(idempotent)]
            fn open() {}
        }
    };
    assert_expands("module", group(quote!(prefix = "shop_"), item));
}

#[test]
fn a_resource() {
    let options = quote!("shop://orders/{id}", media_type = "text/csv", list = orders);
    let item = quote! {
        /// One order.
        fn order(#[arg(complete = ids)] id: u32) -> Option<String> { None }
    };
    assert_expands("resource", function(Scope::Resource, options, item));
}

#[test]
fn a_prompt() {
    let item = quote! {
        /// Review a piece of code.
        fn review(code: &str) -> String { code.to_owned() }
    };
    assert_expands("prompt", function(Scope::Prompt, quote!(), item));
}
