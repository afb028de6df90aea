use toolwright::tool;

fn is_short(_: &str) -> Result<(), u32> {
    Ok(())
}

/// Search.
#[tool]
fn search(#[arg(check = is_short)] _query: &str) {}

fn main() {
    let _still_declared = search_tool();
}
