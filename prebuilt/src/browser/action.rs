//! A call's arguments, checked against what its action needs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::ToolError;
use url::Url;

use super::dialog::{Answer, Choice};
use super::fields::Target;
use super::input::{Key, Point};
use crate::support::wording::shorten;

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Action {
    Launch,
    Goto,
    Back,
    Forward,
    Click,
    DoubleClick,
    Hover,
    Type,
    Fill,
    SelectOption,
    UploadFile,
    PressKey,
    ScrollDown,
    ScrollUp,
    NewTab,
    SwitchTab,
    CloseTab,
    ListTabs,
    Wait,
    ExecuteJs,
    ReadPage,
    ViewSource,
    GetConsoleLogs,
    SavePdf,
    Close,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub(super) struct Arguments {
    /// What to do.
    action: Action,
    /// An http or https URL: for goto, and optionally for launch and new_tab.
    url: Option<String>,
    /// "x,y" in pixels from the top left of the viewport, in place of ref.
    coordinate: Option<String>,
    /// For type, which adds it, and for fill, which replaces the field's value. A date is
    /// YYYY-MM-DD, and a time HH:MM.
    text: Option<String>,
    /// A tab, such as tab_1: for switch_tab and close_tab. Other actions default to the current one.
    tab_id: Option<String>,
    /// JavaScript, whose last expression is the result: for execute_js.
    js_code: Option<String>,
    /// A key such as Enter, Tab, ArrowDown or Control+a: for press_key.
    key: Option<String>,
    /// The .pdf file to write, inside the root: for save_pdf.
    file_path: Option<String>,
    /// Seconds: for wait.
    #[schemars(range(min = 0, max = 25))]
    duration: Option<f64>,
    /// Empty the console after reading it: for get_console_logs.
    #[serde(default)]
    clear: bool,
    /// An element's ref, such as e12: for click, double_click, hover, fill, select_option and
    /// upload_file, and optionally for type, press_key and scrolling.
    r#ref: Option<String>,
    /// The labels or values to choose: for select_option.
    options: Option<Vec<String>>,
    /// Paths inside the root: for upload_file.
    #[schemars(length(max = 100))]
    files: Option<Vec<String>>,
    /// The character to go on from, as next_start_index gave it: for read_page and view_source.
    start_index: Option<usize>,
    /// How to answer a confirm or prompt dialog that the action opens. Without this it is
    /// dismissed, and a note quotes it.
    dialog: Option<Choice>,
    /// The text with which to accept a prompt dialog.
    dialog_text: Option<String>,
}

pub(super) enum Request {
    ListTabs,
    Close,
    Show(TabRequest),
}

/// Something to do in a tab, after which the tab is shown.
pub(super) struct TabRequest {
    pub(super) step: Step,
    pub(super) tab_id: Option<String>,
    pub(super) dialog: Answer,
    /// The parameters that were given, and that the action has no use for.
    pub(super) unused: Vec<String>,
}

pub(super) enum Step {
    Launch(Option<Url>),
    NewTab(Option<Url>),
    Goto(Url),
    History(isize),
    /// With the number of clicks.
    Mouse(Target, u8),
    Type(Option<Target>, String),
    Fill(Target, String),
    Choose(Target, Vec<String>),
    Upload(Target, Vec<String>),
    Press(Option<Target>, Key),
    Scroll(Option<Target>, i8),
    SwitchTab,
    CloseTab,
    Wait(Duration),
    Execute(String),
    ReadPage {
        start: usize,
    },
    ViewSource {
        start: Option<usize>,
    },
    ConsoleLogs {
        clear: bool,
    },
    SavePdf(String),
}

impl Step {
    pub(super) fn url(&self) -> Option<&Url> {
        match self {
            Self::Launch(url) | Self::NewTab(url) => url.as_ref(),
            Self::Goto(url) => Some(url),
            _ => None,
        }
    }

    pub(super) fn is_input(&self) -> bool {
        use Step::*;
        matches!(
            self,
            Mouse(..) | Type(..) | Fill(..) | Choose(..) | Upload(..) | Press(..) | Execute(_)
        )
    }
}

impl Arguments {
    /// Each action takes out the parameters that it uses, so that those left can be reported.
    pub(super) fn into_request(mut self) -> Result<Request, ToolError> {
        let action = json!(self.action);
        let action = action.as_str().unwrap_or_default();
        let missing =
            |name| ToolError::new(format!("{name} parameter is required for {action} action"));
        let need = |name, value: &mut Option<String>| take(value).ok_or_else(|| missing(name));
        let no_point = || missing("coordinate").with_hint("Give it, or the element's ref.");
        let no_ref = || missing("ref");
        let tab_id = take(&mut self.tab_id);
        let step = match self.action {
            Action::ListTabs => return Ok(Request::ListTabs),
            Action::Close => return Ok(Request::Close),
            Action::Launch => Step::Launch(self.url()?),
            Action::NewTab => Step::NewTab(self.url()?),
            Action::Goto => Step::Goto(self.url()?.ok_or_else(|| missing("url"))?),
            Action::Back => Step::History(-1),
            Action::Forward => Step::History(1),
            Action::Hover => Step::Mouse(self.target()?.ok_or_else(no_point)?, 0),
            Action::Click => Step::Mouse(self.target()?.ok_or_else(no_point)?, 1),
            Action::DoubleClick => Step::Mouse(self.target()?.ok_or_else(no_point)?, 2),
            Action::Type => Step::Type(self.target()?, need("text", &mut self.text)?),
            // An empty text clears the field.
            Action::Fill => Step::Fill(
                self.target()?.ok_or_else(no_ref)?,
                self.text.take().ok_or_else(|| missing("text"))?,
            ),
            Action::SelectOption => Step::Choose(
                self.target()?.ok_or_else(no_ref)?,
                self.options.take().ok_or_else(|| missing("options"))?,
            ),
            Action::UploadFile => {
                let target = self.target()?.ok_or_else(no_ref)?;
                let files = self.files.take().filter(|files| !files.is_empty());
                Step::Upload(target, files.ok_or_else(|| missing("files"))?)
            }
            Action::PressKey => {
                let target = take(&mut self.r#ref).map(Target::Reference);
                Step::Press(target, Key::parse(&need("key", &mut self.key)?)?)
            }
            Action::ScrollDown => Step::Scroll(self.target()?, 1),
            Action::ScrollUp => Step::Scroll(self.target()?, -1),
            Action::SwitchTab | Action::CloseTab if tab_id.is_none() => {
                return Err(missing("tab_id"));
            }
            Action::SwitchTab => Step::SwitchTab,
            Action::CloseTab => Step::CloseTab,
            Action::Wait => Step::Wait(Duration::from_secs_f64(
                self.duration.take().ok_or_else(|| missing("duration"))?,
            )),
            Action::ExecuteJs => Step::Execute(need("js_code", &mut self.js_code)?),
            Action::ReadPage => Step::ReadPage {
                start: self.start_index.take().unwrap_or(0),
            },
            Action::ViewSource => Step::ViewSource {
                start: self.start_index.take(),
            },
            Action::GetConsoleLogs => Step::ConsoleLogs {
                clear: std::mem::take(&mut self.clear),
            },
            Action::SavePdf => Step::SavePdf(need("file_path", &mut self.file_path)?),
        };
        let dialog = Answer {
            choice: self.dialog.take(),
            text: take(&mut self.dialog_text),
        };
        Ok(Request::Show(TabRequest {
            step,
            tab_id,
            dialog,
            unused: self.remaining(),
        }))
    }

    fn url(&mut self) -> Result<Option<Url>, ToolError> {
        take(&mut self.url).as_deref().map(parse_url).transpose()
    }

    fn target(&mut self) -> Result<Option<Target>, ToolError> {
        if let Some(reference) = take(&mut self.r#ref) {
            return Ok(Some(Target::Reference(reference)));
        }
        let point = take(&mut self.coordinate).as_deref().map(Point::parse);
        Ok(point.transpose()?.map(Target::Point))
    }

    fn remaining(&self) -> Vec<String> {
        let blanks = [
            Value::Null,
            json!(""),
            json!(0),
            json!(0.0),
            json!(false),
            json!([]),
        ];
        let all = json!(self);
        let all = all.as_object().into_iter().flatten();
        let given = all.filter(|(name, value)| *name != "action" && !blanks.contains(value));
        given.map(|(name, _)| name.clone()).collect()
    }
}

/// Some models send an empty string for each parameter that they do not use.
fn take(value: &mut Option<String>) -> Option<String> {
    value.take().filter(|text| !text.is_empty())
}

fn parse_url(text: &str) -> Result<Url, ToolError> {
    let cause = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") || url.as_str() == "about:blank" => {
            return Ok(url);
        }
        Ok(url) => format!("URL scheme {:?} is not allowed", shorten(url.scheme(), 80)),
        Err(error) => format!("Invalid URL {:?}: {error}", shorten(text, 200)),
    };
    Err(ToolError::new(cause)
        .with_hint("Give a URL that starts with https:// or http://, or about:blank."))
}
