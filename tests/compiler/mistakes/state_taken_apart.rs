use toolwright::{State, tool};

/// Search.
#[tool]
fn search(State(_db): State<u32>) {}

fn main() {
    let _still_declared = search_tool();
}
