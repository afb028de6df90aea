use toolwright::tool;

/// Search.
#[tool(alias = find)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
