//! The calls that are measured, and the work behind them, which every subject shares.

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tools_rs::ToolSchema;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Exact,
    Fuzzy,
    Semantic,
}

// Its derive takes no enums.
impl ToolSchema for Mode {
    fn schema() -> serde_json::Value {
        schemars::schema_for!(Self).to_value()
    }
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
pub struct Order {
    customer: Customer,
    address: Address,
    items: Vec<Item>,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
struct Customer {
    name: String,
    email: String,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
struct Address {
    street: String,
    city: String,
    postcode: String,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
struct Item {
    sku: String,
    name: String,
    #[schemars(range(min = 1))]
    quantity: u32,
    price_cents: u64,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
pub struct Found {
    hits: usize,
    mode: Mode,
}

#[derive(Deserialize, Serialize, JsonSchema, ToolSchema)]
pub struct Receipt {
    lines: usize,
    total_cents: u64,
}

pub fn search(query: &str, limit: u32, mode: Mode, tags: &[String]) -> Found {
    Found {
        hits: (query.len() + tags.len()).min(limit as usize),
        mode,
    }
}

pub fn create_order(order: &Order) -> Receipt {
    let total_cents = order
        .items
        .iter()
        .map(|item| u64::from(item.quantity) * item.price_cents)
        .sum();
    Receipt {
        lines: order.items.len(),
        total_cents,
    }
}

// The arguments as owned structs, for the subjects that need them so.

#[derive(Deserialize, JsonSchema)]
pub struct AddArgs {
    pub a: i64,
    pub b: i64,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchArgs {
    #[schemars(length(min = 1))]
    pub query: String,
    #[schemars(range(min = 1, max = 100))]
    pub limit: u32,
    pub mode: Mode,
    pub tags: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct OrderArgs {
    pub order: Order,
}

pub struct Workload {
    pub tool: &'static str,
    pub arguments: String,
    pub is_valid: bool,
}

/// `order:ITEMS`, `order-repaired:ITEMS`, `order-refused:ITEMS` and `unions:DEPTH` take a size.
pub fn named(name: &str) -> Result<Workload> {
    let (kind, size) = name.split_once(':').unwrap_or((name, "20"));
    let size = size.parse()?;
    let (tool, arguments, is_valid) = match kind {
        "add" => ("add", r#"{"a":2,"b":3}"#.to_owned(), true),
        "add-blocking" => ("add_blocking", r#"{"a":2,"b":3}"#.to_owned(), true),
        "add-pending" => ("add_pending", r#"{"a":2,"b":3}"#.to_owned(), true),
        "search" => (
            "search",
            r#"{"query":"green tea leaves","limit":10,"mode":"fuzzy","tags":["hot","herb"]}"#
                .to_owned(),
            true,
        ),
        "search-repaired" => (
            "search",
            r#"{"query":"green tea leaves","limit":"10","mode":"Fuzzy","tags":"hot"}"#.to_owned(),
            true,
        ),
        "search-refused" => (
            "search",
            r#"{"qeury":"green tea leaves","limit":1000,"mode":"fuzy","tags":[]}"#.to_owned(),
            false,
        ),
        "create_order" | "order" => ("create_order", order(size, |_| "2"), true),
        "order-repaired" => ("create_order", order(size, |_| r#""2""#), true),
        // The one fault comes last, so that every step has to read everything.
        "order-refused" => (
            "create_order",
            order(size, |item| if item + 1 == size { "0" } else { "2" }),
            false,
        ),
        "unions" => (
            "walk",
            format!(
                r#"{{"tree":{}true{}}}"#,
                r#"{"c":1,"next":"#.repeat(size),
                "}".repeat(size)
            ),
            false,
        ),
        _ => None.with_context(|| format!("there is no workload named {name}"))?,
    };
    Ok(Workload {
        tool,
        arguments,
        is_valid,
    })
}

fn order(items: usize, quantity: impl Fn(usize) -> &'static str) -> String {
    let mut text = String::with_capacity(items * 100 + 300);
    text += r#"{"order":{"customer":{"name":"Example Trading Company","email":"purchasing.department@example.com"},"#;
    text += r#""address":{"street":"1200 Sample Street, Building 4, Floor 2, N.E., the second door on the left of the old tea warehouse","city":"Sampleton","postcode":"12345-6789"},"items":["#;
    for item in 0..items {
        let comma = if item == 0 { "" } else { "," };
        let number = item % 100;
        let quantity = quantity(item);
        text += &format!(
            r#"{comma}{{"sku":"SKU-00000{number:02}","name":"Loose green tea, tin no. {number:02}","quantity":{quantity},"price_cents":1225}}"#
        );
    }
    text + "]}}"
}
