//! An MCP server on stdio. Point a client at `cargo run -q --example mcp_server`.

use toolwright::{Registry, mcp::Server, tool};

/// Count the words in a text.
#[tool(read_only)]
fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Server::new(Registry::discover()?).serve_stdio().await?;
    Ok(())
}
