use toolwright::tool;

/// Search.
#[tool(alias = "find things")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
