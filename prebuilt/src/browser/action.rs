//! A call's arguments, checked against what its action needs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::ToolError;
use url::Url;

use super::input::{Key, Point};
use crate::wording::{failure, shorten};

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Action {
    Launch,
    Goto,
    Back,
    Forward,
    Click,
    DoubleClick,
    Hover,
    Type,
    PressKey,
    ScrollDown,
    ScrollUp,
    NewTab,
    SwitchTab,
    CloseTab,
    ListTabs,
    Wait,
    ExecuteJs,
    ViewSource,
    GetConsoleLogs,
    SavePdf,
    Close,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Arguments {
    /// What to do.
    action: Action,
    /// An http or https URL: for goto, and optionally for launch and new_tab.
    url: Option<String>,
    /// "x,y" in pixels from the top left of the viewport: for click, double_click and hover.
    coordinate: Option<String>,
    /// What to type into the focused element: for type.
    text: Option<String>,
    /// A tab, such as tab_1: for switch_tab and close_tab. Other actions default to the current one.
    pub(super) tab_id: Option<String>,
    /// JavaScript, whose last expression is the result: for execute_js.
    js_code: Option<String>,
    /// A key such as Enter, Tab, ArrowDown or Control+a: for press_key.
    key: Option<String>,
    /// Where to write the file, inside the root: for save_pdf.
    file_path: Option<String>,
    /// Seconds: for wait.
    #[schemars(range(min = 0, max = 25))]
    duration: Option<f64>,
    /// Empty the console after reading it: for get_console_logs.
    #[serde(default)]
    clear: bool,
}

pub(super) enum Request {
    ListTabs,
    Close,
    /// Something to do in a tab, after which the tab is shown.
    Show(Step),
}

pub(super) enum Step {
    Launch(Option<Url>),
    NewTab(Option<Url>),
    Goto(Url),
    Travel(isize),
    /// With the number of clicks.
    Point(Point, u8),
    Type(String),
    Press(Key),
    Scroll(i8),
    SwitchTab,
    CloseTab,
    Wait(Duration),
    Execute(String),
    ViewSource,
    ConsoleLogs {
        clear: bool,
    },
    SavePdf(String),
}

impl Arguments {
    pub(super) fn request(&self) -> Result<Request, ToolError> {
        let action = self.action;
        let missing = |parameter: &str| {
            let action = serde_json::json!(action);
            let action = action.as_str().unwrap_or_default();
            ToolError::new(format!(
                "{parameter} parameter is required for {action} action"
            ))
        };
        let need = |name, value: &Option<String>| {
            given(value).map(str::to_owned).ok_or_else(|| missing(name))
        };
        let url = || given(&self.url).map(parse_url).transpose();
        let point = || Point::parse(&need("coordinate", &self.coordinate)?);
        Ok(Request::Show(match action {
            Action::ListTabs => return Ok(Request::ListTabs),
            Action::Close => return Ok(Request::Close),
            Action::Launch => Step::Launch(url()?),
            Action::NewTab => Step::NewTab(url()?),
            Action::Goto => Step::Goto(url()?.ok_or_else(|| missing("url"))?),
            Action::Back => Step::Travel(-1),
            Action::Forward => Step::Travel(1),
            Action::Hover => Step::Point(point()?, 0),
            Action::Click => Step::Point(point()?, 1),
            Action::DoubleClick => Step::Point(point()?, 2),
            Action::Type => Step::Type(need("text", &self.text)?),
            Action::PressKey => Step::Press(Key::parse(&need("key", &self.key)?)?),
            Action::ScrollDown => Step::Scroll(1),
            Action::ScrollUp => Step::Scroll(-1),
            Action::SwitchTab => need("tab_id", &self.tab_id).map(|_| Step::SwitchTab)?,
            Action::CloseTab => need("tab_id", &self.tab_id).map(|_| Step::CloseTab)?,
            Action::Wait => Step::Wait(Duration::from_secs_f64(
                self.duration.ok_or_else(|| missing("duration"))?,
            )),
            Action::ExecuteJs => Step::Execute(need("js_code", &self.js_code)?),
            Action::ViewSource => Step::ViewSource,
            Action::GetConsoleLogs => Step::ConsoleLogs { clear: self.clear },
            Action::SavePdf => Step::SavePdf(need("file_path", &self.file_path)?),
        }))
    }
}

/// Some models send an empty string for each parameter that they do not use.
pub(super) fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().filter(|text| !text.is_empty())
}

fn parse_url(text: &str) -> Result<Url, ToolError> {
    let cause = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") || url.as_str() == "about:blank" => {
            return Ok(url);
        }
        Ok(url) => format!("URL scheme {:?} is not allowed", shorten(url.scheme(), 80)),
        Err(error) => format!("Invalid URL {:?}: {error}", shorten(text, 200)),
    };
    Err(failure(
        cause,
        "Give a URL that starts with https:// or http://, or about:blank.",
    ))
}
