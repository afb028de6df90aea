use toolwright::tool;

#[derive(serde::Serialize)]
struct Oops;

/// Search.
#[tool]
fn search() -> Result<u32, Oops> {
    Err(Oops)
}

fn main() {
    let _still_declared = search_tool();
}
