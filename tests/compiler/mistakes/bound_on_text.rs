use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(max = 100)] _query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
