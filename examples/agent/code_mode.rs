//! Joins two results of 1,000 rows through `run_code`, and counts the characters that a model reads
//! and writes for that, beside those of direct calls. It needs no model: the script stands for one's.
//!
//!     cargo run -p toolwright-examples-agent --example code_mode

use std::error::Error;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use toolwright::{Provider, Registry, ToolContext, tool};
use toolwright_prebuilt::js::{self, RunCodeOptions};

const ROWS: u32 = 1000;

/// "Which countries have the most unpaid?"
const SCRIPT: &str = "
const [customers, orders] = await Promise.all([tools.list_customers(), tools.list_orders()]);
const countries = new Map(customers.map(customer => [customer.id, customer.country]));
const unpaid = {};
for (const order of orders.filter(order => !order.paid)) {
  const country = countries.get(order.customer_id);
  unpaid[country] = (unpaid[country] ?? 0) + order.cents;
}
return Object.entries(unpaid).sort((a, b) => b[1] - a[1]).slice(0, 3);";

#[derive(Serialize, JsonSchema)]
struct Customer {
    id: u32,
    name: String,
    country: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct Order {
    id: u32,
    customer_id: u32,
    cents: u32,
    paid: bool,
}

/// List every customer.
#[tool(read_only, register = false)]
fn list_customers() -> Vec<Customer> {
    let customer = |id| Customer {
        id,
        name: format!("Customer {id}"),
        country: ["DE", "FR", "JP", "PT", "US"][id as usize % 5],
    };
    (0..ROWS).map(customer).collect()
}

/// List every order.
#[tool(read_only, register = false)]
fn list_orders() -> Vec<Order> {
    let order = |id| Order {
        id,
        customer_id: id * 7 % ROWS,
        cents: 500 + id * 37 % 9000,
        paid: id % 3 != 0,
    };
    (0..ROWS).map(order).collect()
}

pub(crate) struct Traffic {
    pub(crate) direct: usize,
    pub(crate) in_code: usize,
}

/// The characters of the definitions, the calls and their results, and the last result.
async fn characters(
    registry: &Registry,
    calls: &[(&str, Value)],
) -> Result<(usize, String), Box<dyn Error>> {
    let mut seen = Value::from(registry.definitions(Provider::OpenAi)?).to_string();
    let mut last = String::new();
    for (name, arguments) in calls {
        let result = registry.call(name, arguments, &ToolContext::new()).await;
        last = result.into_result()?.as_text().to_owned();
        seen += &format!("{name}{arguments}{last}");
    }
    Ok((seen.chars().count(), last))
}

pub(crate) async fn compare() -> Result<Traffic, Box<dyn Error>> {
    let mut registry = Registry::new();
    registry.register_all([list_customers_tool(), list_orders_tool()])?;
    let both = [("list_customers", json!({})), ("list_orders", json!({}))];
    let (direct, _) = characters(&registry, &both).await?;

    registry.register(js::run_code(&registry, RunCodeOptions::default())?)?;
    let (in_code, answer) = characters(&registry, &[("run_code", json!({"code": SCRIPT}))]).await?;
    println!("{answer}");
    Ok(Traffic { direct, in_code })
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    js::init();
    let Traffic { direct, in_code } = compare().await?;
    println!(
        "{direct} characters with direct calls, and {in_code} with run_code: {} times fewer",
        direct / in_code
    );
    Ok(())
}
