//! What an operator can set on the terminal and on Python. A model sees none of it.

use std::path::PathBuf;

use crate::OptionsError;
use crate::support::options::options;
use crate::support::process::Environment;

macro_rules! shell_options {
    ($(#[$doc:meta])* $name:ident, $program:literal, $output_chars:literal) => {
        options! {
            $(#[$doc])*
            $name {
                /// The most memory that any one process may allocate on Linux, or 0 for no limit.
                /// Default: 4 GiB.
                memory_limit_bytes: u64 = 4 << 30,
                /// How many sessions all agents together may have. Default: 64.
                max_sessions: usize = 64,
                /// How much output a call returns, from 200 to 1,000,000 characters. More than that
                /// loses its middle.
                #[doc = concat!("Default: ", $output_chars, ".")]
                max_output_chars: usize = $output_chars,
                /// The program, as a path or as a name on the `PATH`.
                #[doc = concat!("Default: ", $program, ".")]
                executable: Option<PathBuf> = None
                    => |program: impl Into<PathBuf>| Some(program.into()),
            } and {
                env: Environment,
            }
        }

        impl $name {
            /// Sets an environment variable, which a model can read. Of the host's own, only
            /// `PATH`, `HOME`, `USER`, `LOGNAME`, `LANG`, `LC_ALL`, `LC_CTYPE`, `TZ`, `TMPDIR` and
            /// `VIRTUAL_ENV` are passed on.
            pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
                self.env.0.insert(name.into(), value.into());
                self
            }

            pub(super) fn check(&self) -> Result<(), OptionsError> {
                OptionsError::check_positive("max_sessions", self.max_sessions)?;
                OptionsError::check_range("max_output_chars", self.max_output_chars, 200..=1_000_000)?;
                self.env.check()
            }
        }
    };
}

shell_options! {
    /// Options of [`terminal_execute`](super::terminal_execute).
    TerminalOptions, "`bash`", 30_000
}

shell_options! {
    /// Options of [`python_execute`](super::python_execute).
    PythonOptions, "`python3`, or else `python`", 10_000
}
