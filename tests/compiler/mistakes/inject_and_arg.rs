use toolwright::tool;

/// Search.
#[tool]
fn search(#[inject] #[arg(default)] _user: String) {}

fn main() {
    let _still_declared = search_tool();
}
