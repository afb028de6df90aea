use toolwright::tool;

struct Date;

fn date_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "string"})
}

/// Search.
#[tool]
fn search(#[arg(schema_with = date_schema)] _day: Date) {}

fn main() {
    let _still_declared = search_tool();
}
