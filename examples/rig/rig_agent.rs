//! Gives a Toolwright registry to a rig agent. rig runs the loop, and the registry runs each call.
//!
//! ```sh
//! cargo run -p toolwright-examples-rig --example rig_agent -- http://127.0.0.1:8080/v1 MODEL "What do 3 kettles cost?"
//! ```
//!
//! The URL is that of a Chat Completions server. For a hosted one, set `OPENAI_API_KEY` and turn on
//! rig's `rustls` feature.

use anyhow::{Result, bail};
use rig::AgentBuilder;
use rig::message::ToolName;
use rig::providers::openai::OpenAIConfig;
use rig::tool::{DynamicTool, ToolExecutionError, ToolOutput};
use toolwright::{Provider, Registry, Tool, ToolContext, tool};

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
    match product {
        "kettle" => Ok(2450 * quantity),
        "teapot" => Ok(1800 * quantity),
        _ => Err(format!("there is no {product}; we sell kettle and teapot")),
    }
}

/// Wraps one of the registry's tools for rig. Only a result's text is passed on, not its images.
fn rig_tool(tool: &Tool, registry: &Registry, ctx: &ToolContext) -> Result<DynamicTool> {
    let name = tool.name().to_owned();
    let registry = registry.clone();
    let ctx = ctx.clone();
    Ok(DynamicTool::new(
        ToolName::new(tool.name())?,
        tool.description(),
        tool.schema_for(Provider::OpenAi)?,
        move |arguments| {
            let name = name.clone();
            let registry = registry.clone();
            let ctx = ctx.clone();
            Box::pin(async move {
                // Calling the tool itself would skip the registry's policy.
                let result = registry.call(&name, arguments, &ctx).await;
                if result.is_error() {
                    // `from_error` would hide the message, which tells the model what to fix.
                    return Err(ToolExecutionError::other(result.text()));
                }
                Ok(ToolOutput::text(result.text()))
            })
        },
    ))
}

async fn answer(
    registry: &Registry,
    server: OpenAIConfig,
    model: &str,
    question: &str,
) -> Result<String> {
    // All the tools share one context, so that taint from one call applies to the next.
    let ctx = ToolContext::new();
    let tools = registry
        .tools()
        .into_iter()
        .map(|tool| rig_tool(tool, registry, &ctx))
        .collect::<Result<_>>()?;
    let agent = AgentBuilder::new(server.client().chat(model))
        .preamble("You work in a kitchen shop.")
        .dynamic_tools(tools)
        .build();
    Ok(agent.prompt(question).max_turns(MAX_TURNS).await?.output())
}

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [url, model, question] = arguments.as_slice() else {
        bail!("usage: rig_agent BASE_URL MODEL QUESTION");
    };
    let key = std::env::var("OPENAI_API_KEY").unwrap_or_else(|_| "none".into());
    let server = OpenAIConfig::new(key).with_base_url(url);
    let registry = Registry::discover()?;
    println!("{}", answer(&registry, server, model, question).await?);
    Ok(())
}

#[cfg(test)]
mod tests;
