use toolwright::tool;

pub async fn queries(
    _: toolwright::mcp::Completion,
    _: toolwright::ToolContext,
) -> Result<Vec<String>, toolwright::ToolError> {
    Ok(Vec::new())
}

/// Search.
#[tool]
fn search(#[arg(complete = queries)] query: &str) -> String {
    query.to_owned()
}

fn main() {
    let _still_declared = search_tool();
}
