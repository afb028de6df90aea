use toolwright::tool;

#[derive(serde::Deserialize, schemars::JsonSchema)]
enum Mode {
    Exact,
}

/// Search.
#[tool]
fn search(#[arg(default)] _mode: Mode) {}

fn main() {
    let _still_declared = search_tool();
}
