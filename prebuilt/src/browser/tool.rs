//! `browser_action`.

use std::time::Duration;

use toolwright::{State, Structured, ToolContext, ToolError, tool};

use super::BrowserOptions;
use super::action::{Arguments, Request, Step, TabRequest};
use super::chromium::Chromium;
use super::link::{CommandError, Link};
use super::view::{Outcome, Reply, TabList};
use crate::support::process::{Deadline, Owner, Session, Sessions, Stop, describe_exit};
use crate::support::root::is_root_set;
use crate::support::wording::shorten;
use crate::web::GuardedClient;

pub(super) struct Browsers {
    pub(super) options: BrowserOptions,
    pub(super) guard: GuardedClient,
    pub(super) sessions: Sessions<Chromium>,
}

/// Use a web browser, starting with goto. Most actions return a screenshot of the 1280x720
/// viewport, and `elements`: the links, buttons and fields in view, each with a `ref` to act on it
/// by. read_page gives the whole page as Markdown, with the elements that are out of view too.
/// To complete a form, use fill, select_option, upload_file and click.
#[tool(tags = ["web", "browser"], capabilities = ["network_access", "write_files"], destructive, taints, register = false, overridable)]
pub(super) async fn browser_action(
    #[arg(flatten)] arguments: Arguments,
    tool: State<Browsers>,
    ctx: &ToolContext,
) -> Result<Structured<Reply>, ToolError> {
    let request = arguments.into_request()?;
    let owner = Owner::of(ctx)?;
    let browsers = tool.clone();
    let caller = owner.clone();
    let work = move |session: &mut _, ctx: &_| browsers.serve(session, &caller, request, ctx);
    tool.sessions.with(owner, "", ctx, work).await
}

impl Browsers {
    fn serve(
        &self,
        session: &mut Option<Session<Chromium>>,
        owner: &Owner,
        mut request: Request,
        ctx: &ToolContext,
    ) -> Result<Structured<Reply>, ToolError> {
        let has_ended = session.take_if(|old| !old.process.is_running()).is_some();
        let mut loss = has_ended.then_some("had ended");
        let step = match &mut request {
            Request::Show(request) => Some(&mut request.step),
            Request::ListTabs if session.is_none() => {
                return Ok(Reply::Tabs(TabList::default()).into());
            }
            _ => None,
        };
        let chromium = match (&mut *session, step) {
            (_, Some(Step::Upload(..))) if !self.options.allow_uploads => {
                return Err(ToolError::new(
                    "Uploads are off until the operator sets allow_uploads",
                ));
            }
            // The current directory, which is the root by default, may hold the host's own secrets.
            (_, Some(Step::Upload(..))) if !is_root_set(ctx) => {
                let cause = "Uploads need a root, and the operator has not set file_tool_root";
                return Err(ToolError::new(cause));
            }
            (Some(_), Some(Step::Launch(_))) => {
                let cause = "Browser is already launched";
                return Err(ToolError::new(cause).with_hint("Use goto or new_tab."));
            }
            (Some(chromium), _) => chromium,
            (None, Some(step @ (Step::Launch(_) | Step::NewTab(_) | Step::Goto(_)))) => {
                // A new browser already has one tab, so that one is used.
                *step = Step::Launch(step.url().cloned());
                let hint = "Try again once another agent has closed its browser.";
                let start = || Chromium::start(&self.options, &self.guard, ctx);
                let started = self.sessions.start(owner, hint, start)?;
                loss = loss.or(self.sessions.take_close_reason(owner, ""));
                session.insert(started)
            }
            (None, _) if has_ended => return Err(lost("has ended")),
            (None, _) => {
                return Err(match self.sessions.take_close_reason(owner, "") {
                    Some(reason) => lost(reason),
                    None => ToolError::new("Browser not launched")
                        .with_hint("Use goto or launch first."),
                });
            }
        };
        let timeout_ms = self.options.timeout_ms;
        let deadline = Deadline::after(Duration::from_millis(timeout_ms)).or_cancelled(ctx);
        let mut link = Link::new(chromium, deadline);
        if let Some(loss) = loss {
            link.note(format!(
                "The last browser {loss}, so its tabs and logins are gone"
            ));
        }
        let outcome = match &request {
            Request::Close => {
                *session = None;
                let message = "Browser closed";
                let is_running = false;
                return Ok(Reply::Closed {
                    message,
                    is_running,
                }
                .into());
            }
            Request::ListTabs => link.list_tabs().map(|tabs| Reply::Tabs(tabs).into()),
            Request::Show(request) => show(&mut link, request, ctx),
        };
        let error = match outcome {
            Ok(output) => return Ok(output),
            Err(error) => recover(&link, error, timeout_ms, ctx),
        };
        let error = error.inspect_err(|_| *session = None)?;
        match request {
            Request::Show(TabRequest {
                step: Step::Launch(_) | Step::NewTab(_),
                ..
            }) => Err(error.with("message", "The browser is launched, so go on with goto.")),
            _ => Err(error),
        }
    }
}

/// Takes a step and shows its tab. `link` is left on the tab that an error concerns.
fn show(
    link: &mut Link<'_>,
    request: &TabRequest,
    ctx: &ToolContext,
) -> Result<Structured<Reply>, CommandError> {
    link.with(|state| state.dialog_answer = request.dialog.clone());
    *link = match request.step {
        Step::NewTab(_) => link.open_tab(),
        Step::Launch(_) => link.find_tab(None),
        _ => link.find_tab(request.tab_id.as_deref()),
    }?;
    let outcome = match link.perform(&request.step, ctx) {
        Err(CommandError::TabClosed) => Outcome {
            message: "The page closed its tab",
            ..Outcome::default()
        },
        outcome => outcome?,
    };
    if !request.unused.is_empty() {
        link.note(format!("This action ignored {}", request.unused.join(", ")));
    }
    match link.view(&outcome) {
        Err(CommandError::TabClosed) => {
            *link = link.find_tab(None)?;
            link.view(&outcome)
        }
        view => view,
    }
}

/// Restores the browser for the next call, and builds the error. Fails if the browser is lost.
fn recover(
    link: &Link<'_>,
    error: CommandError,
    timeout_ms: u64,
    ctx: &ToolContext,
) -> Result<ToolError, ToolError> {
    let replace = |cause| match link.replace() {
        Ok(()) => Ok(ToolError::new(cause).with_hint("Its tab is blank now.")),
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
            if link.tab.is_some() && link.stop_page() {
                return Ok(
                    ToolError::new(cause).with_hint("Loading and any running script were stopped.")
                );
            }
            replace(cause)
        }
    }
}

fn lost(how: &str) -> ToolError {
    ToolError::new(format!("The browser {how}, so its tabs are gone")).with_hint("Launch it again.")
}
