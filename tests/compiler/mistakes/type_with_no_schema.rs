use toolwright::tool;

#[derive(serde::Deserialize)]
struct Query;

/// Search.
#[tool]
fn search(_query: Query) {}

fn main() {
    let _still_declared = search_tool();
}
