//! Ready-made tools for LLM agents, written with [`toolwright`].
//!
//! Each family is a module and a Cargo feature:
//!
//! | Feature | Tools |
//! |---|---|
//! | `data` (default) | `safe_calculator`, `calculator`, `stats`, `current_time`, `json_transform`, `csv_parse`, `text_extract`, `html_to_markdown` |
//! | `files` | `file_read`, `file_write`, `file_search`, `search_files`, `list_files`, `str_replace_editor`, `file_move`, `file_delete` |
//! | `query` | `query_file`, and those of `data` |
//! | `web` | `fetch_url`, `web_fetch`, `http_request`, and their guarded client |
//! | `search` | `web_search`, `google_web_search`, `vertex_ai_search` |
//! | `js` | `sandboxed_js`, `run_code` |
//! | `memory` | `memory`, `memory_tool`, `user_memory_tool`, `agent_memory_tool`, `memory_search`; `memory-postgres` adds a store, and `embed-local` an embedder |
//! | `shell` | `terminal_execute`, `python_execute` |
//! | `browser` | `browser_action`, and those of `web` |
//! | `agents` | `create_subagent`, `send_message`, `wait_for_message`, `agent_finish`, `finish_scan`, with a loop and a model client to run them |
//!
//! Most tools are discovered once the program names this crate, for which
//! `use toolwright_prebuilt as _;` is enough. With `files`, that includes tools that write under
//! the current directory. A tool of your own with the same name replaces a discovered one.
//!
//! These come only from their constructors: `file_move`, `file_delete`, `http_request`,
//! `web_search`, and all tools of `js`, `memory`, `shell`, `browser` and `agents`.
//!
//! Each options struct has builder methods, and can also be deserialized, which refuses unknown
//! keys.

#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "agents")]
pub mod agents;
#[cfg(feature = "browser")]
pub mod browser;
#[cfg(feature = "data")]
pub mod data;
#[cfg(feature = "files")]
pub mod files;
#[cfg(feature = "js")]
pub mod js;
#[cfg(feature = "memory")]
pub mod memory;
#[cfg(feature = "query")]
pub mod query;
#[cfg(feature = "search")]
pub mod search;
#[cfg(feature = "shell")]
pub mod shell;
#[cfg(feature = "web")]
pub mod web;

// Each family uses a part of it, so only a build of all can find dead code.
#[cfg_attr(
    not(all(feature = "full", unix)),
    allow(dead_code, unused_imports, unused_macros)
)]
mod support;

#[cfg(any(
    feature = "agents",
    feature = "memory",
    feature = "search",
    feature = "web"
))]
#[doc(hidden)]
pub use self::support::http::Secret;
pub use self::support::options_error::OptionsError;
