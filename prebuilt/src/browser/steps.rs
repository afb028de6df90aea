//! Does one step in a tab.

use serde_json::json;
use toolwright::{ToolContext, ToolError};

use super::action::Step;
use super::files;
use super::link::{CommandError, Link};
use super::view::{Extra, File, Outcome};
use crate::support::process::Stop;

impl Link<'_> {
    pub(super) fn perform(&self, step: &Step, ctx: &ToolContext) -> Result<Outcome, CommandError> {
        if !matches!(step, Step::CloseTab) {
            // A tab in the background is not drawn, and is slow to take input.
            self.send("Page.bringToFront", json!({}))?;
        }
        // Otherwise a model could click through a certificate warning.
        if step.is_input() && self.with_tab(|tab| tab.unreachable.is_some())? {
            let cause = "The tab is showing an error page, which takes no input";
            return Err(ToolError::new(cause).with_hint("Use goto or back.").into());
        }
        let mut outcome = Outcome::default();
        outcome.message = match step {
            Step::Launch(url) | Step::NewTab(url) => {
                url.iter().try_for_each(|url| self.navigate(url))?;
                match step {
                    Step::Launch(_) => "Browser launched",
                    _ => "Tab opened",
                }
            }
            Step::Goto(url) => self.navigate(url).map(|()| "Page loaded")?,
            Step::History(by) => match (self.move_in_history(*by)?, by) {
                (true, ..0) => "Went back",
                (true, _) => "Went forward",
                (false, _) => "There is no page to go to in that direction",
            },
            Step::Mouse(target, 0) => self.click_on(target, 0).map(|()| "Mouse moved")?,
            Step::Mouse(target, clicks) => self.click_on(target, *clicks).map(|()| "Clicked")?,
            Step::Type(target, text) => {
                self.type_in(target.as_ref(), text).map(|()| "Text typed")?
            }
            Step::Fill(target, text) => self.fill(target, text).map(|()| "Field filled")?,
            Step::Choose(target, options) => {
                self.choose(target, options).map(|()| "Option chosen")?
            }
            Step::Upload(target, paths) => {
                self.upload(target, paths, ctx).map(|()| "File chosen")?
            }
            Step::Press(target, key) => {
                if target.is_some() {
                    self.run::<()>("focusOn", json!([target]))?;
                }
                self.press(key).map(|()| "Key pressed")?
            }
            Step::Scroll(target, by) if self.run("scrollPage", json!([by, target]))? => "Scrolled",
            Step::Scroll(..) => "The page scrolls no further",
            Step::SwitchTab => {
                self.with(|state| state.chosen = self.tab.clone().unwrap_or_default());
                "Tab selected"
            }
            Step::CloseTab if self.with(|state| state.tabs.len()) == 1 => {
                return Err(ToolError::new("Cannot close the last tab").into());
            }
            Step::CloseTab => self.close_tab().map(|()| "Tab closed")?,
            Step::Wait(time) => {
                let pause = self.until(self.deadline.or_after(*time));
                match pause.wait(|_| None::<()>) {
                    Ok(()) | Err(CommandError::Stopped(Stop::TimedOut)) => "Waited",
                    Err(error) => return Err(error),
                }
            }
            Step::Execute(code) => {
                outcome.extra = Some(Extra::JsResult(self.execute(code)?));
                "JavaScript executed"
            }
            Step::ReadPage { start } => {
                let piece = self.markdown(*start)?;
                outcome.extra = Some(Extra::PageMarkdown(piece.text));
                outcome.next_start_index = piece.next_start;
                outcome.lists_whole_page = *start == 0;
                "Page read"
            }
            Step::ViewSource { start } => {
                let piece = self.source(*start)?;
                outcome.extra = Some(Extra::PageSource(piece.text));
                outcome.next_start_index = piece.next_start;
                "Page source read"
            }
            Step::ConsoleLogs { clear } => {
                let console = self.with_tab(|tab| tab.console.read(*clear))?;
                if console.dropped > 0 {
                    let count = console.dropped;
                    self.note(format!("The {count} oldest console entries are left out"));
                }
                outcome.extra = Some(Extra::ConsoleLogs(console.entries.into()));
                "Console read"
            }
            Step::SavePdf(path) => {
                let file: File = self.call("Page.printToPDF", json!({"printBackground": true}))?;
                outcome.extra = Some(Extra::PdfSaved(files::save_pdf(path, &file.data, ctx)?));
                "PDF saved"
            }
        };
        Ok(outcome)
    }
}
