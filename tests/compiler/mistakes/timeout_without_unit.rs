use toolwright::tool;

/// Search.
#[tool(timeout = 5)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
