//! A headless Chromium whose every request passes the network guard of [`web`](crate::web).
//!
//! Needs the `browser` feature.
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
/// # Results
/// Most actions return `url`, `title`, `viewport`, `tab_id`, `all_tabs`, `elements`, `message`, any
/// `notes`, and a PNG screenshot as a `Block::Image`. A note names any parameter that was ignored.
/// An action waits for the DOM and deferred scripts, but not for images.
///
/// `elements` lists the links, buttons and fields that are in view and not covered, and anything
/// else that shows a hand cursor. Each has those of `type`, `value`, `options`, `checked`,
/// `disabled`, `invalid` and `focused` that apply. A password's value is shown as stars.
///
/// A `ref` is valid until its element is removed or the page is left, and is never reused. The
/// element is scrolled into view first. If it is gone, hidden, covered or disabled, the error says
/// which.
///
/// # Actions
/// | Action | Notes |
/// |---|---|
/// | `goto` | Takes `http`, `https` or `about:blank`, and launches the browser if need be. |
/// | `launch`, `new_tab` | The tab is open even if its page fails to load. |
/// | `read_page` | Adds `page_markdown`: what the page shows, with absolute links and the fields' values. |
/// | `fill` | A note says if the field kept a different value. |
/// | `type` | Types into the element, or else the focused one. Over 200 characters are pasted. |
/// | `select_option` | Needs a `<select>`. For a list that a script draws, click it and then its option. |
/// | `upload_file` | Takes a file field, or the button that opens one. |
/// | `press_key` | Takes a character or a key name, after any of `Control+`, `Shift+`, `Alt+` and `Meta+`. |
/// | `scroll_down`, `scroll_up` | Scrolls one page of the element's box, or else of the window, or else of the box in its middle. |
/// | `close_tab` | Closing the current tab selects the oldest. |
/// | `execute_js` | Adds `js_result`: the last expression, awaited, as JSON. After a throw it has `error`, `error_type` and `error_message`. |
/// | `view_source` | Adds `page_source`. A long one loses its middle, or with `start_index` comes in pieces. |
/// | `get_console_logs` | Adds `console_logs`. |
/// | `save_pdf` | Writes or replaces the file atomically, and adds `pdf_saved`. |
///
/// Date, time, colour and slider fields take their HTML value, such as `2024-03-15`, `14:30` or
/// `#ff8800`. A date or time may also be written as the field shows it, such as `03/15/2024`, and a
/// note then says how it was read. Other text is an error and leaves the field unchanged.
///
/// An open dialog blocks its page, so its answer is sent with the action that opens it. An alert,
/// or a question about leaving the page, is accepted. A tab that a page opens does not become the
/// current one, and a note gives its id.
///
/// After `timeout_ms`, loading and any running script are stopped. A tab that still does not
/// answer, or has crashed, is replaced by a blank one with the same id.
///
/// # Network
/// QUIC, WebRTC over UDP and Chromium's background requests are off. A refused connection is the
/// error of a `goto`, and otherwise a note. The proxy sees no scheme, so an allowed origin admits
/// its host and port. Chromium's own limit on redirects applies. A certificate error fails the
/// action, and its warning page takes no input. Chromium is driven over a pipe, so no debugging
/// port is open.
///
/// # Limits
/// | What | Limit |
/// |---|---|
/// | Tabs | 50 |
/// | `notes` | 20 for each call |
/// | `elements` | 200, each with 30 `options`, and 100 characters in each text |
/// | `page_markdown`, `page_source` | 20,000 characters a piece, from up to 5,000,000 characters of HTML and, for Markdown, 500,000 nodes |
/// | `js_result` | 5,000 characters |
/// | `console_logs` | The newest 200, of 1,000 characters each and 30,000 in all |
/// | A PDF | 48 MiB |
/// | Uploads | 512 MiB for each launch |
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
