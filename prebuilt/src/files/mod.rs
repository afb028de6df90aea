//! Tools that read, search and change files under one root directory.
//!
//! Needs the `files` feature.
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
//!
//! # Paths
//!
//! An absolute path may be spelt in any way that leads inside the root. `~` is an ordinary name.
//! Results use root-relative paths with `/`, and `.` for the root. A path may have 4096 bytes and
//! pass through 40 links.
//!
//! If a path is missing and another differs from it only in Unicode normalisation or case, the
//! error's `hint` names that one. Creating a file beside such a name gives a note, if the new path
//! is not ASCII. Only the first 100,000 entries of a directory are compared.
//!
//! # Encodings
//!
//! - A BOM overrides the `encoding` parameter, except in an overwrite, which converts the file. A
//!   new UTF-16 file gets a BOM.
//! - UTF-16 without a BOM counts as binary unless `encoding` names it.
//! - Bytes that are invalid in the encoding are shown as U+FFFD with a note, and an edit elsewhere
//!   in the file keeps them.
//! - The encoding is detected from at most 128 KiB around the first byte that is not ASCII. A file
//!   whose first 64 MiB are ASCII counts as UTF-8.
//!
//! # Searches
//!
//! In a directory, both searches skip binary files, files over 1,000,000 bytes, links, special
//! files and whatever cannot be read. They also skip these directories, unless `path` is inside
//! one: `.git`, `.hg`, `.mypy_cache`, `.pytest_cache`, `.ruff_cache`, `.tox`, `.venv`,
//! `__pycache__`, `build`, `dist`, `htmlcov`, `node_modules` and `venv`. `notes` counts each kind
//! and names the first five.
//!
//! A query or regex may have 10,000 characters, a glob 1000 bytes, and a searched line 64 MiB.

mod editor;
mod list;
mod manage;
mod read;
mod search;
mod walk;
mod write;

use toolwright::Tool;

/// `file_read`: a range of lines from a text file of any size.
///
/// Lines end at LF or CRLF, and are returned with LF and without a final newline. A lone CR is
/// ordinary text, and gets a note. `start_char` counts a CRLF as one character.
///
/// The pieces that `next_start_char` leads through join to exactly the whole text, however long a
/// line is. `next_start_line` continues by whole lines instead, and skips the rest of a line that
/// is longer than `max_chars`.
pub fn file_read() -> Tool {
    read::file_read_tool()
}

/// `file_write`: creates, overwrites or appends to a file.
///
/// Line ends are written as they are sent. An append is made in place and undone if it fails. If it
/// cannot be undone, the error says so.
pub fn file_write() -> Tool {
    write::file_write_tool()
}

/// `file_search`: finds literal text in file names and contents, ignoring case.
///
/// Composed and decomposed accents match each other, as do no-break spaces and spaces. Each preview
/// is cut at 240 characters.
pub fn file_search() -> Tool {
    search::literal::file_search_tool()
}

/// `search_files`: finds the lines that match a regular expression.
///
/// The limit of 500 lines includes context lines, and `--` marks each gap between groups of them. A
/// line is cut to 500 characters around its match.
///
/// `respect_gitignore` reads the `.gitignore` files from the root down. It does not read anything
/// above the root, `.git/info/exclude`, or a `.gitignore` that is a link or over 1,000,000 bytes.
pub fn search_files() -> Tool {
    search::pattern::search_files_tool()
}

/// `list_files`: the files and directories in a directory.
pub fn list_files() -> Tool {
    list::list_files_tool()
}

/// `str_replace_editor`: views a file with line numbers, or changes a part of it.
///
/// - `view` shows up to 16,000 characters, and leaves out a directory's hidden entries.
/// - `create` needs an existing directory.
/// - `str_replace` shows the nearest lines if the text does not occur, and the line numbers if it
///   occurs several times. `replace_all` works from left to right, for up to 1,000,000
///   replacements.
///
/// An edit uses the line ending of the line that it changes. Its result shows the first change with
/// four lines on each side.
pub fn str_replace_editor() -> Tool {
    editor::str_replace_editor_tool()
}

/// `file_move`: moves or renames a file or a directory. It is not discovered.
pub fn file_move() -> Tool {
    manage::declared::file_move_tool()
}

/// `file_delete`: deletes a file or a directory. It is not discovered.
///
/// A recursive delete also removes the read-only files in the directory.
pub fn file_delete() -> Tool {
    manage::declared::file_delete_tool()
}
