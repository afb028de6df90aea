use toolwright::tool;

fn date_schema(_: &mut schemars::SchemaGenerator) -> String {
    String::new()
}

/// Search.
#[tool]
fn search(#[arg(schema_with = date_schema)] _day: u32) {}

fn main() {
    let _still_declared = search_tool();
}
