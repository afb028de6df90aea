//! Gemini `generateContent`, on the Developer API and on Vertex AI.

mod chunks;

use serde_json::{Value, json};

use super::calls::{ArgumentsForm, CallRules, MissingId, is_word};
use super::images::{Budget, ImageRules, NOTICE};
use super::json::{first_alternative, items, items_mut, non_empty, present};
use super::{Answer, Assembler, Export, Format, Rules, StreamForm, Turn};
use crate::provider::{ReplyError, ReplyErrorKind};

const CALLS: CallRules = CallRules {
    find: |content| {
        let calls = items_mut(content, "parts").filter_map(|part| part.get_mut("functionCall"));
        calls.filter(|call| !call.is_null()).collect()
    },
    id_key: "id",
    missing_id: MissingId::Omit,
    takes_id: |_| true,
    takes_name: |name| {
        is_word(name, 128, ".:") && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    },
    function_keys: &[],
    arguments_key: "args",
    arguments: ArgumentsForm::OptionalObject,
};

const IMAGES: ImageRules = ImageRules {
    media_types: &["image/png", "image/jpeg", "image/webp"],
    max_side_pixels: u32::MAX,
    max_bytes: 16_000_000,
    max_count: 3000,
    max_total_bytes: 16_000_000,
    replace: replace_images,
};

pub(in crate::provider) struct Gemini {
    schema_field: &'static str,
}

pub(in crate::provider) const JSON_SCHEMA: Gemini = Gemini {
    schema_field: "parametersJsonSchema",
};
pub(in crate::provider) const OPENAPI: Gemini = Gemini {
    schema_field: "parameters",
};

impl Format for Gemini {
    fn definition(&self, Export { tool, schema, .. }: Export<'_>) -> Value {
        json!({"name": tool.name(), "description": super::description(tool), self.schema_field: schema})
    }

    fn rules(&self) -> &'static Rules {
        &Rules {
            history_key: "contents",
            stream: StreamForm::Events,
            calls: Some(CALLS),
            images: Some(IMAGES),
        }
    }

    fn request(&self, system: Option<&str>, messages: &[Value], tools: Vec<Value>) -> Value {
        present([
            (
                "systemInstruction",
                system.map(|text| json!({"parts": [{"text": text}]})),
            ),
            ("contents", Some(messages.into())),
            (
                "tools",
                non_empty(tools).map(|tools| json!([{"functionDeclarations": tools}])),
            ),
        ])
    }

    fn push_user(&self, messages: &mut Vec<Value>, text: &str) {
        messages.push(json!({"role": "user", "parts": [{"text": text}]}));
    }

    fn read(&self, body: &Value) -> Result<Turn, ReplyError> {
        refuse_blocked_prompt(body)?;
        let candidate = first_alternative(&body["candidates"]);
        if !candidate.is_object() {
            return Err(ReplyError::missing("candidates", body));
        }
        let mut parts = items(&candidate["content"]["parts"]).to_vec();
        // The API can send a part that holds nothing, but rejects it in a history.
        parts.retain(|part| !(is_plain_text(part) && part["text"] == "") && *part != json!({}));
        let mut turn = Turn::default();
        turn.reply
            .text
            .extend(parts.iter().filter_map(visible_text));
        if !parts.is_empty() {
            let mut content = candidate["content"].clone();
            content["role"] = "model".into();
            content["parts"] = parts.into();
            turn.messages.push(content);
        }
        turn.stopped_by(&candidate["finishReason"], failure)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<chunks::Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let part = |answer: &Answer<'_>| {
            let key = if answer.result.is_error() {
                "error"
            } else {
                "output"
            };
            let structured = match answer.result.error() {
                Some(error) if !error.text().trim().is_empty() => Some(error.to_json()),
                _ => answer.json().map(|output| json!({key: output})),
            };
            // The API reads a `$ref` key at any depth as the name of a media part, and fails.
            let response = structured
                .filter(|response| !response.to_string().contains(r#""$ref":"#))
                .unwrap_or_else(|| json!({key: answer.text()}));
            let images = answer.images()
                .map(|image| json!({"inlineData": {"mimeType": image.media_type(), "data": image.to_base64()}}));
            json!({"functionResponse": present([
                ("id", answer.call.wire_id.clone()),
                ("name", Some(CALLS.replayed_name(answer.call).into())),
                ("response", Some(response)),
                ("parts", non_empty(images.collect())),
            ])})
        };
        vec![json!({"role": "user", "parts": Value::from_iter(answers.iter().map(part))})]
    }
}

/// Every reason but `STOP` is a failure.
fn failure(reason: &str) -> Option<ReplyErrorKind> {
    Some(match reason {
        "STOP" => return None,
        "MAX_TOKENS" | "CONTINUATION" => ReplyErrorKind::CutOff,
        "MALFORMED_FUNCTION_CALL"
        | "MALFORMED_RESPONSE"
        | "UNEXPECTED_TOOL_CALL"
        | "TOO_MANY_TOOL_CALLS"
        | "MISSING_THOUGHT_SIGNATURE" => ReplyErrorKind::Malformed,
        "SAFETY"
        | "RECITATION"
        | "LANGUAGE"
        | "BLOCKLIST"
        | "PROHIBITED_CONTENT"
        | "SPII"
        | "IMAGE_SAFETY"
        | "IMAGE_PROHIBITED_CONTENT"
        | "IMAGE_RECITATION"
        | "ESCALATION"
        | "PUP_LIMITED_DISABLED"
        | "MODEL_ARMOR" => ReplyErrorKind::Blocked,
        _ => ReplyErrorKind::Provider,
    })
}

fn replace_images(content: &mut Value, budget: &mut Budget) {
    let is_image = |part: &Value| {
        let media_type = part["inlineData"]["mimeType"].as_str();
        media_type.is_some_and(|name| name.starts_with("image/"))
    };
    for part in items_mut(content, "parts").rev() {
        budget.replace_parts(part, is_image, |text| json!({"text": text}));
        // A result's parts cannot be text, so the notice goes in its response.
        if let Some(result) = part.get_mut("functionResponse")
            && budget.trim_list(result, "parts")
            && let Some(Value::Object(response)) = result.get_mut("response")
        {
            response.insert("notice".into(), NOTICE.into());
        }
    }
}

/// Text with no signature. A part that has one has to go back as it came.
fn is_plain_text(part: &Value) -> bool {
    let mut keys = part.as_object().into_iter().flat_map(|part| part.keys());
    part["text"].is_string() && keys.all(|key| key == "text" || key == "thought")
}

/// A part's text, unless it is reasoning.
fn visible_text(part: &Value) -> Option<&str> {
    if part["thought"] == true {
        return None;
    }
    part["text"].as_str()
}

fn refuse_blocked_prompt(body: &Value) -> Result<(), ReplyError> {
    match &body["promptFeedback"]["blockReason"] {
        Value::Null => Ok(()),
        reason => Err(ReplyError::new(
            ReplyErrorKind::Blocked,
            format!("the prompt was refused with {reason}"),
        )),
    }
}
