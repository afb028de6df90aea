use toolwright::tool;

/// Search.
#[tool]
fn search(_query: impl ToString) {}

fn main() {
    let _still_declared = search_tool();
}
