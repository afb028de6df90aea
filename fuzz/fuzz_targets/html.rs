//! An input is a page for `html_to_markdown`, and then the text of one.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use toolwright::{Registry, ToolContext};
use toolwright_prebuilt::data;

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_time().build().unwrap());
static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let mut registry = Registry::new();
    let tool = data::html_to_markdown(Default::default()).unwrap();
    registry.register(tool).unwrap();
    registry
});

fuzz_target!(|html: &str| {
    if html.is_empty() {
        return;
    }
    convert(html, "markdown");
    convert(html, "text");

    let escaped = html.replace('&', "&amp;").replace('<', "&lt;");
    assert_eq!(visible(&convert(&escaped, "text")), visible(html));
});

/// A panic or a time-out in the tool is an error result.
fn convert(html: &str, mode: &str) -> String {
    let arguments = json!({"html": html, "mode": mode, "baseUrl": "https://example.com/a/b"});
    let ctx = ToolContext::new();
    let result =
        RUNTIME.block_on(async { REGISTRY.call("html_to_markdown", arguments, &ctx).await });
    assert!(!result.is_error(), "{}", result.text());
    let result: Value = serde_json::from_str(result.text()).unwrap();
    result["content"].as_str().unwrap().to_owned()
}

fn visible(text: &str) -> String {
    text.replace(
        |c: char| c.is_whitespace() || c == '\0' || c == '\u{FEFF}',
        "",
    )
}
