//! Does one step in a tab.

use std::path::Path;

use serde_json::json;
use toolwright::ToolError;

use super::action::Step;
use super::link::{Fault, Link};
use super::pdf;
use super::view::{Done, Extra, File};
use crate::support::process::Stop;
use crate::support::wording::failure;

const MAX_SOURCE_CHARS: usize = 20_000;

impl Link<'_> {
    pub(super) fn take(&self, step: &Step<'_>, root: &Path) -> Result<Done, Fault> {
        if !matches!(step, Step::CloseTab) {
            // A tab in the background is not drawn, and is slow to take input.
            self.tell("Page.bringToFront", json!({}))?;
        }
        // Or else a model could click through the warning about a certificate.
        let is_input = matches!(
            step,
            Step::Point(..) | Step::Type(_) | Step::Press(_) | Step::Execute(_)
        );
        if is_input && self.with_tab(|tab| tab.unreachable.is_some())? {
            let cause = "The tab is showing an error page, which takes no input";
            return Err(failure(cause, "Use goto or back.").into());
        }
        let mut extra = None;
        let message = match step {
            Step::Launch(url) | Step::NewTab(url) => {
                url.iter().try_for_each(|url| self.navigate(url))?;
                match step {
                    Step::Launch(_) => "Browser launched",
                    _ => "Tab opened",
                }
            }
            Step::Goto(url) => self.navigate(url).map(|()| "Page loaded")?,
            Step::Travel(by) => match (self.travel(*by)?, by) {
                (true, ..0) => "Went back",
                (true, _) => "Went forward",
                (false, _) => "There is no page to go to in that direction",
            },
            Step::Point(point, 0) => self.click(*point, 0).map(|()| "Mouse moved")?,
            Step::Point(point, clicks) => self.click(*point, *clicks).map(|()| "Clicked")?,
            Step::Type(text) => self.type_text(text).map(|()| "Text typed")?,
            Step::Press(key) => self.press(key).map(|()| "Key pressed")?,
            Step::Scroll(by) => match self.run(include_str!("scripts/scroll.js"), json!(by))? {
                true => "Scrolled",
                false => "The page scrolls no further",
            },
            Step::SwitchTab => {
                self.with(|heard| heard.chosen = self.tab.clone().unwrap_or_default());
                "Tab selected"
            }
            Step::CloseTab if self.with(|heard| heard.tabs.len()) == 1 => {
                return Err(ToolError::new("Cannot close the last tab").into());
            }
            Step::CloseTab => self.close_tab().map(|()| "Tab closed")?,
            Step::Wait(time) => {
                let pause = self.until(self.deadline.or_after(*time));
                match pause.wait(|_| None::<()>) {
                    Ok(()) | Err(Fault::Stopped(Stop::Late)) => "Waited",
                    Err(fault) => return Err(fault),
                }
            }
            Step::Execute(code) => {
                extra = Some(Extra::JsResult(self.execute(code)?));
                "JavaScript executed"
            }
            Step::ViewSource => {
                let read = || self.run(include_str!("scripts/source.js"), MAX_SOURCE_CHARS.into());
                extra = Some(Extra::PageSource(self.across_navigations(read)?));
                "Page source read"
            }
            Step::ConsoleLogs { clear } => {
                let console = self.with_tab(|tab| match clear {
                    true => std::mem::take(&mut tab.console),
                    false => tab.console.clone(),
                })?;
                if console.dropped > 0 {
                    let note = format!(
                        "The {} oldest console entries are left out",
                        console.dropped
                    );
                    self.with(|heard| heard.note(note));
                }
                extra = Some(Extra::ConsoleLogs(console.entries.into()));
                "Console read"
            }
            Step::SavePdf(path) => {
                let file: File = self.ask("Page.printToPDF", json!({"printBackground": true}))?;
                extra = Some(Extra::PdfSaved(pdf::save(root, path, &file.data)?));
                "PDF saved"
            }
        };
        let message = message.to_owned();
        Ok(Done { message, extra })
    }
}
