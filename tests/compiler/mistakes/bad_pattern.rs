use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(pattern = "^[a-z")] _query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
