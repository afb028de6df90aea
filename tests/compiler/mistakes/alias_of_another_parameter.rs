use toolwright::tool;

/// Search.
#[tool]
fn search(_query: &str, #[arg(alias = "query")] _text: &str) {}

fn main() {
    let _still_declared = search_tool();
}
