//! Runs the tools that have `sandbox_execution` in a confined worker, and the others here.
//!
//! The worker is your own program, started again under [bubblewrap]. Call [`init`] first in
//! `main`, with the function that builds your registry, so that the worker has the same tools.
//!
//! ```no_run
//! use toolwright::sandbox::{self, Local};
//! use toolwright::{Registry, ToolContext, tool};
//!
//! /// Save a note.
//! #[tool]
//! fn save(name: &str, text: &str) -> std::io::Result<()> {
//!     std::fs::write(name, text)
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     sandbox::init(Registry::discover);
//!     let tools = Registry::discover()?.with_sandbox(Local::new("workspace"));
//!     let note = r#"{"name": "/etc/motd", "text": "hello"}"#;
//!     assert!(tools.call("save", note, &ToolContext::new()).await.is_error());
//!     Ok(())
//! }
//! ```
//!
//! Validation, hooks and approval happen on the host. The agent, the configuration, the session,
//! progress, questions, cancellation and images cross over; the context's typed state does not. A
//! sandbox that is not available makes the call fail: nothing ever runs unconfined instead.
//!
//! [bubblewrap]: https://github.com/containers/bubblewrap

#[cfg(target_os = "linux")]
mod bubblewrap;
mod call;
mod link;
mod local;
mod questions;
mod remote;
mod start;
mod wire;
mod worker;

pub use local::Local;
pub use remote::{Remote, bind};
pub use start::{IntoRegistry, init};

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::call::{Executor, Job};
use crate::platform::BoxFuture;
use crate::result::Outcome;
use crate::{Registry, Tool};
use link::{Link, Place};

/// A [`Local`] or a [`Remote`] worker, which is started or reached at the first call that needs it.
///
/// Clones share the worker. A local one ends when the last clone is dropped.
#[derive(Clone)]
pub struct Sandbox(Arc<Link>);

impl From<Local> for Sandbox {
    fn from(local: Local) -> Self {
        Self(Arc::new(Link::new(Place::Local(local.resolve()))))
    }
}

impl From<Remote> for Sandbox {
    fn from(remote: Remote) -> Self {
        Self(Arc::new(Link::new(Place::Remote(remote))))
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let placement = self.0.placement();
        f.debug_tuple("Sandbox").field(&placement).finish()
    }
}

/// Where a tool runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Placement {
    /// In this process, with all of its rights.
    Host,
    /// In a [`Local`] worker.
    Local,
    /// In a worker that is a process of its own, but [not confined](Local::without_bubblewrap).
    Process,
    /// In a [`Remote`] worker.
    Remote,
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Host => "host",
            Self::Local => "sandbox",
            Self::Process => "process",
            Self::Remote => "remote",
        })
    }
}

/// A registry's sandboxes.
#[derive(Clone, Default)]
struct Sandboxes {
    common: Option<Sandbox>,
    by_tool: BTreeMap<String, Sandbox>,
}

impl Sandboxes {
    fn of(registry: &Registry) -> Option<&Self> {
        let executor: &dyn Any = registry.pipeline.executor.as_deref()?;
        executor.downcast_ref()
    }

    fn get(&self, tool: &Tool) -> Option<&Sandbox> {
        if !tool.sandbox_execution() {
            return None;
        }
        // A tool that is renamed keeps its own sandbox.
        let former_names = tool.former_names().iter().rev().map(String::as_str);
        let mut names = std::iter::once(tool.name()).chain(former_names);
        names
            .find_map(|name| self.by_tool.get(name))
            .or(self.common.as_ref())
    }
}

impl Executor for Sandboxes {
    fn takes(&self, tool: &Tool) -> bool {
        self.get(tool).is_some()
    }

    fn names(&self) -> Vec<&str> {
        self.by_tool.keys().map(String::as_str).collect()
    }

    fn execute(&self, job: Job) -> BoxFuture<'_, Outcome> {
        let sandbox = self
            .get(&job.tool)
            .expect("an executor gets only the tools that it takes");
        Box::pin(call::execute(sandbox.0.clone(), job))
    }
}

impl Registry {
    /// Runs every tool that has [`sandbox_execution`](Tool::sandbox_execution) in `sandbox`, those
    /// that are registered later too. Needs the `sandbox` feature.
    #[must_use]
    pub fn with_sandbox(self, sandbox: impl Into<Sandbox>) -> Self {
        self.with_sandboxes(|sandboxes| sandboxes.common = Some(sandbox.into()))
    }

    /// Like [`with_sandbox`](Self::with_sandbox) for one tool, such as the only one that is to
    /// have the network. The tool still needs the flag. [`check`](Self::check) finds a name that
    /// matches no such tool.
    ///
    /// A tool that is renamed afterwards keeps its sandbox, and `check` reports the old name.
    #[must_use]
    pub fn with_sandbox_for(self, tool: impl Into<String>, sandbox: impl Into<Sandbox>) -> Self {
        self.with_sandboxes(|sandboxes| drop(sandboxes.by_tool.insert(tool.into(), sandbox.into())))
    }

    fn with_sandboxes(self, change: impl FnOnce(&mut Sandboxes)) -> Self {
        let mut sandboxes = Sandboxes::of(&self).cloned().unwrap_or_default();
        change(&mut sandboxes);
        self.with_pipeline(|pipeline| pipeline.executor = Some(Arc::new(sandboxes)))
    }

    /// Where each tool runs, sorted by name. Needs the `sandbox` feature.
    pub fn placements(&self) -> Vec<(&str, Placement)> {
        let placement = |tool| {
            let sandbox = Sandboxes::of(self).and_then(|sandboxes| sandboxes.get(tool));
            sandbox.map_or(Placement::Host, |sandbox| sandbox.0.placement())
        };
        let tools = self.tools().into_iter();
        tools.map(|tool| (tool.name(), placement(tool))).collect()
    }
}
