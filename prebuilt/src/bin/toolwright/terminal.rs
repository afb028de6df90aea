//! What the `run` command shows and asks at the terminal.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Map, Value};
use toolwright::policy::{ApprovalRequest, Decision};
use toolwright::{AgentState, Answer, Question};
use toolwright_prebuilt::agents::Event;

const MAX_SHOWN_CHARS: usize = 400;

/// Standard error, which shows one question at a time and nothing else until it is answered.
#[derive(Default)]
pub(crate) struct Terminal {
    turn_to_ask: Mutex<()>,
    /// `Some` while a question is open.
    pending_lines: Mutex<Option<Vec<String>>>,
}

impl Terminal {
    fn pending_lines(&self) -> MutexGuard<'_, Option<Vec<String>>> {
        self.pending_lines
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn show(&self, agent: &AgentState, event: Event<'_>) {
        let is_root = agent.parent_id().is_none();
        let text = match event {
            Event::Said(text) => text.to_owned(),
            Event::Calling(call) => format!("-> {} {}", call.name(), call.arguments()),
            Event::Answered(call, result) => format!("<- {} {}", call.name(), result.text()),
            Event::Ended(summary) if !is_root => match summary.error() {
                Some(error) => format!("{}: {error}", summary.status()),
                None => summary.status().to_string(),
            },
            _ => return,
        };
        let line = format!("[{}] {text}", agent.name());
        let start: String = line.chars().take(MAX_SHOWN_CHARS).collect();
        let ellipsis = if start.len() < line.len() { "..." } else { "" };
        let line = printable(&start, "") + ellipsis;
        match &mut *self.pending_lines() {
            Some(lines) => lines.push(line),
            None => print_error!("{line}"),
        }
    }

    pub(crate) fn approve(&self, request: &ApprovalRequest) -> Decision {
        if !std::io::stdin().is_terminal() {
            return Decision::refuse("it needs approval, and there is no terminal to ask at");
        }
        let why = request
            .guarded_capability()
            .map_or("", |_| " after reading outside data");
        let agent = request.context().agent_state().map_or("", AgentState::name);
        let tool = request.tool().name();
        let arguments = request.arguments();
        let question = format!("[{agent}] wants to call {tool}{why}: {arguments}");
        let question = format!("{}\nAllow? [y/N] ", printable(&question, ""));
        let answer = self.with_open_question(|| prompt(&question));
        answer.is_some_and(|answer| is_yes(&answer)).into()
    }

    pub(crate) fn ask(&self, question: &Question) -> Answer {
        self.with_open_question(|| fill_in(question, prompt).unwrap_or(Answer::Cancel))
    }

    fn with_open_question<T>(&self, talk: impl FnOnce() -> T) -> T {
        let _turn = self.turn_to_ask.lock();
        *self.pending_lines() = Some(Vec::new());
        let outcome = talk();
        for line in self.pending_lines().take().into_iter().flatten() {
            print_error!("{line}");
        }
        outcome
    }
}

/// `None` at the end of the input, or if the text cannot be shown.
fn prompt(text: &str) -> Option<String> {
    write!(std::io::stderr(), "{text}").ok()?;
    let line = std::io::stdin().lines().next()?.ok()?;
    Some(line.trim().to_owned())
}

fn is_yes(answer: &str) -> bool {
    matches!(&*answer.to_lowercase(), "y" | "yes")
}

/// Asks for each field in turn. Numbers stay text, which the answer's repair converts.
fn fill_in(question: &Question, mut prompt: impl FnMut(&str) -> Option<String>) -> Option<Answer> {
    let agent = question
        .context()
        .agent_state()
        .map_or("", AgentState::name);
    let heading = printable(&format!("[{agent}] asks: {}", question.message()), "\n");
    let agreed = prompt(&format!("{heading}\nAnswer? [Y/n] "))?;
    if !agreed.is_empty() && !is_yes(&agreed) {
        return Some(Answer::Decline);
    }
    let form = question.schema();
    let mut content = Map::new();
    for (name, field) in form["properties"].as_object()? {
        let is_required = form["required"]
            .as_array()?
            .iter()
            .any(|required| required == name);
        let label = printable(&label(name, field), "");
        let mut text = prompt(&label)?;
        while text.is_empty() && is_required {
            text = prompt(&label)?;
        }
        let value = match (field["type"].as_str(), &*text.to_lowercase()) {
            (_, "") => continue,
            (Some("boolean"), "y" | "yes") => true.into(),
            (Some("boolean"), "n" | "no") => false.into(),
            (Some("array"), _) => text.split(',').map(str::trim).collect(),
            _ => text.into(),
        };
        content.insert(name.clone(), value);
    }
    Some(Answer::Accept(content.into()))
}

/// Such as `size (small, large) [small]: `.
fn label(name: &str, field: &Value) -> String {
    let choice = field.get("items").unwrap_or(field);
    let listed = ["enum", "oneOf", "anyOf"]
        .iter()
        .find_map(|keyword| choice[keyword].as_array());
    let values = listed.into_iter().flatten();
    let values: Vec<_> = values
        .filter_map(|one| one.get("const").unwrap_or(one).as_str())
        .collect();
    let mut label = name.to_owned();
    if let Some(description) = field["description"].as_str() {
        label += &format!(" - {description}");
    }
    match field["type"].as_str() {
        Some("boolean") => label += " (y, n)",
        Some("array") => label += &format!(" (any of {})", values.join(", ")),
        _ if !values.is_empty() => label += &format!(" ({})", values.join(", ")),
        _ => {}
    }
    if let Some(default) = field.get("default") {
        label += &format!(" [{default}]");
    }
    label + ": "
}

/// Escapes what could move the cursor or reorder the line, but for the characters in `kept`.
pub(crate) fn printable(text: &str, kept: &str) -> String {
    let mut shown = String::new();
    for c in text.chars() {
        let is_bidi = matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if (c.is_control() || is_bidi) && !kept.contains(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use schemars::JsonSchema;
    use serde::Deserialize;
    use toolwright::{AskError, AskErrorKind, ToolContext};

    use super::*;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    #[serde(rename_all = "lowercase")]
    enum Extra {
        Milk,
        Sugar,
    }

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Order {
        /// How many.
        cups: u8,
        hot: bool,
        extras: Vec<Extra>,
        note: Option<String>,
    }

    /// The answer that typing these lines gives, and what was shown.
    async fn typing(lines: &'static [&str]) -> (Result<Order, AskError>, String) {
        let shown = std::sync::Arc::new(Mutex::new(String::new()));
        let screen = shown.clone();
        let ctx = ToolContext::new().with_asker(move |question| {
            let mut lines = lines.iter();
            let answer = fill_in(&question, |text| {
                screen.lock().unwrap().push_str(text);
                lines.next().map(|line| (*line).to_owned())
            });
            async { answer.unwrap_or(Answer::Cancel) }
        });
        let answer = ctx.ask("order", "Tea?\x1b[2J").await;
        (answer, shown.lock().unwrap().clone())
    }

    #[tokio::test]
    async fn a_form_is_filled_in_a_line_at_a_time() {
        let (answer, shown) = typing(&["", "", "2", "Y", "milk, sugar", ""]).await;
        let extras = vec![Extra::Milk, Extra::Sugar];
        assert_eq!(
            answer,
            Ok(Order {
                cups: 2,
                hot: true,
                extras,
                note: None
            })
        );
        assert_eq!(
            shown,
            "[] asks: Tea?\\u{1b}[2J\nAnswer? [Y/n] cups - How many.: cups - How many.: hot (y, n): \
             extras (any of milk, sugar): note: "
        );
        assert_eq!(
            typing(&["n"]).await.0.unwrap_err().kind(),
            AskErrorKind::Declined
        );
        assert_eq!(
            typing(&["y", "2"]).await.0.unwrap_err().kind(),
            AskErrorKind::Cancelled
        );
    }
}
