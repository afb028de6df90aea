use toolwright::tool;

/// Search.
#[tool]
fn search(#[cfg(unix)] _mode: u32) {}

fn main() {
    let _still_declared = search_tool();
}
