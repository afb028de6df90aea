//! `browser_action`.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use toolwright::{Output, State, ToolContext, ToolError, tool};

use super::BrowserOptions;
use super::action::{Arguments, Request, Step, given};
use super::chromium::Chromium;
use super::link::{CommandError, Link};
use super::view::{Done, TabList};
use crate::process::{Deadline, Owner, Sessions, Stop, describe_exit};
use crate::web::GuardedClient;
use crate::wording::{failure, shorten};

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
pub(super) async fn browser_action(
    #[arg(flatten)] arguments: Arguments,
    tool: State<Browsers>,
    ctx: &ToolContext,
) -> Result<Output, ToolError> {
    let request = arguments.request()?;
    let owner = Owner::of(ctx)?;
    let (browsers, root) = (tool.clone(), owner.root.clone());
    browsers
        .sessions
        .with(owner, "", ctx, move |slot, ctx| {
            let has_ended = slot
                .take_if(|chromium| !chromium.process.is_running())
                .is_some();
            let chromium = match (&mut *slot, &request) {
                (None, Request::Show(Step::Launch(_))) => {
                    let hint = "Try again once another agent has closed its browser.";
                    let start = || Chromium::start(&tool.options, &tool.guard, ctx);
                    slot.insert(tool.sessions.start(hint, start)?)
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
                Request::Show(step) => show(&mut link, step, given(&arguments.tab_id), &root),
            };
            let error = match outcome {
                Ok(output) => return Ok(output),
                Err(error) => error,
            };
            match recover(&link, error, timeout_ms, ctx) {
                Ok(error)
                    if matches!(request, Request::Show(Step::Launch(_) | Step::NewTab(_))) =>
                {
                    Err(error.with("message", "The browser is launched, so go on with goto."))
                }
                Ok(error) => Err(error),
                Err(error) => {
                    *slot = None;
                    Err(error)
                }
            }
        })
        .await
}

/// Takes a step and shows its tab. `link` is left on the tab that a error concerns.
fn show(
    link: &mut Link<'_>,
    step: &Step,
    tab_id: Option<&str>,
    root: &Path,
) -> Result<Output, CommandError> {
    *link = match step {
        Step::NewTab(_) => link.open_tab(),
        Step::Launch(_) => link.find_tab(None),
        _ => link.find_tab(tab_id),
    }?;
    let done = match link.take(step, root) {
        Err(CommandError::TabClosed) => Done {
            message: "The page closed its tab".to_owned(),
            extra: None,
        },
        done => done?,
    };
    match link.view(&done) {
        Err(CommandError::TabClosed) => {
            *link = link.find_tab(None)?;
            link.view(&done)
        }
        view => view,
    }
}

/// Makes the browser fit for the next call, and words the error. Fails if the browser is lost.
fn recover(
    link: &Link<'_>,
    error: CommandError,
    timeout_ms: u64,
    ctx: &ToolContext,
) -> Result<ToolError, ToolError> {
    let replace = |cause| match link.replace() {
        Ok(()) => Ok(failure(cause, "Its tab is blank now.")),
        Err(_) => Err(lost("stopped answering")),
    };
    match error {
        CommandError::Failed(error) => Ok(error),
        CommandError::Rejected(cause) => Ok(ToolError::new(format!(
            "The browser could not do that: {}",
            shorten(&cause, 500)
        ))),
        CommandError::TabClosed => Ok(ToolError::new("The page closed its tab")),
        CommandError::TabCrashed => {
            replace("The page crashed, perhaps for lack of memory".to_owned())
        }
        CommandError::Stopped(Stop::Exited(status)) => Err(lost(&describe_exit(status))),
        CommandError::Stopped(Stop::TimedOut) if link.tab.is_none() && ctx.is_cancelled() => {
            Ok(ToolError::new("The call was cancelled"))
        }
        CommandError::Stopped(Stop::TimedOut) => {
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
