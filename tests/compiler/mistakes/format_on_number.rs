use toolwright::tool;

/// Search.
#[tool]
fn search(#[arg(format = "date")] _year: u32) {}

fn main() {
    let _still_declared = search_tool();
}
