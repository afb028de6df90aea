//! The first byte of an input picks a tool, and the rest is the text of its arguments.

#![no_main]

mod repair;
mod scanner;
mod tools;

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tokio::runtime::{Builder, Runtime};
use toolwright::{ErrorKind, Registry, ToolContext, ToolResult};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());

fuzz_target!(|input: &[u8]| {
    if let Some((choice, text)) = input.split_first()
        && let Ok(text) = str::from_utf8(text)
    {
        scanner::check(text);
        repair::check(usize::from(*choice), text);
    }
});

/// A call that may fail for its arguments alone. The library turns a panic into a result.
fn call(registry: &Registry, tool: &str, text: &str) -> ToolResult {
    let result = RUNTIME.block_on(registry.call(tool, text, &ToolContext::new()));
    if let Some(error) = result.error() {
        assert_eq!(error.kind(), ErrorKind::InvalidArguments, "{error:?}");
        assert!(!error.faults().is_empty(), "no fault in {error:?}");
    }
    result
}
