use toolwright::tool;

/// Search.
#[tool(prefix = "shop_")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
