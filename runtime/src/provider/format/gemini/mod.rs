//! Gemini `generateContent`, on the Developer API and on Vertex AI.

mod chunks;

use serde_json::{Value, json};

use super::json::{first_alternative, items, non_empty, present};
use super::{Answer, Assembler, Export, Format, Turn};
use crate::provider::{ReplyError, ReplyErrorKind, ToolCall};

const IMAGES: &[&str] = &["image/png", "image/jpeg", "image/webp"];

const FAILURES: &[(ReplyErrorKind, &[&str])] = &[
    (ReplyErrorKind::CutOff, &["MAX_TOKENS"]),
    (
        ReplyErrorKind::Malformed,
        &[
            "MALFORMED_FUNCTION_CALL",
            "MALFORMED_RESPONSE",
            "UNEXPECTED_TOOL_CALL",
            "TOO_MANY_TOOL_CALLS",
            "MISSING_THOUGHT_SIGNATURE",
        ],
    ),
    (
        ReplyErrorKind::Blocked,
        &[
            "SAFETY",
            "RECITATION",
            "LANGUAGE",
            "BLOCKLIST",
            "PROHIBITED_CONTENT",
            "SPII",
            "IMAGE_SAFETY",
            "MODEL_ARMOR",
        ],
    ),
];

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
        json!({"name": tool.name(), "description": tool.description(), self.schema_field: schema})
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
        let parts = items(&candidate["content"]["parts"]);
        let mut turn = Turn::default();
        for part in parts {
            turn.reply.text.extend(spoken(part));
            let call = &part["functionCall"];
            if !call.is_null() {
                turn.reply.calls.push(ToolCall::from_wire(
                    &call["id"],
                    &call["name"],
                    &call["args"],
                ));
            }
        }
        if !parts.is_empty() {
            let mut content = candidate["content"].clone();
            content["role"] = "model".into();
            turn.messages.push(content);
        }
        turn.stopped_by(&candidate["finishReason"], FAILURES)
    }

    fn assembler(&self) -> Box<dyn Assembler> {
        Box::<chunks::Chunks>::default()
    }

    fn results(&self, answers: &[Answer<'_>]) -> Vec<Value> {
        let part = |answer: &Answer<'_>| {
            let content = answer.content(IMAGES);
            let response = match answer.result.error() {
                Some(error) if !error.text().trim().is_empty() => error.to_json(),
                Some(_) => json!({"error": content.text}),
                None => {
                    json!({"output": answer.json(&content).unwrap_or_else(|| content.text.as_ref().into())})
                }
            };
            let images = (content.images.iter())
                .map(|image| json!({"inlineData": {"mimeType": image.media_type(), "data": image.to_base64()}}));
            json!({"functionResponse": present([
                ("id", answer.call.wire_id.clone()),
                ("name", Some(answer.call.name().into())),
                ("response", Some(response)),
                ("parts", non_empty(images.collect())),
            ])})
        };
        vec![json!({"role": "user", "parts": Value::from_iter(answers.iter().map(part))})]
    }
}

/// A part's text, unless it is reasoning.
fn spoken(part: &Value) -> Option<&str> {
    part["text"].as_str().filter(|_| part["thought"] != true)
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
