use toolwright::tool;

/// Search.
#[tool(inline)]
async fn search() {}

fn main() {
    let _still_declared = search_tool();
}
