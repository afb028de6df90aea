use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(default = "", min_len = 1)] _query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
