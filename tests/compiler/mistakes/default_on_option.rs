use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(default = "en")] _language: Option<String>) {}

fn main() {
    let _still_declared = search_tool();
}
