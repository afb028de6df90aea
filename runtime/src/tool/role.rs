//! How a tool relates to the registry that calls it.

use std::any::Any;
use std::sync::Arc;

use super::Tool;

#[derive(Clone)]
pub(crate) enum Role {
    Plain,
    /// `call_tool`. The registry makes the call that it names instead.
    Forwarding,
    /// A part of the registry, such as `search_tools`. It is given that registry.
    BuiltIn,
    /// It calls the tools of a registry of its own, which only the `registry` module can name.
    Nesting(Arc<dyn Any + Send + Sync>),
}

impl Tool {
    #[inline(always)]
    pub(crate) fn role(&self) -> &Role {
        &self.0.role
    }

    /// Whether tool search or result paging has added it.
    pub(crate) fn is_built_in(&self) -> bool {
        matches!(self.role(), Role::BuiltIn | Role::Forwarding)
    }

    /// Whether the two are clones of one tool.
    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn with_role(self, role: Role) -> Self {
        self.adjust(|tool| tool.role = role)
    }
}
