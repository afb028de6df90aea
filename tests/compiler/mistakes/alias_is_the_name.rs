use toolwright::tool;

/// Search.
#[tool(alias = "search")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
