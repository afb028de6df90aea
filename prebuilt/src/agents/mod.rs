//! A small agent loop, with sub-agents and messages between them.
//!
//! Needs the `agents` feature.
//!
//! A [`Team`] runs a task with a [`Model`], or with a loop of your own that implements [`Runner`].
//! With [`tools`] in its registry, its agent can start others and talk to them.
//!
//! ```no_run
//! use toolwright::{Filter, Registry, ToolContext};
//! use toolwright_prebuilt::agents::{self, HttpModel, ModelOptions, Team};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let model = HttpModel::new(ModelOptions::new("http://127.0.0.1:8080/v1", "my-model"))?;
//! let mut registry = Registry::discover()?;
//! registry.register_all(agents::tools())?;
//!
//! let team = Team::new(model, registry).with_filter(&Filter::any_tag(["math", "agent"]));
//! let outcome = team.run("What is 17% of 2,340?", &ToolContext::new()).await?;
//! println!("{}", outcome.answer());
//! # Ok(()) }
//! ```

mod client;
mod envelope;
mod error;
mod graph;
mod member;
mod ollama;
mod outcome;
mod refusal;
mod runner;
mod supervisor;
mod team;
mod tools;
mod transcript;

pub use self::client::{HttpModel, ModelOptions};
pub use self::error::{AgentError, AgentErrorKind};
pub use self::graph::AgentGraph;
pub use self::member::{Event, Member};
pub use self::outcome::{AgentSummary, FinalReport, Outcome, Status};
pub use self::runner::{Model, Runner};
pub use self::team::{Skill, Team};
pub use self::tools::tools;
