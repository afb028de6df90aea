use toolwright::tool;

/// As in axum.
pub struct State<T>(pub T);

/// Search.
#[tool]
fn search(_db: State<u32>) {}

fn main() {
    let _still_declared = search_tool();
}
