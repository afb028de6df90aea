//! Declares two tools, shows what a model would see, and runs a good, a repaired and a refused call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Filter, Provider, Registry, State, ToolContext, tool};

struct Catalogue(Vec<&'static str>);

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    /// The whole name must match.
    Exact,
    /// Any part of the name may match.
    Fuzzy,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    name: &'static str,
}

/// Search the catalogue.
#[tool(tags = ["shop", "read"], read_only)]
async fn search(
    /// Words to look for.
    #[arg(min_len = 1)]
    query: &str,
    /// Most results to return.
    #[arg(default = 10, min = 1, max = 100)]
    limit: usize,
    mode: Option<Mode>,
    catalogue: State<Catalogue>,
) -> Vec<Hit> {
    let matches =
        |name: &&str| *name == query || (mode != Some(Mode::Exact) && name.contains(query));
    let names = catalogue.0.iter().copied().filter(matches);
    names.take(limit).map(|name| Hit { name }).collect()
}

/// Cancel an order.
#[tool(tags = ["shop", "write"], destructive)]
fn cancel_order(id: u64) -> String {
    format!("Order {id} is cancelled.")
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let all = Registry::discover()?;
    let reader = all.filter(&Filter::any_tag(["read"]));
    println!("Discovered: {:?}", all.names());
    println!("Tagged `read`: {:?}", reader.names());

    println!("\nWhat a model sees:");
    for definition in reader.definitions(Provider::Mcp)? {
        println!("{definition:#}");
    }

    let ctx = ToolContext::new().with_state(Catalogue(vec!["green tea", "black tea", "coffee"]));
    for (title, arguments) in [
        ("A good call", r#"{"query": "tea"}"#),
        (
            "A repaired call",
            r#"{"query": "tea", "limit": "1", "mode": "Fuzzy"}"#,
        ),
        (
            "A refused call",
            r#"{"qeury": "tea", "limit": 1000, "mode": "fuzy"}"#,
        ),
    ] {
        let result = reader.call("search", arguments, &ctx).await;
        println!("\n{title}: {arguments}");
        for repair in result.repairs() {
            println!("(repaired {repair})");
        }
        println!("{}", result.text());
    }
    Ok(())
}
