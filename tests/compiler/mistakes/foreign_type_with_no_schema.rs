use toolwright::tool;

/// Search.
#[tool]
fn search(_zone: std::cmp::Ordering) {}

fn main() {
    let _still_declared = search_tool();
}
