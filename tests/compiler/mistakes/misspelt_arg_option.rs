use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(minimum = 1)] _limit: u32) {}

fn main() {
    let _still_declared = search_tool();
}
