use toolwright::tool;

/// Search.
#[tool]
fn search(#[inject(key = "db")] _db: toolwright::State<u32>) {}

fn main() {
    let _still_declared = search_tool();
}
