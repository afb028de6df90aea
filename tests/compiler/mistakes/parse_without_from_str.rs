use toolwright::tool;

struct Version;

/// Search.
#[tool]
fn search(#[arg(parse)] _version: Version) {}

fn main() {
    let _still_declared = search_tool();
}
