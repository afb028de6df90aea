//! What a model is shown of a tab.

use std::collections::BTreeMap;

use base64::Engine as _;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};
use toolwright::Structured;

use super::VIEWPORT;
use super::console::Entry;
use super::link::{CommandError, Link};
use crate::support::wording::shorten;

const MAX_ELEMENTS: usize = 200;
const MAX_URL_CHARS: usize = 2000;
const MAX_TITLE_CHARS: usize = 300;

#[derive(Serialize, JsonSchema)]
pub(super) struct Size {
    pub(super) width: i64,
    pub(super) height: i64,
}

/// The action's own part of the result.
#[derive(Clone, Default, Serialize, JsonSchema)]
pub(super) struct Outcome {
    pub(super) message: &'static str,
    #[serde(flatten)]
    pub(super) extra: Option<Extra>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) next_start_index: Option<usize>,
    /// Whether `elements` is to have those that are out of view too.
    #[serde(skip)]
    pub(super) lists_whole_page: bool,
}

#[derive(Clone, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Extra {
    JsResult(Value),
    PageMarkdown(String),
    PageSource(String),
    ConsoleLogs(Vec<Entry>),
    PdfSaved(String),
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(extend("type" = "object"))]
pub(super) enum Reply {
    View(Box<View>),
    Tabs(TabList),
    Closed {
        message: &'static str,
        is_running: bool,
    },
}

#[derive(Serialize, JsonSchema)]
pub(super) struct View {
    #[serde(flatten)]
    page: Page,
    viewport: Size,
    tab_id: String,
    all_tabs: BTreeMap<String, Page>,
    elements: Vec<Value>,
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
struct Page {
    url: String,
    title: String,
}

#[derive(Default, Serialize, JsonSchema)]
pub(super) struct TabList {
    tabs: BTreeMap<String, Listing>,
    total_count: usize,
    current_tab: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Listing {
    #[serde(flatten)]
    page: Page,
    is_current: bool,
}

/// What `survey.js` finds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Survey {
    title: String,
    elements: Vec<Value>,
    count: usize,
    last_ref: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Targets {
    target_infos: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    target_id: String,
    url: String,
    title: String,
}

/// A screenshot or a PDF.
#[derive(Deserialize)]
pub(super) struct File {
    #[serde(deserialize_with = "from_base64")]
    pub(super) data: Vec<u8>,
}

fn from_base64<'de, D: Deserializer<'de>>(text: D) -> Result<Vec<u8>, D::Error> {
    let decoded = base64::engine::general_purpose::STANDARD.decode(String::deserialize(text)?);
    decoded.map_err(de::Error::custom)
}

impl Link<'_> {
    pub(super) fn view(&self, outcome: &Outcome) -> Result<Structured<Reply>, CommandError> {
        self.send("Page.bringToFront", json!({}))?;
        let (survey, screenshot): (Survey, File) = self.across_navigations(|| {
            self.wait_for_navigation()?;
            let last_ref = self.with(|state| state.last_ref);
            let arguments = json!([MAX_ELEMENTS, last_ref, outcome.lists_whole_page]);
            let survey: Survey = self.run("survey", arguments)?;
            self.with(|state| state.last_ref = survey.last_ref);
            let format = json!({"format": "png"});
            Ok((survey, self.call("Page.captureScreenshot", format)?))
        })?;
        let (tab_id, unreachable) = self.with_tab(|t| (t.name.clone(), t.unreachable.clone()))?;
        let mut all_tabs = self.pages()?;
        let page = all_tabs.entry(tab_id.clone()).or_default();
        page.title = shorten(&survey.title, MAX_TITLE_CHARS).into_owned();

        let mut notes = self.take_notes(unreachable);
        let count = survey.count;
        if count > MAX_ELEMENTS {
            notes.push(format!(
                "Only {MAX_ELEMENTS} of {count} elements are listed, first those in view"
            ));
        }
        let view = View {
            page: page.clone(),
            viewport: VIEWPORT,
            tab_id,
            all_tabs,
            elements: survey.elements,
            outcome: outcome.clone(),
            notes,
        };
        Ok(Structured::new(Reply::View(view.into())).with_image("image/png", screenshot.data))
    }

    pub(super) fn list_tabs(&self) -> Result<TabList, CommandError> {
        let pages = self.pages()?;
        let current_tab = self.with(|state| Some(state.current()?.name.clone()));
        let list = |(name, page): (String, Page)| {
            let is_current = Some(&name) == current_tab.as_ref();
            (name, Listing { page, is_current })
        };
        Ok(TabList {
            total_count: pages.len(),
            tabs: pages.into_iter().map(list).collect(),
            current_tab,
        })
    }

    fn pages(&self) -> Result<BTreeMap<String, Page>, CommandError> {
        let targets: Targets = self.browser().call("Target.getTargets", json!({}))?;
        let page = |target: &Target| {
            let name = self.with(|state| Some(state.tab(&target.target_id)?.name.clone()))?;
            let url = shorten(&target.url, MAX_URL_CHARS).into_owned();
            let title = shorten(&target.title, MAX_TITLE_CHARS).into_owned();
            Some((name, Page { url, title }))
        };
        Ok(targets.target_infos.iter().filter_map(page).collect())
    }

    /// Notes on events since the last view that the screenshot does not show.
    fn take_notes(&self, unreachable: Option<String>) -> Vec<String> {
        let failed = self.with(|state| std::mem::take(&mut state.failed_urls));
        let failures = unreachable
            .iter()
            .chain(&failed)
            .filter_map(|url| self.chromium.proxy.failure(url));
        for error in failures {
            self.note(format!("A request failed: {}", error.message()));
        }
        if self.with(|state| state.file_chooser.take()).is_some() {
            self.note("A file chooser opened. Use upload_file on that element".to_owned());
        }
        self.with(|state| std::mem::take(&mut state.notes))
    }
}
