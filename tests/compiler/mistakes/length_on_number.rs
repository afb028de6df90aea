use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(min_len = 1)] _limit: Option<u32>) {}

fn main() {
    let _still_declared = search_tool();
}
