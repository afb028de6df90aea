use toolwright::tool;

struct Hit;

/// Search.
#[tool]
async fn search() -> Vec<Hit> {
    vec![Hit]
}

fn main() {
    let _still_declared = search_tool();
}
