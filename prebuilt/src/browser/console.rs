//! The newest lines of a tab's console.

use std::collections::VecDeque;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::script::{Exception, RemoteValue};
use crate::support::wording::shorten;

const MAX_ENTRIES: usize = 200;
const MAX_ENTRY_CHARS: usize = 1000;
const MAX_TOTAL_CHARS: usize = 30_000;
const MAX_URL_CHARS: usize = 300;

#[derive(Clone, Default)]
pub(super) struct Console {
    pub(super) entries: VecDeque<Entry>,
    pub(super) dropped: u64,
    chars: usize,
}

#[derive(Clone, Serialize, JsonSchema)]
pub(super) struct Entry {
    r#type: String,
    text: String,
    location: Location,
    /// Milliseconds since 1970.
    timestamp: u64,
}

#[derive(Clone, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    url: String,
    line_number: i64,
    column_number: i64,
}

impl Console {
    pub(super) fn read(&mut self, clear: bool) -> Self {
        if clear {
            std::mem::take(self)
        } else {
            self.clone()
        }
    }

    /// From `console.log` and its like.
    pub(super) fn add_call(&mut self, event: &Value) {
        let values = Vec::<RemoteValue>::deserialize(&event["args"]).unwrap_or_default();
        let text = Vec::from_iter(values.iter().map(RemoteValue::describe)).join(" ");
        let frame = &event["stackTrace"]["callFrames"][0];
        self.add(event["type"].as_str(), &text, frame, event);
    }

    pub(super) fn add_exception(&mut self, event: &Value) {
        let details = &event["exceptionDetails"];
        let thrown = Exception::deserialize(details)
            .unwrap_or_default()
            .exception;
        self.add(
            Some("error"),
            &format!("Uncaught {}", thrown.describe()),
            details,
            event,
        );
    }

    /// From the browser itself, as when a request fails.
    pub(super) fn add_report(&mut self, entry: &Value) {
        let text = entry["text"].as_str().unwrap_or_default();
        self.add(entry["level"].as_str(), text, entry, entry);
    }

    fn add(&mut self, kind: Option<&str>, text: &str, place: &Value, event: &Value) {
        let mut location = Location::deserialize(place).unwrap_or_default();
        location.url = shorten(&location.url, MAX_URL_CHARS).into_owned();
        let text = shorten(text, MAX_ENTRY_CHARS).into_owned();
        self.chars += text.chars().count();
        self.entries.push_back(Entry {
            r#type: kind.unwrap_or("log").to_owned(),
            text,
            location,
            timestamp: event["timestamp"].as_f64().unwrap_or_default() as u64,
        });
        while (self.entries.len() > MAX_ENTRIES || self.chars > MAX_TOTAL_CHARS)
            && let Some(oldest) = self.entries.pop_front()
        {
            self.chars -= oldest.text.chars().count();
            self.dropped += 1;
        }
    }
}
