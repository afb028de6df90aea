use toolwright::mcp::resource;

pub async fn all(
    _: toolwright::ToolContext,
) -> Result<Vec<toolwright::mcp::Instance>, toolwright::ToolError> {
    Ok(Vec::new())
}

/// The terms.
#[resource("shop://terms", list = all)]
fn terms() -> &'static str {
    "Returns are free."
}

fn main() {
    let _still_declared = terms_resource();
}
