//! The answer to a call that names no tool of the registry.

use super::Registry;
use crate::text::{list, near_names, shorten};
use crate::{ErrorKind, ToolError};

const MOST_SUGGESTIONS: usize = 3;

const NO_TOOLS: &str = "No tools are available. (For the developer: a crate that the program never \
    names is not linked, and its tools are not discovered. Add `use that_crate as _;`.)";

impl Registry {
    pub(crate) fn unknown_tool(&self, name: &str) -> ToolError {
        let names = self.names();
        let mut message = match name.trim() {
            "" => "The call names no tool.".to_owned(),
            _ => format!(
                "Tool '{}' not found.",
                shorten(name, self.limits().echoed_chars).escape_debug()
            ),
        };
        let near = near_names(name, names.iter().map(String::as_str));
        let near: Vec<_> = near
            .iter()
            .take(MOST_SUGGESTIONS)
            .map(|name| format!("'{name}'"))
            .collect();
        if !near.is_empty() {
            message += &format!(" Did you mean {}?", near.join(" or "));
        }
        let available = match names.is_empty() {
            true => NO_TOOLS.to_owned(),
            false => format!(
                "Available tools: {}",
                list(names, self.limits().listed_names)
            ),
        };
        ToolError::framework(
            ErrorKind::UnknownTool,
            format_args!("{message}\n{available}"),
        )
    }
}
