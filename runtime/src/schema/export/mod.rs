//! A tool's schema in the forms that the dialects take, each built once.
//!
//! Most model APIs take the portable form as it is. For one that takes a subset, that form is
//! simplified and then written out under its [`Rules`]. Calls are validated against the normalised
//! schema, so an export may accept more than that does.

mod rules;
mod simplify;
mod size;
mod write;

pub(crate) use rules::{AnyValue, Limit, Objects, Recursion, Rules};
pub(crate) use size::Size;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::Value;

use super::normalise::normalise_for_export;
use super::root::{PlainRoot, plain_root};
use super::{entries, portable};

pub(crate) struct Schema {
    given: Arc<Value>,
    normalised: OnceLock<Value>,
    whole_for_clients: OnceLock<Value>,
    plain_for_clients: OnceLock<PlainRoot>,
    portable: OnceLock<PlainRoot>,
    subsets: Mutex<Vec<(&'static Rules, Arc<Subset>)>>,
}

pub(crate) struct Subset {
    pub(crate) schema: Value,
    pub(crate) size: Size,
    /// Why a strict dialect cannot use it.
    pub(crate) obstacle: Option<String>,
}

impl Schema {
    pub(crate) fn new(given: impl Into<Arc<Value>>) -> Self {
        Self {
            given: given.into(),
            normalised: OnceLock::new(),
            whole_for_clients: OnceLock::new(),
            plain_for_clients: OnceLock::new(),
            portable: OnceLock::new(),
            subsets: Mutex::default(),
        }
    }

    /// As its author wrote it.
    pub(crate) fn given(&self) -> &Value {
        &self.given
    }

    fn normal(&self) -> &Value {
        self.normalised
            .get_or_init(|| normalise_for_export(&self.given))
    }

    /// For an MCP client that takes any root.
    pub(crate) fn whole_for_clients(&self) -> &Value {
        self.whole_for_clients.get_or_init(|| {
            let mut schema = self.normal().clone();
            portable::for_clients(&mut schema);
            schema
        })
    }

    /// For any MCP client, and whether that says all that the whole does.
    pub(crate) fn plain_for_clients(&self) -> (&Value, bool) {
        let build = || self.plain(portable::for_clients);
        let root = self.plain_for_clients.get_or_init(build);
        (&root.schema, root.is_exact)
    }

    /// For a model API that takes all of draft 2020-12 below a plain root.
    pub(crate) fn portable(&self) -> &Value {
        &self.portable_root().schema
    }

    fn portable_root(&self) -> &PlainRoot {
        self.portable
            .get_or_init(|| self.plain(portable::for_models))
    }

    fn plain(&self, rewrite: fn(&mut Value)) -> PlainRoot {
        let mut root = plain_root(self.normal());
        rewrite(&mut root.schema);
        root
    }

    pub(crate) fn subset(&self, rules: &'static Rules) -> Arc<Subset> {
        let mut built = self.subsets.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, subset)) = built.iter().find(|(own, _)| std::ptr::eq(*own, rules)) {
            return Arc::clone(subset);
        }
        let (schema, mut obstacle) = write::write(self.portable(), rules);
        if rules.objects == Objects::ClosedAndRequired && self.has_open_branches() {
            let reason = "its root is a union of open objects, \
                          so each would be sent the others' parameters as null";
            obstacle = Some(reason.to_owned());
        }
        let size = Size::of(&schema);
        let excess = || size.excess(rules.schema_limits, "its schema has");
        let subset = Arc::new(Subset {
            obstacle: obstacle.or_else(excess),
            schema,
            size,
        });
        built.push((rules, Arc::clone(&subset)));
        subset
    }

    /// A null stands for an absent property only where the validator would refuse it, and an open
    /// branch refuses nothing that it does not list.
    fn has_open_branches(&self) -> bool {
        let PlainRoot { schema, is_exact } = self.portable_root();
        let own = &self.normal()["properties"];
        !is_exact
            && schema["additionalProperties"] != false
            && entries(&schema["properties"]).any(|(name, _)| own.get(name).is_none())
    }
}
