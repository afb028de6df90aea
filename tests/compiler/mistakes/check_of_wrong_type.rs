use toolwright::tool;

fn even(_: &u64) -> Result<(), String> {
    Ok(())
}

/// Search.
#[tool]
fn search(#[arg(check = even)] _limit: u32) {}

fn main() {
    let _still_declared = search_tool();
}
