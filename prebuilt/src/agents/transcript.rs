//! An agent's conversation as plain text, for a sub-agent to inherit. Text suits any provider,
//! and a child that lacks some of the tools that were called.

use std::collections::VecDeque;

use crate::support::wording::shorten;

const MAX_ENTRY_CHARS: usize = 20_000;
const MAX_BYTES: usize = 200_000;

#[derive(Default)]
pub(super) struct Transcript {
    /// The first is the task, which is always kept.
    entries: VecDeque<String>,
    bytes: usize,
    left_out: usize,
}

impl Transcript {
    pub(super) fn add(&mut self, speaker: &str, text: &str) {
        let entry = format!("{speaker}: {text}");
        let entry = shorten(&entry, MAX_ENTRY_CHARS).into_owned();
        self.bytes += entry.len();
        self.entries.push_back(entry);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.entries.remove(1)
        {
            self.bytes -= oldest.len();
            self.left_out += 1;
        }
    }

    pub(super) fn text(&self) -> String {
        let gap = format!("[{} earlier entries are left out]", self.left_out);
        let mut entries: Vec<_> = self.entries.iter().map(String::as_str).collect();
        if self.left_out > 0 {
            entries.insert(1, &gap);
        }
        entries.join("\n\n")
    }
}
