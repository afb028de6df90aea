//! Opens, chooses and closes tabs, takes them to pages, and recovers those that hang.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;
use toolwright::ToolError;
use url::Url;

use super::events::MAX_TABS;
use super::link::{CommandError, Link};
use crate::support::process::Deadline;
use crate::support::wording::shorten;

/// How long to wait for a click to start a navigation.
const PAUSE: Duration = Duration::from_millis(50);
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const REPLACEMENT_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Created {
    target_id: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Navigation {
    error_text: Option<String>,
    #[serde(default)]
    is_download: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct History {
    current_index: usize,
    entries: Vec<HistoryEntry>,
}

#[derive(Deserialize)]
struct HistoryEntry {
    id: i64,
}

impl Link<'_> {
    /// Opens a blank tab, which becomes the current one.
    pub(super) fn open_tab(&self) -> Result<Self, CommandError> {
        if self.with(|state| state.tabs.len()) >= MAX_TABS {
            return Err(ToolError::new(format!("{MAX_TABS} tabs are open already"))
                .with_hint("Close one.")
                .into());
        }
        let browser = self.browser();
        let created: Created =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))?;
        let target = created.target_id;
        browser.wait(|state| {
            state
                .tab(&target)
                .filter(|tab| tab.setup_id.is_none())
                .map(drop)
        })?;
        self.with(|state| state.chosen.clone_from(&target));
        Ok(self.to_tab(target))
    }

    /// The tab of that name, or else the current one.
    pub(super) fn find_tab(&self, name: Option<&str>) -> Result<Self, CommandError> {
        let found = self.with(|state| {
            let named = |name| state.tabs.iter().find(|tab| tab.name == name);
            Some(name.map_or_else(|| state.current(), named)?.target.clone())
        });
        match (found, name) {
            (Some(target), _) => Ok(self.to_tab(target)),
            (None, Some(name)) => {
                Err(ToolError::new(format!("Tab '{}' not found", shorten(name, 80))).into())
            }
            // The last one has closed itself.
            (None, None) => self.open_tab(),
        }
    }

    pub(super) fn close_tab(&self) -> Result<(), CommandError> {
        self.browser()
            .send("Target.closeTarget", json!({"targetId": self.tab}))?;
        self.with(|state| {
            state
                .tabs
                .retain(|tab| Some(&tab.target) != self.tab.as_ref())
        });
        Ok(())
    }

    pub(super) fn navigate(&self, url: &Url) -> Result<(), CommandError> {
        let navigation: Navigation = self.call("Page.navigate", json!({"url": url.as_str()}))?;
        let Some(cause) = navigation.error_text.filter(|text| !text.is_empty()) else {
            return Ok(());
        };
        self.wait_for_navigation()?;
        let notes = self.with(|state| std::mem::take(&mut state.notes));
        let last_hop = self.with_tab(|tab| tab.unreachable.clone())?;
        // Chromium reports the network error only by its name.
        if cause.contains("ERR_SOCKS")
            && let Some(url) = last_hop
            && let Some(refusal) = self.chromium.proxy.failure(&url)
        {
            return Err(refusal.into());
        }
        if navigation.is_download {
            return Err(ToolError::new("The URL is a download, and downloads are refused").into());
        }
        let mut error = ToolError::new(format!("The page could not be loaded: {cause}"));
        // The cause may be a dialog that was dismissed.
        if !notes.is_empty() {
            error = error.with("notes", notes);
        }
        Err(error.into())
    }

    /// Moves through the history, and says whether there was a page to move to.
    pub(super) fn move_in_history(&self, by: isize) -> Result<bool, CommandError> {
        let history: History = self.call("Page.getNavigationHistory", json!({}))?;
        let index = history.current_index.checked_add_signed(by);
        let Some(entry) = index.and_then(|index| history.entries.get(index)) else {
            return Ok(false);
        };
        self.send("Page.navigateToHistoryEntry", json!({"entryId": entry.id}))?;
        Ok(true)
    }

    /// Waits until a navigation that is under way has its DOM.
    pub(super) fn wait_for_navigation(&self) -> Result<(), CommandError> {
        // The first reply shows that the page has handled the action, and the pause lets a
        // navigation begin. Chromium then delays its reply to the next command until the new
        // document exists.
        self.is_ready()?;
        loop {
            std::thread::sleep(PAUSE);
            if self.is_ready()? {
                return Ok(());
            }
        }
    }

    fn is_ready(&self) -> Result<bool, CommandError> {
        self.across_navigations(|| self.run("ready", json!([])))
    }

    /// Tries `work` again when the document that it was reading goes away.
    pub(super) fn across_navigations<T>(
        &self,
        work: impl Fn() -> Result<T, CommandError>,
    ) -> Result<T, CommandError> {
        for _ in 0..10 {
            match work() {
                Err(CommandError::Rejected(_)) => std::thread::sleep(PAUSE),
                outcome => return outcome,
            }
        }
        work()
    }

    /// Stops whatever keeps the tab busy, and says whether it answers after that.
    pub(super) fn stop_page(&self) -> bool {
        let soon = || self.until(Deadline::after(PROBE_TIMEOUT));
        let answers = || soon().wait_for_navigation().is_ok();
        let _ = soon().send("Page.stopLoading", json!({}));
        answers() || (soon().send("Runtime.terminateExecution", json!({})).is_ok() && answers())
    }

    /// Puts a blank tab in the place of this one.
    pub(super) fn replace(&self) -> Result<(), CommandError> {
        let link = self.until(Deadline::after(REPLACEMENT_TIMEOUT));
        let (chosen, place) = self.with(|state| {
            let place = state
                .tabs
                .iter()
                .position(|tab| Some(&tab.target) == self.tab.as_ref());
            (
                state.current().map(|tab| tab.target.clone()),
                place.unwrap_or(0),
            )
        });
        let name = self.with_tab(|tab| tab.name.clone())?;
        link.close_tab()?;
        let new = link.open_tab()?;
        self.with(|state| {
            if let Some(index) = state
                .tabs
                .iter()
                .position(|t| Some(&t.target) == new.tab.as_ref())
            {
                let mut tab = state.tabs.remove(index);
                state.tabs_ever -= u32::from(index == state.tabs.len());
                tab.name = name;
                state.tabs.insert(place.min(state.tabs.len()), tab);
            }
            if let Some(other) = chosen.filter(|chosen| Some(chosen) != self.tab.as_ref()) {
                state.chosen = other;
            }
        });
        Ok(())
    }
}
