use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(clamp)] _limit: u32) {}

fn main() {
    let _still_declared = search_tool();
}
