//! Sends DevTools commands, one at a time, and waits for their answers.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use toolwright::ToolError;

use super::chromium::Chromium;
use super::events::{Heard, Tab};
use crate::support::process::{Deadline, Stop};

/// Why a command has no answer.
pub(super) enum Fault {
    Stopped(Stop),
    TabCrashed,
    TabClosed,
    /// Chromium's own message.
    Rejected(String),
    /// Already worded for the model.
    Failed(ToolError),
}

impl From<ToolError> for Fault {
    fn from(error: ToolError) -> Self {
        Self::Failed(error)
    }
}

/// The browser or one of its tabs, until a deadline.
#[derive(Clone)]
pub(super) struct Link<'a> {
    pub(super) chromium: &'a Chromium,
    pub(super) deadline: Deadline<'a>,
    /// The id of its target, which is that of its main frame too.
    pub(super) tab: Option<String>,
}

impl<'a> Link<'a> {
    pub(super) fn new(chromium: &'a Chromium, deadline: Deadline<'a>) -> Self {
        Self {
            chromium,
            deadline,
            tab: None,
        }
    }

    pub(super) fn browser(&self) -> Self {
        Self::new(self.chromium, self.deadline)
    }

    pub(super) fn to_tab(&self, target: String) -> Self {
        Self {
            tab: Some(target),
            ..self.browser()
        }
    }

    pub(super) fn until(&self, deadline: Deadline<'a>) -> Self {
        Self {
            deadline,
            ..self.clone()
        }
    }

    pub(super) fn ask<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, Fault> {
        let session = self
            .tab
            .as_ref()
            .map(|_| self.with_tab(|tab| tab.session.clone()));
        let session = session.transpose()?;
        let command = self.with(|heard| heard.awaited_command(session.as_deref(), method, params));
        self.chromium.process.send(&command);
        let answer = self
            .wait(|heard| heard.answer.take())?
            .map_err(Fault::Rejected)?;
        serde_json::from_value(answer)
            .map_err(|error| Fault::Rejected(format!("its answer to {method} is odd: {error}")))
    }

    pub(super) fn tell(&self, method: &str, params: Value) -> Result<(), Fault> {
        self.ask::<IgnoredAny>(method, params).map(drop)
    }

    /// Waits for as long as the tab, if this is one, is there to wait for.
    pub(super) fn wait<T>(
        &self,
        mut ready: impl FnMut(&mut Heard) -> Option<T>,
    ) -> Result<T, Fault> {
        let waited = self.chromium.process.wait(self.deadline, |heard| {
            match self.tab.as_deref().map(|target| heard.tab(target)) {
                Some(None) => Some(Err(Fault::TabClosed)),
                Some(Some(tab)) if tab.has_crashed => Some(Err(Fault::TabCrashed)),
                _ => ready(heard).map(Ok),
            }
        });
        waited.map_err(Fault::Stopped)?
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Heard) -> T) -> T {
        self.chromium.process.with(work)
    }

    pub(super) fn with_tab<T>(&self, work: impl FnOnce(&mut Tab) -> T) -> Result<T, Fault> {
        self.with(|heard| heard.tab(self.tab.as_deref()?).map(work))
            .ok_or(Fault::TabClosed)
    }
}
