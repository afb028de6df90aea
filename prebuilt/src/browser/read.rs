//! The page as text: Markdown or its source, a piece at a time.

use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::link::{CommandError, Link};
use crate::support::excerpt::excerpt;
use crate::support::html::{self, Format, Scope, Settings};

const MAX_PIECE_CHARS: usize = 20_000;
/// Even if JSON takes twelve bytes for each, this many fit in one message from Chromium.
const MAX_HTML_CHARS: usize = 5_000_000;
const MAX_HTML_NODES: usize = 500_000;

pub(super) struct Piece {
    pub(super) text: String,
    pub(super) next_start: Option<usize>,
}

/// What `rendered.js` gives.
#[derive(Deserialize)]
struct Rendered {
    html: String,
    url: String,
    truncated: bool,
}

impl Link<'_> {
    pub(super) fn markdown(&self, start: usize) -> Result<Piece, CommandError> {
        let page: Rendered =
            self.across_navigations(|| self.run("rendered", json!([MAX_HTML_CHARS])))?;
        let url = Url::parse(&page.url).ok();
        let settings = Settings {
            format: Format::Markdown,
            scope: Scope::Content,
            url: url.as_ref(),
            max_nodes: MAX_HTML_NODES,
            is_cancelled: &|| self.deadline.is_cancelled(),
        };
        let mut converted = html::convert(&page.html, &settings);
        converted.truncated |= page.truncated;
        for note in converted.notes() {
            self.note(note);
        }
        piece(&converted.content, start)
    }

    /// Without a `start`, a long source loses its middle.
    pub(super) fn source(&self, start: Option<usize>) -> Result<Piece, CommandError> {
        let arguments = match start {
            Some(_) => json!([MAX_HTML_CHARS, ""]),
            None => json!([MAX_PIECE_CHARS, "; start_index reads them"]),
        };
        let source: String = self.across_navigations(|| self.run("source", arguments.clone()))?;
        piece(&source, start.unwrap_or(0))
    }
}

fn piece(whole: &str, start: usize) -> Result<Piece, CommandError> {
    let piece = excerpt(whole, start, MAX_PIECE_CHARS)?;
    Ok(Piece {
        text: piece.text.to_owned(),
        next_start: piece.next_start_index,
    })
}
