use toolwright::tool;

/// Search.
#[tool(cache = true)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
