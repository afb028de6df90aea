use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(alias = "")] _query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
