//! An MCP server on stdio. Point a client at `cargo run -q -p toolwright-examples-mcp --example mcp_server`.

use toolwright::mcp::{Server, prompt, resource};
use toolwright::tool;

/// Count the words in a text.
#[tool(read_only)]
fn count_words(text: &str) -> usize {
    text.split_whitespace().count()
}

/// The meaning of a word.
#[resource("words://meanings/{word}")]
fn meaning(word: &str) -> Option<&'static str> {
    (word == "terse").then_some("Using few words.")
}

/// Shorten a text.
#[prompt]
fn shorten(text: &str, #[arg(default = 50, min = 1)] words: u32) -> String {
    format!("Rewrite this in at most {words} words:\n\n{text}")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    Server::discover()?.serve_stdio().await?;
    Ok(())
}
