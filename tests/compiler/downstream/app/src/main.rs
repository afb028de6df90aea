//! A user's program, with no async runtime of its own.

#![deny(warnings)]
#![forbid(unsafe_code)]

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::{Filter, Registry, State, ToolContext, tool};

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Exact,
    Fuzzy,
    Semantic,
}

#[derive(Serialize, JsonSchema)]
struct Hit {
    name: String,
}

struct Db;

type DbError = std::io::Error;

impl Db {
    async fn find(&self, query: &str, mode: Option<Mode>, limit: u32) -> Result<Vec<Hit>, DbError> {
        let names = std::future::ready(["green tea", "black tea"]).await.into_iter();
        let names = names.filter(|name| mode == Some(Mode::Fuzzy) && name.contains(query));
        let hits = names.map(|name| Hit { name: name.to_owned() });
        Ok(hits.take(limit as usize).collect())
    }
}

/// Search the catalogue.
#[tool(tags = ["shop", "read"], capabilities = ["read_db"], read_only)]
async fn search(
    /// Words to look for.
    #[arg(min_len = 1)]
    query: &str,
    /// Most results to return.
    #[arg(default = 10, min = 1, max = 100)]
    limit: u32,
    mode: Option<Mode>,
    db: State<Db>,
) -> Result<Vec<Hit>, DbError> {
    db.find(query, mode, limit).await
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    loop {
        if let Poll::Ready(output) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            return output;
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut all = Registry::discover()?;
    all.check()?;
    println!("all: {:?}", toolwright::get_tool_names());
    println!("tagged read: {:?}", all.filter(&Filter::any_tag(["read"])).names());
    println!("from extras: {:?}", all.filter(&Filter::from_crate("extras")).names());
    println!("{}", toolwright::get_tool_by_name("search").ok_or("no search")?.description());

    all.register_all(shop::Shop(1).into_tools())?;
    let ctx = ToolContext::new().with_state(Db);
    let search = r#"{"query": "tea", "limit": "1", "mode": "fuzzy"}"#;
    // Exact only with serde_json's `float_roundtrip`, which Toolwright must turn on itself.
    let price = r#"{"each": 0.21291890726713458}"#;
    for (name, arguments) in [("search", search), ("shout", "{}"), ("value", price)] {
        println!("{}", block_on(all.call(name, arguments, &ctx)).text());
    }
    Ok(())
}

mod shop {
    use toolwright::tools;

    pub struct Shop(pub u32);

    #[tools]
    impl Shop {
        /// Value the stock.
        #[tool]
        pub async fn value(&self, each: f64) -> f64 {
            each * f64::from(std::future::ready(self.0).await)
        }
    }
}

// Nothing else names the crate, so this line alone links its tools in.
use extras as _;
