use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(pattern = "^a")] _tags: &[String]) {}

fn main() {
    let _still_declared = search_tool();
}
