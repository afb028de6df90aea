use toolwright::tool;

/// Search.
#[tool(metadata = "ops")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
