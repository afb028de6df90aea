use toolwright::tool;

struct Db;

/// Search.
#[tool]
async fn search(_db: &Db) {}

fn main() {
    let _still_declared = search_tool();
}
