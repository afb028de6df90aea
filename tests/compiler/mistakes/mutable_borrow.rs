use toolwright::tool;

/// Search.
#[tool]
fn search(_tags: &mut Vec<String>) {}

fn main() {
    let _still_declared = search_tool();
}
