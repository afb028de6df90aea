//! The answer to a call that names no tool of the registry.

use super::{Registry, SEARCH_TOOLS};
use crate::arguments::unreadable_call_error;
use crate::text::{list, near_names, shorten};
use crate::{Arguments, ErrorKind, ToolError};

const MAX_SUGGESTIONS: usize = 3;

const NO_TOOLS: &str = "No tools are available. (For the developer: a crate that the program never \
    names is not linked, and its tools are not discovered. Add `use that_crate as _;`.)";

impl Registry {
    /// A call that was cut off inside its name is told of the cut.
    #[cold]
    pub(super) fn no_such_call(&self, name: &str, arguments: &Arguments<'_>) -> ToolError {
        let unreadable = arguments
            .as_text()
            .and_then(|text| unreadable_call_error(name, text));
        unreadable.unwrap_or_else(|| self.unknown_tool(name))
    }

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
            .take(MAX_SUGGESTIONS)
            .map(|name| format!("'{name}'"))
            .collect();
        if !near.is_empty() {
            message += &format!(" Did you mean {}?", near.join(" or "));
        }
        if self.table.tools.is_empty() {
            message += &format!("\n{NO_TOOLS}");
        } else if names.is_empty() {
            message += "\nNo tools are available.";
        } else if self.has_tool_search() {
            message += &format!("\nFind tools with {SEARCH_TOOLS}.");
        } else {
            message += &format!(
                "\nAvailable tools: {}",
                list(names, self.limits().listed_names)
            );
        }
        ToolError::framework(ErrorKind::UnknownTool, message)
    }
}
