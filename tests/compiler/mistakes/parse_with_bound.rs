use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(parse, max = 10)] _amount: u128) {}

fn main() {
    let _still_declared = search_tool();
}
