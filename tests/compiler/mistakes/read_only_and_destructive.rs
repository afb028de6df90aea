use toolwright::tool;

/// Search.
#[tool(read_only, destructive)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
