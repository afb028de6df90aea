use toolwright::tool;

/// Search.
#[tool(readonly)]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
