//! A tool loop with the `async-openai` crate.
//!
//! ```sh
//! OPENAI_API_KEY=... cargo run -p toolwright-examples-openai --example openai_loop -- MODEL "What do 3 kettles cost?"
//! ```
//!
//! For a compatible server, such as llama.cpp or vLLM, set `OPENAI_BASE_URL` instead.
//!
//! This loop uses Chat Completions, where OpenAI's reasoning models from GPT-5.6 on refuse tools.
//! They need `Provider::OpenAiResponses`, as in the `codebase_assistant` example.

use anyhow::{Result, bail};
use async_openai::{Client, config::OpenAIConfig};
use toolwright::{Conversation, Provider, Registry, ToolContext, tool};

const MAX_TURNS: usize = 10;

/// Look up what an order would cost, in cents.
#[tool(read_only)]
fn quote(
    /// The product's name, in the singular.
    product: &str,
    /// How many to buy.
    #[arg(default = 1, min = 1, max = 100)]
    quantity: u32,
) -> Result<u32, String> {
    match product.to_lowercase().as_str() {
        "kettle" => Ok(2450 * quantity),
        "teapot" => Ok(1800 * quantity),
        _ => Err(format!("there is no {product}; we sell kettle and teapot")),
    }
}

async fn answer(client: &Client<OpenAIConfig>, model: &str, question: &str) -> Result<String> {
    let registry = Registry::discover()?;
    let ctx = ToolContext::new();
    let mut conversation =
        Conversation::new(Provider::OpenAiStrict).with_system("You work in a kitchen shop.");
    conversation.push_user(question);

    for _ in 0..MAX_TURNS {
        let mut request = conversation.request(&registry)?;
        request["model"] = model.into();
        let response = client
            .chat()
            .create(serde_json::from_value(request)?)
            .await?;

        let reply = conversation.push_reply(&response)?;
        for call in reply.calls() {
            eprintln!("{}({})", call.name(), call.arguments());
        }
        let stop = registry
            .process_tool_invocations(reply.calls(), &mut conversation, &ctx)
            .await;
        if stop || reply.is_final() {
            return Ok(reply.text().into());
        }
    }
    bail!("the model gave no answer in {MAX_TURNS} turns")
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [model, question] = arguments.as_slice() else {
        bail!("usage: openai_loop MODEL QUESTION, with OPENAI_API_KEY or OPENAI_BASE_URL set");
    };
    println!("{}", answer(&Client::new(), model, question).await?);
    Ok(())
}

#[cfg(test)]
mod tests;
