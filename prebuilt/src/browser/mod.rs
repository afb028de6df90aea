//! A headless Chromium whose every request passes the network guard of [`web`](crate::web).
//!
//! ```no_run
//! use toolwright::{Registry, ToolContext};
//! use toolwright_prebuilt::browser::{self, BrowserOptions};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mut registry = Registry::new();
//! registry.register(browser::browser_action(BrowserOptions::default())?)?;
//! let launch = r#"{"action": "launch", "url": "https://example.com"}"#;
//! println!("{}", registry.call("browser_action", launch, &ToolContext::new()).await.text());
//! # Ok(()) }
//! ```

mod action;
mod chromium;
mod console;
mod dialog;
mod events;
mod fields;
mod files;
mod input;
mod link;
mod options;
mod proxy;
mod read;
mod script;
mod steps;
mod tabs;
mod tool;
mod view;

use std::time::Duration;

use toolwright::Tool;

pub use self::options::BrowserOptions;
use crate::OptionsError;
use crate::support::process::{START_TIMEOUT, Sessions};
use crate::support::wording::append_description;

const VIEWPORT: view::Size = view::Size {
    width: 1280,
    height: 720,
};

/// `browser_action`: a browser for each agent, until it is closed or the tool is dropped.
///
/// # Errors
/// If an option is malformed or zero.
pub fn browser_action(options: BrowserOptions) -> Result<Tool, OptionsError> {
    let guard = options.check()?;
    let hosts = options
        .allowed_hosts
        .as_ref()
        .map(|hosts| format!(" Allowed hosts: {}.", hosts.join(", ")));
    // The tool's own deadline comes first, with time to start Chromium or to recover a tab.
    let registry_timeout = Duration::from_millis(options.timeout_ms) + START_TIMEOUT;
    Ok(
        append_description(tool::browser_action_tool(), &hosts.unwrap_or_default())
            .with_timeout(registry_timeout)
            .with_state(tool::Browsers {
                sessions: Sessions::new(options.max_sessions),
                options,
                guard,
            }),
    )
}
