//! How the outcome of a replayed call differs from the recorded one.

use std::collections::{BTreeMap, BTreeSet};

use super::entry::{Entry, Outcome};
use crate::ErrorKind;
use crate::json::{Document, Json as _, Path, Shape, Step, Written, equal};
use crate::text::{escape_invisible, list, quote, shorten};

/// For one call. The rest of its result is not compared.
const MAX_DETAILS: usize = 10;

const MAX_QUOTED_CHARS: usize = 120;

/// A deeper result is compared as text.
const MAX_DEPTH: usize = 128;

/// Characters shown before the first difference.
const CONTEXT_CHARS: usize = 30;

/// Whether the arguments are accepted, and if not, where their faults are. The wording may change.
pub(super) fn verdicts(entry: &Entry, now: &Outcome) -> Vec<String> {
    let was = verdict(entry, &entry.outcome);
    let is = verdict(entry, now);
    if was == is {
        return Vec::new();
    }
    let mut details = vec![format!("was {was}, and is now {is}")];
    let faults = now.faults.iter().take(MAX_DETAILS);
    details.extend(faults.map(|fault| format!("{}: {}", fault.path, fault.message)));
    details
}

fn verdict(entry: &Entry, outcome: &Outcome) -> String {
    if outcome.is(ErrorKind::UnknownTool) {
        return "an unknown tool".to_owned();
    }
    if outcome.is(ErrorKind::InvalidSchema) {
        return "a tool with a faulty definition".to_owned();
    }
    // A placeholder need not fit where the secret did.
    let is_judged = |path: &&str| !entry.redacted.iter().any(|secret| is_within(path, secret));
    let paths = outcome.faults.iter().map(|fault| fault.path.as_str());
    let paths: BTreeSet<_> = paths.filter(is_judged).collect();
    let has_no_place = outcome.is(ErrorKind::InvalidArguments) && outcome.faults.is_empty();
    if has_no_place {
        return "refused".to_owned();
    }
    if paths.is_empty() || !entry.has_arguments() {
        return "accepted".to_owned();
    }
    format!(
        "refused for {}",
        list(paths.into_iter().map(str::to_owned), usize::MAX)
    )
}

fn is_within(path: &str, parent: &str) -> bool {
    let rest = path.strip_prefix(parent);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The verdicts and, if those agree, all that the model would read.
pub(super) fn outcomes(entry: &Entry, now: &Outcome, ignored: &[String]) -> Vec<String> {
    let was = &entry.outcome;
    let details = verdicts(entry, now);
    if !details.is_empty() || was.is(ErrorKind::InvalidArguments) {
        return details;
    }
    if was.error != now.error {
        return vec![format!("was {}, and is now {}", summary(was), summary(now))];
    }
    let mut walk = Walk {
        tool: &entry.tool,
        ignored,
        path: Path(vec![Step::key("result")]),
        details,
    };
    if walk.is_ignored() {
        return walk.details;
    }
    match [was, now].map(|outcome| Document::scan(&outcome.result, MAX_DEPTH)) {
        [Some(was), Some(now)] => walk.values(Some(was.written()), Some(now.written())),
        _ => walk.texts(&was.result, &now.result),
    }
    if was.images != now.images {
        let [was, now] = [was, now].map(images);
        walk.details
            .push(format!("images: was [{was}], and is now [{now}]"));
    }
    walk.details
}

fn summary(outcome: &Outcome) -> String {
    let text = quoted(&outcome.result);
    match &outcome.error {
        Some(kind) => format!("an error ({}) {text}", kind.escape_debug()),
        None => format!("a success {text}"),
    }
}

fn images(outcome: &Outcome) -> String {
    let each = outcome.images.iter();
    list(
        each.map(|it| format!("{} of {} bytes", quote(&it.media_type), it.bytes)),
        MAX_DETAILS,
    )
}

fn quoted(text: &str) -> String {
    escape_invisible(&quote(&shorten(text, MAX_QUOTED_CHARS)))
}

struct Walk<'w> {
    tool: &'w str,
    ignored: &'w [String],
    path: Path,
    details: Vec<String>,
}

impl Walk<'_> {
    /// Whether a pattern matches the end of the keys that lead here, after the tool's name or `result`.
    fn is_ignored(&self) -> bool {
        let mut keys = String::new();
        for step in &self.path.0[1..] {
            if let Step::Key(key) = step {
                keys.extend([".", key]);
            }
        }
        let names = [self.tool, "result"].map(|root| format!(".{root}{keys}"));
        let matches = |pattern: &String| {
            let mut starts = names
                .iter()
                .filter_map(|it| it.strip_suffix(pattern.as_str()));
            // A bare `result` is a key of that name, and not every tool's whole result.
            starts.any(|start| start.ends_with('.')) && (pattern != "result" || !keys.is_empty())
        };
        self.ignored.iter().any(matches)
    }

    fn values(&mut self, was: Option<Written<'_>>, now: Option<Written<'_>>) {
        if self.details.len() >= MAX_DETAILS {
            return;
        }
        if let (Some(was), Some(now)) = (was, now) {
            match (was.value.shape(), now.value.shape()) {
                (Shape::Object(_), Shape::Object(_)) | (Shape::Array(_), Shape::Array(_)) => {
                    return self.children(was, now);
                }
                (Shape::String(was), Shape::String(now)) => return self.texts(was, now),
                _ if is_same_scalar(was, now) => return,
                _ => {}
            }
        }
        let [was, now] = [was, now].map(|value| match value {
            Some(value) => escape_invisible(&shorten(&value.to_text(), MAX_QUOTED_CHARS)),
            None => "absent".to_owned(),
        });
        self.details
            .push(format!("{}: was {was}, and is now {now}", self.path));
    }

    fn children<'v>(&mut self, was: Written<'v>, now: Written<'v>) {
        let mut pairs: BTreeMap<_, [Option<Written<'_>>; 2]> = BTreeMap::new();
        for (side, parent) in [was, now].into_iter().enumerate() {
            for (index, (key, child)) in parent.children().enumerate() {
                let step = key.map_or(Step::Index(index), |key| Step::Key(key.to_owned()));
                pairs.entry(step).or_default()[side] = Some(child);
            }
        }
        for (step, [was, now]) in pairs {
            self.path.0.push(step);
            if !self.is_ignored() {
                self.values(was, now);
            }
            self.path.0.pop();
        }
    }

    /// Shows both from a little before the first difference.
    fn texts(&mut self, was: &str, now: &str) {
        if was == now {
            return;
        }
        let same = was
            .chars()
            .zip(now.chars())
            .take_while(|(a, b)| a == b)
            .count();
        let skipped = same.saturating_sub(CONTEXT_CHARS);
        let [was, now] = [was, now].map(|text| {
            let start = text
                .char_indices()
                .nth(skipped)
                .map_or(text.len(), |(at, _)| at);
            let ellipsis = if start > 0 { "..." } else { "" };
            format!("{ellipsis}{}", quoted(&text[start..]))
        });
        self.details
            .push(format!("{}: was {was}, and is now {now}", self.path));
    }
}

/// Long numbers may differ in digits that a float does not keep.
fn is_same_scalar(was: Written<'_>, now: Written<'_>) -> bool {
    if was.value.is_long_decimal() || now.value.is_long_decimal() {
        return was.to_text() == now.to_text();
    }
    equal(was.value, now.value)
}
