use toolwright::tool;

/// Search.
#[tool]
unsafe fn search() {}

fn main() {
    let _still_declared = search_tool();
}
