//! ToolE, from the MetaTool benchmark: 199 tools, and queries that are each labelled with one.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;

use serde_json::json;
use toolwright::{Registry, Tool};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub(crate) struct ToolE {
    pub(crate) registry: Registry,
    /// Each with the name of its tool.
    pub(crate) queries: Vec<(String, String)>,
}

/// A few have characters that no tool's name may have.
fn portable(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

impl ToolE {
    pub(crate) fn load() -> Result<Self> {
        let data = std::env::var_os("TOOLWRIGHT_TEST_DATA").ok_or("set TOOLWRIGHT_TEST_DATA")?;
        let folder = PathBuf::from(data).join("toole");
        let tools: BTreeMap<String, String> =
            serde_json::from_slice(&std::fs::read(folder.join("plugin_des.json"))?)?;
        let mut registry = Registry::new();
        for (name, description) in tools {
            registry.register(Tool::from_schema(
                portable(&name),
                description,
                json!({}),
                |_, _| async { Ok(()) },
            )?)?;
        }
        let mut queries = Vec::new();
        for row in csv::Reader::from_path(folder.join("all_clean_data.csv"))?.deserialize() {
            let (query, tool): (String, String) = row?;
            queries.push((query, portable(&tool)));
        }
        Ok(Self { registry, queries })
    }

    /// The share of the queries whose tool is among the first five.
    pub(crate) async fn recall_at_5(&self) -> Result<f64> {
        let mut hits = 0;
        for (query, expected) in &self.queries {
            let found = self.registry.search_ranked(query, 5).await?;
            hits += u32::from(found.iter().any(|tool| tool.name() == expected));
        }
        Ok(f64::from(hits) / self.queries.len() as f64)
    }
}
