//! Ready-made tools for LLM agents, written with [`toolwright`].
//!
//! Each family is a module and a Cargo feature:
//!
//! | Feature | Tools |
//! |---|---|
//! | `data` (default) | `safe_calculator`, `calculator`, `stats`, `current_time`, `json_transform`, `csv_parse`, `text_extract`, `html_to_markdown` |
//! | `files` | `file_read`, `file_write`, `file_search`, `search_files`, `list_files`, `str_replace_editor` |
//!
//! The tools of every enabled family are discovered once the program names this crate, which
//! `use toolwright_prebuilt as _;` is enough for. With `files`, that includes tools that write
//! under the current directory. A tool of your own with the same name replaces a prebuilt one.

#[cfg(feature = "data")]
pub mod data;
#[cfg(feature = "files")]
pub mod files;

#[cfg(feature = "files")]
mod charset;
#[cfg(feature = "data")]
mod html;
#[cfg(feature = "data")]
mod options_error;
#[cfg(any(feature = "data", feature = "files"))]
mod wording;

#[cfg(feature = "data")]
pub use self::options_error::OptionsError;
