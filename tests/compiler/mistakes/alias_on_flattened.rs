use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Page {}

/// Search.
#[tool]
fn search(#[arg(flatten, alias = "p")] _page: Page) {}

fn main() {
    let _still_declared = search_tool();
}
