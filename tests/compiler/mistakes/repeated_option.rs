use toolwright::tool;

/// Search.
#[tool(tags = ["a"], tags = ["b"])]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
