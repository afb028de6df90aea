use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(parse, schema_with = text)] _amount: u128) {}

fn main() {
    let _still_declared = search_tool();
}
