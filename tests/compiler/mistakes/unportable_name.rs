use toolwright::tool;

/// Search.
#[tool(name = "shop.search")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
