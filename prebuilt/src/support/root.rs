//! Which directory the tools work in.

use toolwright::{ToolContext, ToolError};

const ROOT_KEYS: [&str; 2] = ["file_tool_root", "workspace_root"];

pub(crate) fn configured_root(ctx: &ToolContext) -> Result<&str, ToolError> {
    for key in ROOT_KEYS {
        let Some(value) = ctx.config(key).filter(|value| !value.is_null()) else {
            continue;
        };
        match value.as_str() {
            Some("") => {}
            Some(root) => return Ok(root),
            // Falling back to the current directory would open up more than the operator meant to.
            None => {
                return Err(ToolError::new(format!(
                    "the `{key}` setting must be a string"
                )));
            }
        }
    }
    Ok(".")
}
