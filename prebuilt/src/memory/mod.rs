//! Tools that let an agent remember: notes in files, long-term memory and a knowledge graph.
//!
//! Needs the `memory` feature.
//!
//! None is discovered, since each needs a place to keep its data. A [`Memory`] is that place for
//! all but the notes, and is also how the host reads and writes the same data.
//!
//! ```standalone_crate
//! use toolwright::{Registry, ToolContext};
//! use toolwright_prebuilt::memory::{self, Memory, MemoryConfig};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let dir = tempfile::tempdir()?;
//! let store = Memory::sqlite(dir.path().join("memory.db")).open().await?;
//! let mut registry = Registry::new();
//! registry.register(memory::make_user_memory_tool(&MemoryConfig::default().store(store))?)?;
//!
//! let ctx = ToolContext::new().with_config("user_id", "u-17");
//! let remember = r#"{"action": "remember", "text": "Prefers green tea"}"#;
//! registry.call("user_memory_tool", remember, &ctx).await.into_result()?;
//! let found = registry.call("user_memory_tool", r#"{"text": "tea"}"#, &ctx).await;
//! assert!(found.text().contains("Prefers green tea"));
//! # Ok(()) }
//! ```
//!
//! # Stored format
//!
//! This is format 1. Both stores have the same tables, with times in milliseconds since 1970:
//!
//! | Table | Holds |
//! |---|---|
//! | `header` | One row: `format`, `embedder`, `dimensions` |
//! | `scopes` | Each user, agent and graph |
//! | `records` | Memories, and the text of facts and themes, with metadata as JSON |
//! | `entities`, `relations`, `facts`, `fact_tags`, `fact_entities`, `theme_facts` | The graphs |
//! | `backlog` | The records that have no vector yet |
//! | `words`, `vectors`, and `sketches` in SQLite | The indexes: terms prefixed by their scope, unit vectors of 32-bit floats, and their 4-bit copies |

mod background;
mod builder;
mod embed;
mod engine;
mod error;
mod graph;
mod handle;
mod indexer;
mod limits;
mod listing;
mod model;
mod query;
mod ranking;
mod records;
mod store;
mod time;
mod tools;
mod words;

pub use uuid::Uuid;

pub use self::builder::MemoryBuilder;
pub use self::embed::{EmbedError, Embedder, EmbeddingRanker, OpenAiEmbedder};
#[cfg(feature = "embed-local")]
pub use self::embed::{LocalEmbedder, LocalModel};
pub use self::error::{MemoryError, MemoryErrorKind};
pub use self::graph::{Entity, Fact, Graph, Relation, Theme};
pub use self::handle::Memory;
pub use self::model::{Entry, Hit, MemoryType, Scope, Search, Stored, WriteMode};
pub use self::tools::{
    MemoryConfig, MemorySearchOptions, RetrievalMode, ScopeConfig, load_notes,
    make_agent_memory_tool, make_user_memory_tool, memory, memory_search, memory_tool,
};
