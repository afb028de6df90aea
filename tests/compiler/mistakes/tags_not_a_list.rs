use toolwright::tool;

/// Search.
#[tool(tags = "read")]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
