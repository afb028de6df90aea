use toolwright::tool;

/// Search.
#[tool]
fn search() -> Option<Result<u32, String>> {
    None
}

fn main() {
    let _still_declared = search_tool();
}
