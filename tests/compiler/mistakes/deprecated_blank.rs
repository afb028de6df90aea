use toolwright::tool;

/// Search.
#[tool(deprecated = "")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
