//! Sends DevTools commands, one at a time, and waits for their answers.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use toolwright::ToolError;

use super::chromium::Chromium;
use super::events::{BrowserState, Tab};
use crate::support::process::{Deadline, Stop};

/// Why a command has no answer.
pub(super) enum CommandError {
    Stopped(Stop),
    TabCrashed,
    TabClosed,
    /// Chromium's own message.
    Rejected(String),
    /// Already worded for the model.
    Failed(ToolError),
}

impl From<ToolError> for CommandError {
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

    pub(super) fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, CommandError> {
        let session = self
            .tab
            .as_ref()
            .map(|_| self.with_tab(|tab| tab.session.clone()));
        let session = session.transpose()?;
        let command = self.with(|state| state.awaited_command(session.as_deref(), method, params));
        self.chromium.process.send(&command);
        let answer = self
            .wait(|state| state.answer.take())?
            .map_err(CommandError::Rejected)?;
        serde_json::from_value(answer).map_err(|error| {
            CommandError::Rejected(format!(
                "its answer to {method} is not as expected: {error}"
            ))
        })
    }

    pub(super) fn send(&self, method: &str, params: Value) -> Result<(), CommandError> {
        self.call::<IgnoredAny>(method, params).map(drop)
    }

    /// Waits until the deadline, and stops early if this link's tab is gone.
    pub(super) fn wait<T>(
        &self,
        mut ready: impl FnMut(&mut BrowserState) -> Option<T>,
    ) -> Result<T, CommandError> {
        let waited = self.chromium.process.wait(self.deadline, |state| {
            match self.tab.as_deref().map(|target| state.tab(target)) {
                Some(None) => Some(Err(CommandError::TabClosed)),
                Some(Some(tab)) if tab.has_crashed => Some(Err(CommandError::TabCrashed)),
                _ => ready(state).map(Ok),
            }
        });
        waited.map_err(CommandError::Stopped)?
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&mut BrowserState) -> T) -> T {
        self.chromium.process.with(work)
    }

    /// Adds to the `notes` of the next result.
    pub(super) fn note(&self, note: String) {
        self.with(|state| state.note(note));
    }

    pub(super) fn with_tab<T>(&self, work: impl FnOnce(&mut Tab) -> T) -> Result<T, CommandError> {
        self.with(|state| state.tab(self.tab.as_deref()?).map(work))
            .ok_or(CommandError::TabClosed)
    }
}
