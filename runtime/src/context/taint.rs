//! The record of untrusted data that has reached the model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use super::ToolContext;
use crate::platform::lock;
use crate::result::StoredTaint;

/// A context may live as long as a server, so it keeps only the newest records.
const MAX_RECORDS: usize = 10_000;

pub(super) struct Taint {
    records: Mutex<VecDeque<TaintRecord>>,
    max_records: usize,
}

impl Default for Taint {
    fn default() -> Self {
        Self {
            records: Mutex::default(),
            max_records: MAX_RECORDS,
        }
    }
}

/// One call of a tool that `taints`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TaintRecord {
    tool_name: Arc<str>,
    created_at: SystemTime,
}

impl TaintRecord {
    pub(crate) fn from_stored(stored: &StoredTaint) -> Self {
        Self {
            tool_name: stored.tool.as_str().into(),
            created_at: stored.created_at,
        }
    }

    /// What brought the data in. So far this is always `custom_tool`.
    pub fn source(&self) -> &str {
        "custom_tool"
    }

    /// The tool that was called.
    pub fn tool_name(&self) -> &str {
        &self.tool_name
    }

    /// When the call ended.
    pub fn created_at(&self) -> SystemTime {
        self.created_at
    }
}

impl ToolContext {
    /// Whether a tool that `taints` has been called with this context, a clone or a child.
    pub fn is_tainted(&self) -> bool {
        !self.records().is_empty()
    }

    /// The newest 10,000 calls that tainted this context, oldest first. A server keeps 100 for
    /// each user.
    pub fn taint_records(&self) -> Vec<TaintRecord> {
        self.records().iter().cloned().collect()
    }

    /// Gives this context a copy of its taint record, in place of the one that it shares. This is
    /// for a sub-agent: it starts as tainted as its parent, and what it reads stays its own.
    #[must_use]
    pub fn with_separate_taint(self) -> Self {
        let max_records = self.taint.max_records;
        self.with_separate_taint_up_to(max_records)
    }

    pub(crate) fn with_separate_taint_up_to(mut self, max_records: usize) -> Self {
        let newest = {
            let records = self.records();
            let older = records.len().saturating_sub(max_records);
            records.range(older..).cloned().collect()
        };
        self.taint = Arc::new(Taint {
            records: Mutex::new(newest),
            max_records,
        });
        self
    }

    /// Adds the records of another context, whose output this context's model has read.
    pub fn add_taint(&self, more: impl IntoIterator<Item = TaintRecord>) {
        let mut all: Vec<_> = more.into_iter().collect();
        let mut records = self.records();
        all.extend(records.drain(..));
        all.sort_by(|a, b| (a.created_at, &a.tool_name).cmp(&(b.created_at, &b.tool_name)));
        all.dedup();
        records.extend(all.drain(all.len().saturating_sub(self.taint.max_records)..));
    }

    pub(crate) fn record_taint(&self, tool_name: impl Into<Arc<str>>) {
        let mut records = self.records();
        // Reserve a user's whole record at once, since growing it in steps would fragment a
        // server's heap.
        if records.is_empty() && self.taint.max_records < MAX_RECORDS {
            records.reserve_exact(self.taint.max_records);
        }
        if records.len() == self.taint.max_records {
            records.pop_front();
        }
        records.push_back(TaintRecord {
            tool_name: tool_name.into(),
            created_at: SystemTime::now(),
        });
    }

    pub(crate) fn last_to_taint(&self) -> Option<String> {
        Some(self.records().back()?.tool_name.to_string())
    }

    fn records(&self) -> MutexGuard<'_, VecDeque<TaintRecord>> {
        lock(&self.taint.records)
    }
}
