use toolwright::tool;

/// Search.
#[tool]
fn search(_query: &'static str) {}

fn main() {
    let _still_declared = search_tool();
}
