use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(default = 0, min = 1, max = 100)] _limit: u32) {}

fn main() {
    let _still_declared = search_tool();
}
