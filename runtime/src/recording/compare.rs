//! How the outcome of a replayed call differs from the recorded one.

use std::collections::BTreeSet;

use serde_json::Value;

use super::entry::{Entry, Outcome};
use crate::ErrorKind;
use crate::json::{Path, Step, equal};
use crate::schema::entries;
use crate::text::{escape_invisible, list, quote, shorten};

/// For one call. The rest of its result is not compared.
const MAX_DETAILS: usize = 10;

const MAX_QUOTED_CHARS: usize = 120;

/// Of the text before the first character that differs.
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
    match [was, now].map(|outcome| serde_json::from_str::<Value>(&outcome.result)) {
        [Ok(was), Ok(now)] => walk.values(Some(&was), Some(&now)),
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
    /// Whether a pattern matches the end of the tool's name and the keys that lead here.
    fn is_ignored(&self) -> bool {
        let mut names = self.tool.to_owned();
        for step in &self.path.0[1..] {
            if let Step::Key(key) = step {
                names.extend([".", key]);
            }
        }
        self.ignored.iter().any(|pattern| {
            let before = names.strip_suffix(pattern.as_str());
            before.is_some_and(|before| before.is_empty() || before.ends_with('.'))
        })
    }

    fn values(&mut self, was: Option<&Value>, now: Option<&Value>) {
        match (was, now) {
            _ if self.details.len() >= MAX_DETAILS => {}
            (Some(was @ Value::Object(_)), Some(now @ Value::Object(_))) => {
                let added = entries(now).filter(|(key, _)| was.get(key).is_none());
                for (key, _) in entries(was).chain(added) {
                    self.child(Step::key(key), was.get(key), now.get(key));
                }
            }
            (Some(Value::Array(was)), Some(Value::Array(now))) => {
                for index in 0..was.len().max(now.len()) {
                    self.child(Step::Index(index), was.get(index), now.get(index));
                }
            }
            (Some(Value::String(was)), Some(Value::String(now))) => self.texts(was, now),
            (Some(was), Some(now)) if equal(was, now) => {}
            _ => {
                let [was, now] = [was, now].map(|value| match value {
                    Some(value) => escape_invisible(&shorten(&value.to_string(), MAX_QUOTED_CHARS)),
                    None => "absent".to_owned(),
                });
                self.details
                    .push(format!("{}: was {was}, and is now {now}", self.path));
            }
        }
    }

    fn child(&mut self, step: Step, was: Option<&Value>, now: Option<&Value>) {
        self.path.0.push(step);
        if !self.is_ignored() {
            self.values(was, now);
        }
        self.path.0.pop();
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
