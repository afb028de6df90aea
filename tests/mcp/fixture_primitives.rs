//! The resources and prompts that the tests serve.

use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::mcp::{Completion, Instance, Message, Prompt, Server, prompt, resource};
use toolwright::{AskError, Output, State, ToolContext, ToolError, tool};

use crate::fixture::PNG;

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Currency {
    Eur,
    Gbp,
    Usd,
}

#[derive(Serialize)]
struct Order {
    id: u32,
    currency: Currency,
}

async fn orders(_: ToolContext) -> Result<Vec<Instance>, ToolError> {
    let order = |id| Instance::new(format!("Order {id}")).with_value("id", id);
    Ok(vec![order(7), order(8)])
}

/// One order.
#[resource("shop://orders/{id}{?currency}", list = orders, tags = ["shop"], cache_ms = 5000)]
fn order(#[arg(max = 100)] id: u32, currency: Option<Currency>) -> Option<Order> {
    let currency = currency.unwrap_or(Currency::Eur);
    [7, 8].contains(&id).then_some(Order { id, currency })
}

/// What the program's filter hides.
#[resource("shop://costs", tags = ["internal"])]
fn costs() -> u32 {
    3
}

async fn cities(so_far: Completion, _: ToolContext) -> Result<Vec<String>, ToolError> {
    let all = match so_far.argument("country") {
        Some("PT") => ["Lisbon", "Porto"],
        _ => ["London", "Paris"],
    };
    let fitting = all.into_iter().filter(|it| it.starts_with(so_far.typed()));
    Ok(fitting.map(String::from).collect())
}

/// Plan a trip.
#[prompt(tags = ["shop"])]
fn trip(
    /// Where to.
    #[arg(complete = cities)]
    city: &str,
    country: Option<&str>,
    #[arg(default = 2, max = 14)] days: u8,
) -> Vec<Message> {
    let country = country.unwrap_or("any country");
    vec![
        Message::user(format!("{days} days in {city}, {country}")),
        Message::assistant("Gladly."),
    ]
}

/// Say that a resource has changed.
#[tool]
async fn touch(uri: &str, server: State<OnceLock<Server>>) {
    server.get().unwrap().notifier().resource_updated(uri);
}

// The conformance suite asks for the rest by name.

/// Some text.
#[resource("test://static-text")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image.
#[resource("test://static-binary", media_type = "image/png")]
fn static_binary() -> &'static [u8] {
    PNG
}

/// Data for an id.
#[resource("test://template/{id}/data")]
fn template(id: &str) -> Value {
    json!({"id": id, "templateTest": true, "data": format!("Data for ID: {id}")})
}

/// Something to subscribe to.
#[resource("test://watched-resource")]
fn watched() -> &'static str {
    "Watched."
}

/// A prompt without arguments.
#[prompt]
fn test_simple_prompt() -> &'static str {
    "This is a simple prompt for testing."
}

/// A prompt with arguments.
#[prompt]
fn test_prompt_with_arguments(#[arg(complete = cities)] arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

/// A prompt with a resource in it.
#[prompt]
fn test_prompt_with_embedded_resource(#[arg(rename = "resourceUri")] uri: &str) -> Output {
    let text = "Embedded resource content for testing.";
    Output::default()
        .with_resource(uri, "text/plain", text)
        .with_text("Please process the embedded resource above.")
}

/// A prompt with an image in it.
#[prompt]
fn test_prompt_with_image() -> Output {
    Output::image("image/png", PNG).with_text("Please analyze the image above.")
}

#[derive(Deserialize, JsonSchema)]
struct Background {
    context: String,
}

/// A prompt that asks first.
#[prompt]
async fn test_input_required_result_prompt(ctx: &ToolContext) -> Result<String, AskError> {
    let Background { context } = ctx.ask("user_context", "What is it about?").await?;
    Ok(format!("Bear this in mind: {context}"))
}

/// Add a prompt named `added`.
#[tool]
async fn test_trigger_prompt_change(server: State<OnceLock<Server>>) -> anyhow::Result<()> {
    let added = Prompt::from_schema("added", "A new one.", json!({}), |_, _| async { Ok("Hi.") })?;
    let all = Prompt::discover().into_iter().chain([added]);
    Ok(server.get().unwrap().set_prompts(all)?)
}

/// Run only for a client that has sampling.
#[tool]
async fn test_missing_capability() {}

/// Ask, where a server must not send a request of its own.
#[tool(read_only)]
async fn test_streaming_elicitation(ctx: &ToolContext) -> Result<bool, AskError> {
    ctx.ask("go_on", "Go on?").await
}

/// Log, which a client that has not asked for logs must not see.
#[tool]
async fn test_logging_tool() {
    tracing::info!("a line for the operator");
}
