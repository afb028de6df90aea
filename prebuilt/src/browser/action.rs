//! A call's arguments, checked against what its action needs.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolwright::ToolError;
use url::Url;

use super::input::{Key, Point};
use crate::support::wording::{failure, shorten};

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

pub(super) struct Arguments<'a> {
    pub(super) url: Option<&'a str>,
    pub(super) coordinate: Option<&'a str>,
    pub(super) text: Option<&'a str>,
    pub(super) tab_id: Option<&'a str>,
    pub(super) js_code: Option<&'a str>,
    pub(super) key: Option<&'a str>,
    pub(super) file_path: Option<&'a str>,
    pub(super) duration: Option<f64>,
    pub(super) clear: bool,
}

pub(super) enum Request<'a> {
    ListTabs,
    Close,
    /// Something to do in a tab, after which the tab is shown.
    Show(Step<'a>),
}

pub(super) enum Step<'a> {
    Launch(Option<Url>),
    NewTab(Option<Url>),
    Goto(Url),
    Travel(isize),
    /// With the number of clicks.
    Point(Point, u8),
    Type(&'a str),
    Press(Key),
    Scroll(i8),
    SwitchTab,
    CloseTab,
    Wait(Duration),
    Execute(&'a str),
    ViewSource,
    ConsoleLogs {
        clear: bool,
    },
    SavePdf(&'a str),
}

impl<'a> Arguments<'a> {
    pub(super) fn request(&self, action: Action) -> Result<Request<'a>, ToolError> {
        let missing = |parameter: &str| {
            let action = serde_json::json!(action);
            let action = action.as_str().unwrap_or_default();
            ToolError::new(format!(
                "{parameter} parameter is required for {action} action"
            ))
        };
        let need = |name, value: Option<&'a str>| given(value).ok_or_else(|| missing(name));
        let url = || given(self.url).map(parse_url).transpose();
        let point = || Point::parse(need("coordinate", self.coordinate)?);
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
            Action::Type => Step::Type(need("text", self.text)?),
            Action::PressKey => Step::Press(Key::parse(need("key", self.key)?)?),
            Action::ScrollDown => Step::Scroll(1),
            Action::ScrollUp => Step::Scroll(-1),
            Action::SwitchTab => need("tab_id", self.tab_id).map(|_| Step::SwitchTab)?,
            Action::CloseTab => need("tab_id", self.tab_id).map(|_| Step::CloseTab)?,
            Action::Wait => Step::Wait(Duration::from_secs_f64(
                self.duration.ok_or_else(|| missing("duration"))?,
            )),
            Action::ExecuteJs => Step::Execute(need("js_code", self.js_code)?),
            Action::ViewSource => Step::ViewSource,
            Action::GetConsoleLogs => Step::ConsoleLogs { clear: self.clear },
            Action::SavePdf => Step::SavePdf(need("file_path", self.file_path)?),
        }))
    }
}

/// Some models send an empty string for each parameter that they do not use.
pub(super) fn given(value: Option<&str>) -> Option<&str> {
    value.filter(|text| !text.is_empty())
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
