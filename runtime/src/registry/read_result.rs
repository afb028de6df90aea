//! `read_result`, which reads on in a long result or searches in it.

use std::sync::Arc;

use regex::RegexBuilder;
use serde::Deserialize;
use serde_json::json;

use super::Registry;
use super::built_in::built_in;
use crate::call::{Kept, LIFETIME, OuterCall, Pager, READ_RESULT};
use crate::platform::run_blocking;
use crate::{Limits, Output, State, ToolContext, ToolError};

const MAX_FIND_CHARS: usize = 500;
/// Shown on each side of a match.
const CONTEXT_CHARS: usize = 150;

impl Registry {
    /// Keeps each result of more than `chars` characters, and gives the model only that many. Adds the
    /// tool `read_result`, with which it reads on or searches in the rest.
    ///
    /// A result is kept for an hour, for the user id of its call alone, and in this process. Each
    /// user has 64 MiB and all have 256 MiB, past which the oldest are evicted. Reading a tainted
    /// result taints.
    #[must_use]
    pub fn with_result_paging(self, chars: usize) -> Self {
        let schema = json!({
            "type": "object",
            "properties": {
                "id": {"type": "string"},
                "start": {"type": "integer", "minimum": 0, "maximum": u32::MAX, "description": "The first character to read or search. Default: 0."},
                "find": {"type": "string", "maxLength": MAX_FIND_CHARS, "description": "Show only the places with this text, in any case."},
            },
            "required": ["id"],
            "additionalProperties": false,
        });
        let description = "Read on in a result that was too long to show, or search in it.";
        self.with_pipeline(|pipeline| pipeline.pager = Some(Arc::new(Pager::new(chars))))
            .with_built_in(built_in(READ_RESULT, description, schema, read_result))
    }
}

#[derive(Deserialize)]
struct Request {
    id: String,
    #[serde(default)]
    start: usize,
    #[serde(default)]
    find: String,
}

async fn read_result(
    Request { id, start, find }: Request,
    registry: State<Registry>,
    ctx: ToolContext,
) -> Result<Output, ToolError> {
    let found = registry
        .pipeline
        .pager
        .clone()
        .and_then(|pager| Some((pager.get(&id, &ctx)?, pager)));
    let (kept, pager) = found.ok_or_else(|| {
        let minutes = LIFETIME.as_secs() / 60;
        ToolError::new(format_args!(
            "no result with this id is kept; one lasts {minutes} minutes at most"
        ))
        .with_hint("Make the call again that gave it.")
    })?;
    if let (Some(tool), Some(call)) = (&kept.tainted_by, ctx.state::<OuterCall>()) {
        ctx.record_taint(tool.as_str());
        call.set_tainted();
    }
    let read = move || {
        let rest = kept.rest(start)?;
        let limits = registry.limits();
        if find.is_empty() {
            return Ok(pager.page_of(&kept, start, rest, limits));
        }
        places(&pager, &kept, start, &find, limits)
    };
    Ok(run_blocking(read).await.flatten()?.into())
}

/// The matches from character `start` on, each with its surroundings, as far as they fit a page.
fn places(
    pager: &Pager,
    kept: &Kept,
    start: usize,
    find: &str,
    limits: &Limits,
) -> Result<String, String> {
    let pattern = RegexBuilder::new(&regex::escape(find))
        .case_insensitive(true)
        .build();
    let pattern = pattern.map_err(|error| error.to_string())?;
    let mut rest = kept.rest(start)?;
    let mut position = start;
    let mut shown = String::new();
    while let Some(found) = pattern.find(rest) {
        let before = rest[..found.start()]
            .char_indices()
            .rev()
            .take(CONTEXT_CHARS);
        let from = before.last().map_or(found.start(), |(at, _)| at);
        let after = rest[found.end()..].char_indices().nth(CONTEXT_CHARS);
        let mut to = after.map_or(rest.len(), |(at, _)| found.end() + at);
        // The next search starts at `to`, which must not be inside a match.
        let mut later = pattern.find_iter(&rest[..rest.ceil_char_boundary(to + 4 * find.len())]);
        if let Some(last) = later.find(|it| it.start() < to && it.end() > to) {
            to = last.end();
        }
        let at = position + rest[..from].chars().count();
        let longer = format!("{shown}[At {at}] {}\n", &rest[from..to]);
        if !shown.is_empty() && pager.fitting(&longer, limits).len() < longer.len() {
            return Ok(format!(
                "{shown}[There are more. Search again with \"start\":{at}.]"
            ));
        }
        shown = longer;
        position = at + rest[from..to].chars().count();
        rest = &rest[to..];
    }
    let end = if shown.is_empty() {
        "[No match.]"
    } else {
        "[No more matches.]"
    };
    Ok(shown + end)
}
