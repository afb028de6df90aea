//! Keeping a long result, so that a model can read it a page at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::Call;
use crate::platform::{Instant, lock, unique_id};
use crate::text::cut_middle;
use crate::tool::Role;
use crate::{Limits, ToolContext, ToolResult};

pub(crate) const READ_RESULT: &str = "read_result";
pub(crate) const LIFETIME: Duration = Duration::from_secs(60 * 60);
const MAX_BYTES: usize = 256 << 20;
const MAX_BYTES_PER_USER: usize = 64 << 20;
/// Counted for each result, which bounds their number.
const MIN_ENTRY_BYTES: usize = 16 << 10;
/// Room for what follows a page.
const NOTICE_BYTES: usize = 300;

pub(crate) struct Pager {
    page_chars: usize,
    /// The oldest first.
    kept: Mutex<VecDeque<Arc<Kept>>>,
}

pub(crate) struct Kept {
    pub(crate) id: String,
    pub(crate) text: String,
    chars: usize,
    /// The tool, if its result was tainted.
    pub(crate) tainted_by: Option<String>,
    user_id: Option<String>,
    stored_at: Instant,
}

impl Kept {
    fn bytes(&self) -> usize {
        self.text.len().max(MIN_ENTRY_BYTES)
    }

    /// The text from character `start` on.
    pub(crate) fn rest(&self, start: usize) -> Result<&str, String> {
        match self.text.char_indices().nth(start) {
            Some((at, _)) => Ok(&self.text[at..]),
            None => Err(format!(
                "start must be less than {}, the result's length",
                self.chars
            )),
        }
    }
}

impl Pager {
    pub(crate) fn new(page_chars: usize) -> Self {
        Self {
            page_chars: page_chars.max(1),
            kept: Mutex::default(),
        }
    }

    /// The start of `text` that fits a page, and that the limit on results will not cut.
    pub(crate) fn fitting<'t>(&self, text: &'t str, limits: &Limits) -> &'t str {
        let bytes = limits.result_bytes.saturating_sub(NOTICE_BYTES);
        let text = &text[..text.floor_char_boundary(bytes.max(char::MAX_LEN_UTF8))];
        let end = text.char_indices().nth(self.page_chars);
        end.map_or(text, |(end, _)| &text[..end])
    }

    /// Leaves the first page of a long result, and keeps the whole.
    pub(super) fn page(&self, call: &Call<'_>, result: &mut ToolResult) {
        let limits = &call.request.pipeline.limits;
        let is_exempt = call
            .tool()
            .is_some_and(|tool| tool.mcp().is_primitive || matches!(tool.role(), Role::BuiltIn));
        let text = result.text();
        // After the end of a run, no model is there to read on.
        if is_exempt || result.ends_run() || self.fitting(text, limits).len() == text.len() {
            return;
        }
        let text = if text.len() > MAX_BYTES_PER_USER {
            cut_middle(text, MAX_BYTES_PER_USER - NOTICE_BYTES)
        } else {
            text.to_owned()
        };
        let kept = Arc::new(Kept {
            id: unique_id(),
            chars: text.chars().count(),
            text,
            tainted_by: result.is_tainted().then(|| call.name().to_owned()),
            user_id: call.context().user_id().map(str::to_owned),
            stored_at: Instant::now(),
        });
        result.replace_text(self.page_of(&kept, 0, &kept.text, limits));
        self.store(kept);
    }

    /// The page at character `start`, where `rest` begins, and a line on how to go on.
    pub(crate) fn page_of(&self, kept: &Kept, start: usize, rest: &str, limits: &Limits) -> String {
        let page = self.fitting(rest, limits);
        let id = &kept.id;
        let all = kept.chars;
        let end = start + page.chars().count();
        let next = if end == all {
            "That is the end.".to_owned()
        } else {
            format!(
                "Call {READ_RESULT} with {{\"id\":\"{id}\",\"start\":{end}}} to read on, or with \"find\" to search."
            )
        };
        format!("{page}\n[Characters {start} to {end} of {all}. {next}]")
    }

    /// Another user's result is not found.
    pub(crate) fn get(&self, id: &str, ctx: &ToolContext) -> Option<Arc<Kept>> {
        let is_it = |kept: &&Arc<Kept>| kept.id == id && kept.user_id.as_deref() == ctx.user_id();
        self.unexpired().iter().find(is_it).cloned()
    }

    fn unexpired(&self) -> MutexGuard<'_, VecDeque<Arc<Kept>>> {
        let mut all = lock(&self.kept);
        let expired = all.partition_point(|kept| kept.stored_at.elapsed() >= LIFETIME);
        all.drain(..expired);
        all
    }

    /// The user's own oldest results are evicted first, so that one user cannot evict everybody
    /// else's.
    fn store(&self, new: Arc<Kept>) {
        let mut all = self.unexpired();
        all.push_back(new.clone());
        evict(&mut all, MAX_BYTES_PER_USER, |kept| {
            kept.user_id == new.user_id
        });
        evict(&mut all, MAX_BYTES, |_| true);
    }
}

/// Evicts the oldest of the results for which `counts` is true, until they take at most
/// `max_bytes`.
fn evict(all: &mut VecDeque<Arc<Kept>>, max_bytes: usize, counts: impl Fn(&Kept) -> bool) {
    let counted = all.iter().filter(|kept| counts(kept));
    let mut bytes: usize = counted.map(|kept| kept.bytes()).sum();
    all.retain(|kept| {
        let goes = bytes > max_bytes && counts(kept);
        if goes {
            bytes -= kept.bytes();
        }
        !goes
    });
}
