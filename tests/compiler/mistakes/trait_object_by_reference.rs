use toolwright::tool;

trait Repo: Send + Sync {}

/// Search.
#[tool]
fn search(_repo: &dyn Repo) {}

fn main() {
    let _still_declared = search_tool();
}
