//! `browser_action`.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use toolwright::{Output, State, ToolContext, ToolError, tool};

use super::BrowserOptions;
use super::action::{Action, Arguments, Request, Step, given};
use super::chromium::Chromium;
use super::link::{Fault, Link};
use super::view::{Done, TabList};
use crate::support::process::{Deadline, Owner, Sessions, Stop, describe_exit};
use crate::support::wording::{failure, shorten};
use crate::web::GuardedClient;

pub(super) struct Browsers {
    pub(super) options: BrowserOptions,
    pub(super) guard: GuardedClient,
    pub(super) sessions: Sessions<Chromium>,
}

/// Use a web browser, starting with the launch action. Most actions return a screenshot of the
/// 1280x720 viewport, and `elements`: the links, buttons and fields in view, each with the
/// coordinate to click. To fill in a field, click it and then type. To choose from a list, click it,
/// type the option and press Enter.
#[tool(tags = ["web", "browser"], capabilities = ["network_access", "write_files"], destructive, taints, sandbox_execution = false, register = false, overridable)]
#[expect(clippy::too_many_arguments, reason = "they are the tool's parameters")]
pub(super) fn browser_action(
    /// What to do.
    action: Action,
    /// An http or https URL: for goto, and optionally for launch and new_tab.
    url: Option<&str>,
    /// "x,y" in pixels from the top left of the viewport: for click, double_click and hover.
    coordinate: Option<&str>,
    /// What to type into the focused element: for type.
    text: Option<&str>,
    /// A tab, such as tab_1: for switch_tab and close_tab. Other actions default to the current one.
    tab_id: Option<&str>,
    /// JavaScript, whose last expression is the result: for execute_js.
    js_code: Option<&str>,
    /// A key such as Enter, Tab, ArrowDown or Control+a: for press_key.
    key: Option<&str>,
    /// Where to write the file, inside the root: for save_pdf.
    file_path: Option<&str>,
    /// Seconds: for wait.
    #[arg(min = 0, max = 25)]
    duration: Option<f64>,
    /// Empty the console after reading it: for get_console_logs.
    #[arg(default)]
    clear: bool,
    tool: State<Browsers>,
    ctx: &ToolContext,
) -> Result<Output, ToolError> {
    let arguments = Arguments {
        url,
        coordinate,
        text,
        tab_id,
        js_code,
        key,
        file_path,
        duration,
        clear,
    };
    let request = arguments.request(action)?;
    let owner = Owner::of(ctx)?;
    tool.sessions.with(&owner, "", ctx, |slot| {
        let has_ended = slot
            .take_if(|chromium| !chromium.process.is_running())
            .is_some();
        let chromium = match (&mut *slot, &request) {
            (None, Request::Show(Step::Launch(_))) => {
                tool.sessions
                    .make_room("Try again once another agent has closed its browser.")?;
                slot.insert(Chromium::start(&tool.options, &tool.guard, ctx)?)
            }
            (Some(_), Request::Show(Step::Launch(_))) => {
                return Err(failure(
                    "Browser is already launched",
                    "Use goto or new_tab.",
                ));
            }
            (Some(chromium), _) => chromium,
            (None, Request::ListTabs) => return Output::json(&TabList::default()),
            (None, _) if has_ended => return Err(lost("has ended")),
            (None, _) => {
                return Err(failure(
                    "Browser not launched",
                    "Use the launch action first.",
                ));
            }
        };
        let timeout_ms = tool.options.timeout_ms;
        let deadline = Deadline::after(Duration::from_millis(timeout_ms)).or_cancelled(ctx);
        let mut link = Link::new(chromium, deadline);
        let outcome = match &request {
            Request::Close => {
                *slot = None;
                return Ok(json!({"message": "Browser closed", "is_running": false}).into());
            }
            Request::ListTabs => link.list_tabs().and_then(|tabs| Ok(Output::json(&tabs)?)),
            Request::Show(step) => show(&mut link, step, given(tab_id), &owner.root),
        };
        let fault = match outcome {
            Ok(output) => return Ok(output),
            Err(fault) => fault,
        };
        match recover(&link, fault, timeout_ms, ctx) {
            Ok(error) if matches!(request, Request::Show(Step::Launch(_) | Step::NewTab(_))) => {
                Err(error.with("message", "The browser is launched, so go on with goto."))
            }
            Ok(error) => Err(error),
            Err(error) => {
                *slot = None;
                Err(error)
            }
        }
    })
}

/// Takes a step and shows its tab. `link` is left on the tab that a fault concerns.
fn show(
    link: &mut Link<'_>,
    step: &Step<'_>,
    tab_id: Option<&str>,
    root: &Path,
) -> Result<Output, Fault> {
    *link = match step {
        Step::NewTab(_) => link.open_tab(),
        Step::Launch(_) => link.find_tab(None),
        _ => link.find_tab(tab_id),
    }?;
    let done = match link.take(step, root) {
        Err(Fault::TabClosed) => Done {
            message: "The page closed its tab".to_owned(),
            extra: None,
        },
        done => done?,
    };
    match link.view(&done) {
        Err(Fault::TabClosed) => {
            *link = link.find_tab(None)?;
            link.view(&done)
        }
        view => view,
    }
}

/// Makes the browser fit for the next call, and words the fault. Fails if the browser is lost.
fn recover(
    link: &Link<'_>,
    fault: Fault,
    timeout_ms: u64,
    ctx: &ToolContext,
) -> Result<ToolError, ToolError> {
    let replace = |cause| match link.replace() {
        Ok(()) => Ok(failure(cause, "Its tab is blank now.")),
        Err(_) => Err(lost("stopped answering")),
    };
    match fault {
        Fault::Failed(error) => Ok(error),
        Fault::Rejected(cause) => Ok(ToolError::new(format!(
            "The browser could not do that: {}",
            shorten(&cause, 500)
        ))),
        Fault::TabClosed => Ok(ToolError::new("The page closed its tab")),
        Fault::TabCrashed => replace("The page crashed, perhaps for lack of memory".to_owned()),
        Fault::Stopped(Stop::Exited(status)) => Err(lost(&describe_exit(status))),
        Fault::Stopped(Stop::Late) if link.tab.is_none() && ctx.is_cancelled() => {
            Ok(ToolError::new("The call was cancelled"))
        }
        Fault::Stopped(Stop::Late) => {
            let cause = format!("The action timed out after {timeout_ms} ms");
            match link.tab.is_some() && link.revive() {
                true => Ok(failure(
                    cause,
                    "Loading and any running script were stopped.",
                )),
                false => replace(cause),
            }
        }
    }
}

fn lost(how: &str) -> ToolError {
    failure(
        format!("The browser {how}, so its tabs are gone"),
        "Launch it again.",
    )
}
