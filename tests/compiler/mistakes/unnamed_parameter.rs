use toolwright::tool;

/// Search.
#[tool]
fn search((_x, _y): (i32, i32)) {}

fn main() {
    let _still_declared = search_tool();
}
