use toolwright::{Structured, tool};

struct Hit;

/// Search.
#[tool]
fn search() -> Structured<Hit> {
    Structured::new(Hit)
}

fn main() {
    let _still_declared = search_tool();
}
