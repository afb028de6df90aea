use toolwright::tool;

/// Search.
#[tool]
fn search<T: ToString>(query: T) -> String {
    query.to_string()
}

fn main() {
    let _still_declared = search_tool();
}
