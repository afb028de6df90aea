use toolwright::tool;

struct Db;

/// Search.
#[tool]
fn search(#[inject] _db: Db) {}

fn main() {
    let _still_declared = search_tool();
}
