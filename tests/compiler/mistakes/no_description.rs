use toolwright::tool;

#[tool]
fn search() {}

fn main() {
    let _still_declared = search_tool();
}
