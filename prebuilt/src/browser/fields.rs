//! Acts on an element: clicks it, types in it, fills it, chooses from it, or gives it files.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{ToolContext, ToolError};

use super::files::Upload;
use super::input::{Key, Point};
use super::link::{CommandError, Link};
use crate::support::process::Stop;

/// A page may open its file chooser from a script, a moment after the click.
const FILE_CHOOSER_TIMEOUT: Duration = Duration::from_secs(5);

/// How a model names an element.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Target {
    Reference(String),
    Point(Point),
}

/// How an element takes its value.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Text,
    /// A date, a time, a colour or a slider, where keys would not give the text that was typed.
    Picker,
    Select,
    /// A link, a button or a checkbox, which a click would set off.
    Control,
    Other,
}

impl Link<'_> {
    /// Moves the mouse to the target, and clicks `count` times.
    pub(super) fn click_on(&self, target: &Target, count: u8) -> Result<(), CommandError> {
        let point = match target {
            Target::Point(point) => *point,
            Target::Reference(reference) => self.run("locate", json!([reference, count > 0]))?,
        };
        self.click(point, count)
    }

    /// Adds to the text of the target, or else of the focused element.
    pub(super) fn type_in(&self, target: Option<&Target>, text: &str) -> Result<(), CommandError> {
        match (self.run("kindOf", json!([target]))?, target) {
            (Kind::Picker, _) => return self.run_for_note("setValue", json!([target, text])),
            (Kind::Select, Some(target)) => return self.choose(target, &[text.to_owned()]),
            (Kind::Control, Some(_)) => return Err(takes_no_text()),
            (_, Some(target)) => self.click_on(target, 1)?,
            (_, None) => {}
        }
        let at_end = matches!(target, Some(Target::Reference(_)));
        self.run_for_note("prepareToType", json!([at_end]))?;
        self.type_text(text)
    }

    /// Replaces the value of the target.
    pub(super) fn fill(&self, target: &Target, text: &str) -> Result<(), CommandError> {
        match self.run("kindOf", json!([target]))? {
            Kind::Picker => self.run_for_note("setValue", json!([target, text])),
            Kind::Select => self.choose(target, &[text.to_owned()]),
            Kind::Control | Kind::Other => Err(takes_no_text()),
            Kind::Text => {
                self.run::<()>("prepareToFill", json!([target, text]))?;
                if text.is_empty() {
                    self.press(&Key::parse("Delete")?)?;
                } else {
                    self.insert_text(text)?;
                }
                self.across_navigations(|| self.run_for_note("checkFilled", json!([text])))
            }
        }
    }

    pub(super) fn choose(&self, target: &Target, options: &[String]) -> Result<(), CommandError> {
        self.run("choose", json!([target, options]))
    }

    /// Goes through the file chooser, since a page often hides its file field behind a button.
    pub(super) fn upload(
        &self,
        target: &Target,
        paths: &[String],
        ctx: &ToolContext,
    ) -> Result<(), CommandError> {
        let mut bytes = self.with(|state| state.uploads.iter().map(|file| file.bytes).sum());
        let mut uploads = Vec::new();
        for path in paths {
            let upload = Upload::copy(path, self.chromium.profile.path(), bytes, ctx)?;
            bytes += upload.bytes;
            uploads.push(upload);
        }
        self.with(|state| state.file_chooser = None);
        self.click_on(target, 1)?;
        let soon = self.until(self.deadline.or_after(FILE_CHOOSER_TIMEOUT));
        let chooser = match soon.wait(|state| state.file_chooser.take()) {
            Err(CommandError::Stopped(Stop::TimedOut)) => {
                let cause = "The element was clicked, but it opened no file chooser";
                let hint = "Name a file field, or the button that opens one.";
                return Err(ToolError::new(cause).with_hint(hint).into());
            }
            chooser => chooser?,
        };
        if uploads.len() > 1 && chooser.mode != "selectMultiple" {
            return Err(ToolError::new("The field takes only one file")
                .with_hint("Give one.")
                .into());
        }
        let files = Vec::from_iter(uploads.iter().map(|file| file.path.to_string_lossy()));
        let params = json!({"backendNodeId": chooser.backend_node_id, "files": files});
        self.with(|state| state.uploads.extend(uploads));
        self.send("DOM.setFileInputFiles", params)
    }

    /// Runs a function of ours that may have something to tell the model.
    fn run_for_note(&self, name: &str, arguments: serde_json::Value) -> Result<(), CommandError> {
        if let Some(note) = self.run(name, arguments)? {
            self.note(note);
        }
        Ok(())
    }
}

fn takes_no_text() -> CommandError {
    let hint = "Use click for a link, a button or a checkbox, and upload_file for a file field.";
    ToolError::new("That element takes no text")
        .with_hint(hint)
        .into()
}
