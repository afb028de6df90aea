//! What the families share.

#[cfg(any(feature = "files", feature = "query"))]
pub(crate) mod charset;
pub(crate) mod excerpt;
#[cfg(any(
    feature = "browser",
    feature = "files",
    feature = "memory",
    feature = "query"
))]
pub(crate) mod fs;
#[cfg(any(feature = "data", feature = "search", feature = "web"))]
pub(crate) mod html;
#[cfg(any(
    feature = "agents",
    feature = "memory",
    feature = "search",
    feature = "web"
))]
pub(crate) mod http;
pub(crate) mod options;
pub(crate) mod options_error;
#[cfg(any(feature = "browser", feature = "js", feature = "shell"))]
pub(crate) mod process;
pub(crate) mod root;
pub(crate) mod sync;
pub(crate) mod wording;
