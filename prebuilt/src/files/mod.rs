//! Tools that read, search and change files under one root directory.
//!
//! The root is the context's `file_tool_root` setting, else `workspace_root`, else the current
//! directory. No path, link or glob leads out of it.
//!
//! ```
//! use toolwright::{Registry, ToolContext};
//! use toolwright_prebuilt::files;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut registry = Registry::new();
//! registry.register(files::file_read())?;
//! let ctx = ToolContext::new().with_config("file_tool_root", env!("CARGO_MANIFEST_DIR"));
//! let result = registry.call("file_read", r#"{"path": "Cargo.toml", "end_line": 1}"#, &ctx).await;
//! assert!(result.text().contains("[package]"));
//! # Ok(()) }
//! ```

mod editor;
mod list;
mod manage;
mod read;
mod search;
mod walk;
mod write;

use toolwright::Tool;

/// `file_read`: a range of lines from a text file of any size.
pub fn file_read() -> Tool {
    read::file_read_tool()
}

/// `file_write`: creates, overwrites or appends to a file.
pub fn file_write() -> Tool {
    write::file_write_tool()
}

/// `file_search`: finds literal text in file names and contents, ignoring case.
pub fn file_search() -> Tool {
    search::literal::file_search_tool()
}

/// `search_files`: finds the lines that match a regular expression.
pub fn search_files() -> Tool {
    search::pattern::search_files_tool()
}

/// `list_files`: the files and directories in a directory.
pub fn list_files() -> Tool {
    list::list_files_tool()
}

/// `str_replace_editor`: views a file with line numbers, or changes a part of it.
pub fn str_replace_editor() -> Tool {
    editor::str_replace_editor_tool()
}

/// `file_move`: moves or renames a file or a directory. It is not discovered.
pub fn file_move() -> Tool {
    manage::declared::file_move_tool()
}

/// `file_delete`: deletes a file or a directory. It is not discovered.
pub fn file_delete() -> Tool {
    manage::declared::file_delete_tool()
}
