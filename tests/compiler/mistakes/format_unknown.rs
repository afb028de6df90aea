use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(format = "e-mail")] _to: &str) {}

fn main() {
    let _still_declared = search_tool();
}
