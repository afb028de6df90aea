//! Calls a prebuilt tool as a model does.

use std::sync::LazyLock;

use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use toolwright::{ErrorKind, Tool, ToolContext};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

/// The tool's result, or `None` if it refused the input. Fails on a panic or a time-out.
pub(crate) fn call(tool: &Tool, arguments: Value) -> Option<Value> {
    let result = RUNTIME.block_on(tool.call(arguments, &ToolContext::new()));
    match result.error().map(|error| error.kind()) {
        None => Some(serde_json::from_str(result.text()).unwrap()),
        Some(ErrorKind::InvalidArguments | ErrorKind::Tool) => None,
        Some(kind) => panic!("{kind:?}: {}", result.text()),
    }
}
