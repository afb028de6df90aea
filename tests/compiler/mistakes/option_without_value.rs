use toolwright::tool;

/// Search.
#[tool(name)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
