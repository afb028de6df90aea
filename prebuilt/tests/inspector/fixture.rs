//! A program with one tool for each thing that the page can do.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::mcp::{prompt, resource};
use toolwright::{Filter, Output, Progress, Registry, Tool, ToolContext, ToolError, cli, tool};

/// The number of tools that it has.
pub(crate) const SIZE_VARIABLE: &str = "TOOLWRIGHT_TEST_INSPECTED_TOOLS";

const MARKUP: &str =
    r#"<script>window.injected = 1</script><img src=x onerror="window.injected = 1">"#;

static DELETED: AtomicUsize = AtomicUsize::new(0);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Customer {
    name: String,
    /// Where the receipt goes.
    email: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Item {
    #[schemars(pattern(r"^[A-Z]-\d+$"))]
    sku: String,
    #[schemars(range(min = 1, max = 99))]
    quantity: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "by", rename_all = "lowercase")]
enum Payment {
    Cash,
    Card { last_digits: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Speed {
    Standard,
    Express,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Category {
    name: String,
    parent: Option<Box<Category>>,
}

/// Place an order for a customer, and return it as it was stored.
#[tool(tags = ["shop", "write"], example(customer = {"name": "Ana"}, items = [{"sku": "T-1", "quantity": 2}]))]
#[allow(clippy::too_many_arguments)]
fn place_order(
    customer: Customer,
    /// What to send.
    #[arg(min_len = 1)]
    items: Vec<Item>,
    payment: Option<Payment>,
    #[arg(default = Speed::Standard)] speed: Speed,
    gift: Option<bool>,
    reference: Option<u64>,
    labels: Option<BTreeMap<String, u8>>,
    category: Option<Category>,
) -> Value {
    let mut order = json!({"customer": customer.name, "items": items, "payment": payment, "speed": speed,
        "gift": gift, "reference": reference, "labels": labels, "category": category});
    order
        .as_object_mut()
        .unwrap()
        .retain(|_, value| !value.is_null());
    order
}

/// Draw last week's sales.
#[tool(tags = ["shop", "read"], read_only)]
fn chart(#[arg(rename = "weeks")] _weeks: Option<(u8, u8)>) -> Output {
    let svg = r##"<svg xmlns="http://www.w3.org/2000/svg" width="240" height="90"><script>window.top.injected = 1</script>
        <path fill="#4a7be0" d="M20 90V50h40v40M75 90V25h40v65M130 90V40h40v50M185 90V10h40v80"/></svg>"##;
    Output::text("Sales rose by 12%.").with_image("image/svg+xml", svg)
}

/// Import the catalogue, which goes on until it is cancelled.
#[tool(tags = ["shop"])]
async fn import_catalogue(ctx: &ToolContext) {
    ctx.report_progress(
        Progress::new(3)
            .with_total(10)
            .with_message("reading teas.csv"),
    );
    std::future::pending().await
}

#[derive(Deserialize, JsonSchema)]
struct Table {
    /// How many are coming.
    guests: u8,
    outside: bool,
}

/// Book a table.
#[tool]
async fn book_table(ctx: &ToolContext) -> Result<String, ToolError> {
    let Table { guests, outside } = ctx.ask("table", format!("Which table? {MARKUP}")).await?;
    Ok(format!("booked for {guests}, outside: {outside}"))
}

/// Pay a customer back.
#[tool(tags = ["shop", "write"], needs_approval, destructive)]
fn refund(cents: u32, #[arg(rename = "notify", default = true)] _notify: bool) -> String {
    format!("paid {cents}")
}

/// Delete an order.
#[tool(tags = ["shop", "write"], destructive)]
fn delete_order(id: u32, #[arg(rename = "notify", default = true)] _notify: bool) -> String {
    format!(
        "deletion {} was of order {id}",
        DELETED.fetch_add(1, Ordering::SeqCst) + 1
    )
}

/// Log in.
#[tool(read_only)]
fn login(user: &str, #[arg(secret)] password: &str) -> String {
    format!("{user} has a password of {} bytes", password.len())
}

/// An order's status.
#[resource("shop://orders/{id}")]
fn order(id: u32) -> String {
    format!("Order {id} has shipped.")
}

/// Write to a customer.
#[prompt]
fn apology(name: &str) -> String {
    format!("Apologise to {name}.")
}

fn with_markup() -> Tool {
    let schema = json!({"properties": {
        MARKUP: {"type": "string", "description": MARKUP, "default": MARKUP},
        "choice": {"enum": [MARKUP]},
        "__proto__": {"type": "integer"},
    }});
    let tool = Tool::from_schema("markup", MARKUP, schema, |_, _| async { Ok(MARKUP) });
    tool.unwrap().with_title(MARKUP).with_tags([MARKUP])
}

pub(crate) fn run(size: usize) -> ExitCode {
    let mut registry = Registry::discover()
        .unwrap()
        .filter(&Filter::from_crate("inspector"));
    registry.register(with_markup()).unwrap();
    for number in registry.tools().len()..size {
        let tool = place_order_tool()
            .with_name(format!("branch_{number}_order"))
            .unwrap();
        registry
            .register(tool.with_tags([format!("region-{}", number % 10)]))
            .unwrap();
    }
    cli::run(registry)
}
