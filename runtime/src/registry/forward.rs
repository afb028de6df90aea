//! `call_tool`, which the registry replaces by the call that it names. So policy, results and errors
//! are those of a direct call.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Registry;
use crate::arguments::Reader;
use crate::call::failure;
use crate::platform::MAX_INLINE_BYTES;
use crate::tool::Role;
use crate::{Arguments, ErrorKind, Tool, ToolError};

pub(crate) const CALL_TOOL: &str = "call_tool";

/// It takes its `arguments` as an object or as text, whichever it is listed with.
pub(super) static WITH_OBJECT: LazyLock<Tool> = LazyLock::new(|| {
    call_tool(json!({"type": "object", "description": "Its arguments, as its schema asks."}))
});

/// For the dialects that cannot describe an object with any keys.
pub(crate) static WITH_TEXT: LazyLock<Tool> = LazyLock::new(|| {
    call_tool(
        json!({"type": "string", "description": "Its arguments, as the text of a JSON object."}),
    )
});

fn call_tool(arguments: Value) -> Tool {
    let schema = json!({
        "type": "object",
        "properties": {"name": {"type": "string"}, "arguments": arguments},
        "required": ["name"],
        "additionalProperties": false,
    });
    let description = "Call a tool that search_tools has found.";
    let alone = |_, _| async { Err::<(), _>("only its registry can call this tool".into()) };
    let tool = Tool::from_schema(CALL_TOOL, description, schema, alone);
    let tool = tool.expect("a built-in tool has a sound schema");
    tool.with_role(Role::Forwarding)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Envelope<'a> {
    name: String,
    /// As it was written, for the inner tool to validate.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

/// The name and the arguments in an envelope that needs no repair.
fn open(text: &str) -> Option<(String, String)> {
    // serde would take a list for a struct.
    let text = Some(text).filter(|text| text.trim_start().starts_with('{'))?;
    let Envelope { name, arguments } = serde_json::from_str(text).ok()?;
    let written = arguments.map_or("{}", RawValue::get);
    let arguments = serde_json::from_str(written).unwrap_or_else(|_| written.to_owned());
    Some((name, arguments))
}

impl Registry {
    /// The tool that a call of `call_tool` names, and the arguments for it.
    #[cold]
    pub(super) fn forwarded(&self, sent: &Arguments<'_>) -> Result<(&Tool, String), ToolError> {
        let reader = Reader {
            tool: CALL_TOOL,
            input_rules: WITH_OBJECT.input_rules().map_err(ToolError::plain)?,
            limits: self.limits(),
            repairs: !self.pipeline.refuses_repair,
        };
        let text = reader.text(sent)?;
        let (name, arguments) = match open(&text) {
            Some(opened) => opened,
            None => repaired(reader, text.into_owned())?,
        };
        match self.get(&name) {
            Some(tool) if matches!(tool.role(), Role::Forwarding) => {
                let what = "cannot call itself. Give it the name of the tool that is to run.";
                Err(failure::of(ErrorKind::InvalidArguments, CALL_TOOL, what))
            }
            Some(tool) => Ok((tool, arguments)),
            None => Err(self.unknown_tool(&name)),
        }
    }

    /// The call that this one stands for, if it is a sound call of `call_tool`.
    pub(crate) fn inner_call(&self, name: &str, arguments: &str) -> Option<(&Tool, String)> {
        if name != CALL_TOOL || !matches!(self.get(name)?.role(), Role::Forwarding) {
            return None;
        }
        self.forwarded(&arguments.into()).ok()
    }

    /// The tool that this call would run.
    pub(crate) fn target(&self, name: &str, arguments: &str) -> Option<&Tool> {
        let inner = self.inner_call(name, arguments).map(|(tool, _)| tool);
        inner.or_else(|| self.get(name))
    }
}

fn repaired(reader: Reader<'_>, text: String) -> Result<(String, String), ToolError> {
    let unreadable = || {
        failure::of(
            ErrorKind::InvalidArguments,
            CALL_TOOL,
            r#"cannot read its arguments. Send JSON such as {"name": "...", "arguments": {...}}."#,
        )
    };
    // This runs on the caller's thread.
    if text.len() > MAX_INLINE_BYTES {
        return Err(unreadable());
    }
    let reading = reader.repair_or_explain(text).map_err(|_| unreadable())?;
    let opened = reading.document.and_then(|it| open(it.borrow_owner()));
    opened.ok_or_else(|| reading.fits.err().unwrap_or_else(unreadable))
}
