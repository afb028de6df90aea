use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(min = 100, max = 1)] _limit: u32) {}

fn main() {
    let _still_declared = search_tool();
}
