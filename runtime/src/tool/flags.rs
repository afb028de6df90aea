//! The table of a tool's flags. The macro has the same names, in `attr/tool.rs`.

use super::Tool;

macro_rules! flags {
    (
        $($(#[$doc:meta])* $flag:ident: $getter:ident, $setter:ident;)*
        [$($other:ident),*]
    ) => {
        /// Each is `None` unless the author has said.
        #[derive(Clone, Copy)]
        #[doc(hidden)]
        pub struct Flags {
            $(pub $flag: Option<bool>,)*
            $(pub $other: Option<bool>,)*
        }

        impl Flags {
            pub const UNSET: Self = Self { $($flag: None,)* $($other: None,)* };
        }

        impl Tool {$(
            $(#[$doc])*
            #[inline]
            pub fn $getter(&self) -> bool {
                self.0.flags.$flag == Some(true)
            }

            #[doc = concat!("Sets [`", stringify!($getter), "`](Self::", stringify!($getter), ").")]
            #[must_use]
            pub fn $setter(self, $flag: bool) -> Self {
                self.adjust(|tool| tool.flags.$flag = Some($flag))
            }
        )*}
    };
}

flags! {
    /// Whether it changes nothing, and so may run beside other such calls.
    read_only: is_read_only, with_read_only;
    /// Whether it may delete or overwrite.
    destructive: is_destructive, with_destructive;
    /// Whether a second call with the same arguments changes nothing more.
    idempotent: is_idempotent, with_idempotent;
    /// Whether another tool of its name replaces it rather than clashing with it.
    overridable: is_overridable, with_overridable;
    /// Whether its output is untrusted outside data.
    taints: taints, with_taints;
    /// Whether it runs only after the registry's approver agrees.
    needs_approval: needs_approval, with_needs_approval;
    /// Whether it is to run in a sandbox, where its host has one.
    sandbox_execution: sandbox_execution, with_sandbox_execution;
    // These have no getter.
    [inline, register, repair]
}

impl Tool {
    /// Turns repair off for this tool alone, as `#[tool(repair = false)]` does, or on again. See
    /// [`Registry::with_repair`](crate::Registry::with_repair).
    #[must_use]
    pub fn with_repair(self, repair: bool) -> Self {
        self.adjust(|tool| tool.flags.repair = Some(repair))
    }

    #[inline]
    pub(crate) fn allows_repair(&self) -> bool {
        self.0.flags.repair != Some(false)
    }

    /// Whether its author has said if it is destructive. A read-only tool is not.
    pub(crate) fn destructive_hint(&self) -> Option<bool> {
        let implied = self.is_read_only().then_some(false);
        self.0.flags.destructive.or(implied)
    }
}
