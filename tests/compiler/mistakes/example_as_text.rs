use toolwright::tool;

/// Search.
#[tool(example = "tea")]
fn search(_query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
