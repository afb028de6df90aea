//! What an operator can set on the terminal and on Python. A model sees none of it.

use std::path::PathBuf;

use serde::Deserialize;

use crate::OptionsError;
use crate::support::process::Environment;

macro_rules! options {
    ($(#[$doc:meta])* $name:ident, $default_program:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            pub(super) executable: Option<PathBuf>,
            pub(super) env: Environment,
            pub(super) memory_limit_bytes: u64,
            pub(super) max_sessions: usize,
        }

        impl Default for $name {
            fn default() -> Self {
                Self {
                    executable: None,
                    env: Environment::default(),
                    memory_limit_bytes: 4 << 30,
                    max_sessions: 64,
                }
            }
        }

        impl $name {
            /// The program, as a path or as a name on the `PATH`.
            #[doc = concat!("Default: ", $default_program, ".")]
            #[must_use]
            pub fn executable(mut self, program: impl Into<PathBuf>) -> Self {
                self.executable = Some(program.into());
                self
            }

            /// Sets an environment variable, which a model can read. Of the host's own, only
            /// `PATH`, `HOME` and a few like them are passed on.
            #[must_use]
            pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
                self.env.0.insert(name.into(), value.into());
                self
            }

            /// The most memory that any one process may allocate, or 0 for no limit.
            /// Default: 4 GiB.
            #[must_use]
            pub fn memory_limit_bytes(mut self, bytes: u64) -> Self {
                self.memory_limit_bytes = bytes;
                self
            }

            /// How many sessions all agents together may have. Default: 64.
            #[must_use]
            pub fn max_sessions(mut self, count: usize) -> Self {
                self.max_sessions = count;
                self
            }

            pub(super) fn check(&self) -> Result<(), OptionsError> {
                OptionsError::check_positive("max_sessions", self.max_sessions)?;
                self.env.check()
            }
        }
    };
}

options! {
    /// Options of [`terminal_execute`](super::terminal_execute).
    TerminalOptions, "`bash`"
}

options! {
    /// Options of [`python_execute`](super::python_execute).
    PythonOptions, "`python3`, or else `python`"
}
