//! The latest calls, kept as the lines of a recording.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::ToolResult;
use crate::platform::lock;
use crate::policy::{Call, Hook};
use crate::recording::Entry;

const MAX_CALLS: usize = 500;
const MAX_BYTES: usize = 64 * 1024 * 1024;

#[derive(Clone, Default)]
pub(super) struct History(Arc<Mutex<VecDeque<String>>>);

impl History {
    pub(super) fn recording(&self) -> String {
        lock(&self.0).iter().map(String::as_str).collect()
    }
}

impl Hook for History {
    async fn after(&self, call: &Call<'_>, result: &mut ToolResult) {
        let Some(entry) = Entry::of(call, result) else {
            return;
        };
        let line = entry.to_line();
        let mut lines = lock(&self.0);
        lines.push_back(line);
        let mut bytes: usize = lines.iter().map(String::len).sum();
        while lines.len() > MAX_CALLS || bytes > MAX_BYTES {
            bytes -= lines.pop_front().map_or(0, |oldest| oldest.len());
        }
    }
}
