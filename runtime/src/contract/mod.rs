//! A registry's promise to its callers, and the changes that break it.
//!
//! Save a [`Contract`] when you release, and compare it with the current one in a test.
//!
//! ```
//! use toolwright::contract::Contract;
//! use toolwright::{Registry, tool};
//!
//! /// List the newest orders.
//! #[tool(name = "orders", register = false)]
//! fn before(#[arg(max = 100)] limit: u32) {}
//!
//! /// List the newest orders.
//! #[tool(name = "orders", register = false)]
//! fn after(#[arg(max = 50)] limit: u32) {}
//!
//! let mut registry = Registry::new();
//! registry.register(before_tool())?;
//! let saved = serde_json::to_string_pretty(&registry.contract()?)?;
//!
//! registry.remove("orders");
//! registry.register(after_tool())?;
//! let released: Contract = serde_json::from_str(&saved)?;
//! let breaks = released.breaking_changes(&registry.contract()?);
//! assert_eq!(
//!     breaks[0].to_string(),
//!     r#"orders: limit must now be at most 50. This call was valid and now fails: {"limit":51}"#
//! );
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod change;
mod compare;
mod sample;
mod schemas;
mod subset;

pub use change::Change;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::schema::write_bounds;
use crate::validator::Origin;
use crate::{Registry, SchemaError, Tool};

const VERSION: u64 = 1;

/// What a registry's tools take, return and may do. [`Registry::contract`] makes one.
///
/// As JSON it is a stored format, which later releases read. The same tools give the same text, so
/// it diffs well when it is pretty-printed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Contract {
    version: u64,
    tools: BTreeMap<String, ToolContract>,
}

/// One tool's part of a contract.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct ToolContract {
    description: String,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    aliases: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    tags: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    capabilities: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    read_only: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    idempotent: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    destructive: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    taints: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    needs_approval: bool,
    #[serde(default, skip_serializing_if = "Not::not")]
    refuses_repair: bool,
    /// Its arguments are decoded into Rust types, which may enforce a `format`.
    #[serde(default, skip_serializing_if = "Not::not")]
    typed: bool,
    /// Each with the name that it stands for.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    parameter_aliases: BTreeMap<String, String>,
    input: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
}

impl Registry {
    /// The contract of this registry's tools.
    ///
    /// # Errors
    /// If a tool's schema is unsound. [`check`](Self::check) says the same.
    pub fn contract(&self) -> Result<Contract, SchemaError> {
        let mut tools = BTreeMap::new();
        for tool in self.tools() {
            let mut entry =
                ToolContract::of(tool).map_err(|why| SchemaError::new(tool.name(), why))?;
            entry.refuses_repair |= self.pipeline.refuses_repair;
            tools.insert(tool.name().to_owned(), entry);
        }
        let version = VERSION;
        Ok(Contract { version, tools })
    }
}

impl ToolContract {
    fn of(tool: &Tool) -> Result<Self, String> {
        let (mut input, origin) = tool.enforced_schema()?;
        write_bounds(&mut input, origin == Origin::Derived);
        // A mounted tool's server enforces more than we do, so a change there must show too.
        if tool.unenforced_reason().is_some() {
            input = tool.input_schema().clone();
        }
        let aliases = tool.input_rules()?.aliases.iter();
        Ok(Self {
            description: tool.description().to_owned(),
            aliases: tool.aliases().iter().cloned().collect(),
            tags: tool.tags().iter().cloned().collect(),
            capabilities: tool.capabilities().iter().cloned().collect(),
            read_only: tool.is_read_only(),
            idempotent: tool.is_idempotent(),
            destructive: tool.is_destructive(),
            taints: tool.taints(),
            needs_approval: tool.needs_approval(),
            refuses_repair: !tool.allows_repair(),
            typed: origin == Origin::Derived,
            parameter_aliases: aliases
                .map(|&(alias, name)| (alias.to_owned(), name.to_owned()))
                .collect(),
            input,
            output: tool.bounded_output_schema(),
        })
    }
}

impl Contract {
    /// The changes from this contract to `new` that may break a caller, by tool.
    ///
    /// Inputs may only widen, and outputs only narrow. A tool or a parameter may go only if an alias
    /// covers it. A tool may not gain a capability or a need for approval, nor lose `read_only`,
    /// `idempotent` or repair. What [cannot be decided](Change::is_undecided) counts as a break.
    pub fn breaking_changes(&self, new: &Self) -> Vec<Change> {
        self.changes(new).breaking
    }

    /// The changes that refuse no call, but may change what a model does or gets: new tools and
    /// parameters, and changed descriptions, defaults, clamped bounds, tags and other flags.
    pub fn other_changes(&self, new: &Self) -> Vec<Change> {
        self.changes(new).other
    }

    pub(crate) fn changes(&self, new: &Self) -> compare::Changes {
        compare::changes(self, new)
    }
}

impl<'de> Deserialize<'de> for Contract {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The version is read first, since a later one may lay the rest out differently.
        let mut stored = Value::deserialize(deserializer)?;
        let version = stored["version"].as_u64();
        let version = version.ok_or_else(|| D::Error::custom("a contract needs a `version`"))?;
        if version != VERSION {
            return Err(D::Error::custom(format_args!(
                "the contract has version {version}, and this release reads version {VERSION}"
            )));
        }
        let Value::Object(entries) = stored["tools"].take() else {
            return Err(D::Error::custom("a contract needs an object of `tools`"));
        };
        let mut tools = BTreeMap::new();
        for (name, entry) in entries {
            let entry = ToolContract::deserialize(entry)
                .map_err(|error| D::Error::custom(format_args!("tool '{name}': {error}")))?;
            tools.insert(name, entry);
        }
        Ok(Self { version, tools })
    }
}
