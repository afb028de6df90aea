//! Answers a page's dialogs. An open one stops its page, so the answer is chosen beforehand.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::wording::shorten;

const MAX_QUOTED_CHARS: usize = 500;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(super) enum Choice {
    Accept,
    Dismiss,
}

/// What the latest call said about dialogs.
#[derive(Clone, Default)]
pub(super) struct Answer {
    pub(super) choice: Option<Choice>,
    pub(super) text: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Dialog {
    r#type: String,
    message: String,
    default_prompt: String,
}

impl Answer {
    /// The parameters of `Page.handleJavaScriptDialog`, and a note for the model.
    pub(super) fn respond_to(&self, dialog: &Dialog) -> (Value, String) {
        let kind = &*dialog.r#type;
        // Accept an alert, which has no choice, and a prompt on leaving, since the action meant to
        // leave.
        let is_question = matches!(kind, "confirm" | "prompt");
        let accept = match self.choice {
            Some(choice) => choice == Choice::Accept,
            None => !is_question || (kind == "prompt" && self.text.is_some()),
        };
        let outcome = if accept { "accepted" } else { "dismissed" };
        let message = shorten(&dialog.message, MAX_QUOTED_CHARS);
        let mut note = format!("A dialog was {outcome}: {kind} {message:?}");
        if !accept && self.choice.is_none() {
            note += match kind {
                "prompt" => ". To answer it, repeat the action with dialog_text",
                _ => ". To accept it, repeat the action with dialog set to accept",
            };
        }
        let text = self.text.as_ref().unwrap_or(&dialog.default_prompt);
        (json!({"accept": accept, "promptText": text}), note)
    }
}
