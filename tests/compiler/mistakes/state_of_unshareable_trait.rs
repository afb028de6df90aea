use toolwright::{State, tool};

trait Repo {}

/// Search.
#[tool]
fn search(_repo: State<dyn Repo>) {}

fn main() {
    let _still_declared = search_tool();
}
