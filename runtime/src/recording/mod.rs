//! Writing calls to a file, and running them again as a test.
//!
//! A [`Recorder`] is a hook that appends each call to a JSON Lines file. [`Replay`] makes the calls
//! of such a file again, and reports each result that differs.
//!
//! ```standalone_crate
//! use toolwright::recording::{Recorder, Replay};
//! use toolwright::{Registry, ToolContext, tool};
//!
//! /// Double a number.
//! #[tool(read_only)]
//! async fn double(n: u32) -> u64 {
//!     u64::from(n) * 2
//! }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let path = std::env::temp_dir().join(format!("toolwright-{}.jsonl", std::process::id()));
//! let recorder = Recorder::append_to(&path)?;
//! let registry = Registry::discover()?.with_hook(recorder.clone());
//! let _ = registry.call("double", r#"{"n": "21"}"#, &ToolContext::new()).await;
//! recorder.flush()?;
//!
//! Replay::new(&path).assert_same(&Registry::discover()?);
//! # std::fs::remove_file(&path)?;
//! # Ok(()) }
//! ```
//!
//! # The format
//!
//! Each line is a JSON object. A key whose value would be empty or false is left out. Later releases
//! read this format, and may add keys.
//!
//! | Key | Value |
//! |---|---|
//! | `version` | 1 |
//! | `time_ms`, `duration_ms` | When the call ended, since 1970, and how long it took |
//! | `tool` | The tool's own name, or the name that was called if there is no such tool, less any part that might be a secret |
//! | `user`, `multi_user` | The context's user id, and whether a server told its users apart |
//! | `nested` | Whether another tool made the call, as `run_code` does |
//! | `arguments` | The text that was sent |
//! | `redacted` | The paths in it that have `"[redacted]"` for a value; `arguments` for all of it |
//! | `repairs` | Each with a `path` and a `kind`, such as `to_number` |
//! | `error`, `faults` | The kind of error, such as `invalid_arguments`, and each fault's `path` and `message` |
//! | `result` | The text that the model read |
//! | `images` | Each with a `media_type` and its size in `bytes` |
//!
//! A line with the key `lost` is no call. It counts the calls before it that could not be written. The
//! recorder writes one after any line that was cut off, so only there, or at the end, is such a line skipped.

mod compare;
mod entry;
mod reader;
mod recorder;
mod replay;
mod report;
mod secrets;

pub(crate) use entry::Entry;
pub(crate) use reader::Reader;
pub use recorder::Recorder;
pub use replay::Replay;
pub use report::{Difference, Report};

use std::fmt;

/// A recording could not be written or read. The message names the cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordingError(String);

impl fmt::Display for RecordingError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for RecordingError {}
