//! The `generateContent` call that Gemini and Vertex AI have in common.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};
use toolwright::{Tool, ToolError};

use crate::OptionsError;
use crate::support::http::google::{self, items};
use crate::support::http::service::Service;
use crate::support::http::transport::{Cause, Diagnosis, Reply};
use crate::support::wording::{first_chars, shorten};

/// Google supports this one into the second half of 2027.
pub(super) const DEFAULT_MODEL: &str = "gemini-3.8-flash";

#[derive(Serialize, JsonSchema)]
pub(super) struct Answer {
    content: String,
    /// The queries, sources and supported passages. A passage's offsets count bytes in one part of
    /// the reply, from 0 if `start_index` is missing.
    grounding_metadata: Option<Map<String, Value>>,
    /// Whether the end of the content is missing.
    truncated: bool,
    /// Why the answer is empty, unfinished or without sources.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
}

/// Restricts `parameter` to the values of `option`, if it is given.
pub(super) fn allow_only(
    tool: Tool,
    parameter: &str,
    option: &'static str,
    values: Option<&[String]>,
    is_valid: fn(&str) -> bool,
) -> Result<Tool, OptionsError> {
    let Some(values) = values else {
        return Ok(tool);
    };
    if values.is_empty() {
        return Err(OptionsError::new(option, "must have at least one entry"));
    }
    if let Some(value) = values.iter().find(|value| !is_valid(value)) {
        let reason = format!("has {value:?}, which is not a valid {parameter}");
        return Err(OptionsError::new(option, reason));
    }
    OptionsError::narrow(tool, option, parameter, json!({"enum": values}))
}

/// Applies `allowed_models` and `default_model`.
pub(super) fn choose_models(
    tool: Tool,
    allowed: Option<&[String]>,
    default: Option<&str>,
) -> Result<Tool, OptionsError> {
    let tool = allow_only(tool, "model", "allowed_models", allowed, is_name)?;
    let is_allowed = |model: &str| allowed.is_none_or(|all| all.iter().any(|one| one == model));
    let default = match (default, allowed) {
        (Some(default), _) => default,
        (None, Some([first, ..])) if !is_allowed(DEFAULT_MODEL) => first,
        (None, _) => DEFAULT_MODEL,
    };
    if !is_name(default) {
        let reason = format!("is not a valid model: {default:?}");
        return Err(OptionsError::new("default_model", reason));
    }
    if !is_allowed(default) {
        let reason = "must be one of `allowed_models`";
        return Err(OptionsError::new("default_model", reason));
    }
    OptionsError::narrow(tool, "default_model", "model", json!({"default": default}))
}

/// Google answers 404 for a model that it has retired.
pub(super) fn diagnose(reply: &Reply) -> Diagnosis {
    let mut diagnosis = google::diagnose(reply);
    if reply.status == 404 {
        diagnosis.cause = Cause::BadRequest(
            "The same call will fail again. If the model is retired, pass another `model`; the \
             operator can set `default_model`.",
        );
    }
    diagnosis
}

/// Whether it is a plain segment of a resource path.
pub(super) fn is_name(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    !text.is_empty() && text.chars().all(is_plain)
}

pub(super) fn check_api_version(version: &str) -> Result<(), OptionsError> {
    if version.starts_with('v') && is_name(version) {
        return Ok(());
    }
    let reason = format!("must be like v1 or v1beta, got {version:?}");
    Err(OptionsError::new("api_version", reason))
}

/// One call's checked arguments.
pub(super) struct Question<'a> {
    query: &'a str,
    model: &'a str,
    max_chars: usize,
}

impl<'a> Question<'a> {
    pub(super) fn new(query: &'a str, model: &'a str, max_chars: usize) -> Result<Self, ToolError> {
        if query.trim().is_empty() {
            return Err("query is required".into());
        }
        Ok(Self {
            query,
            model,
            max_chars,
        })
    }

    /// The last segment of the request's path.
    pub(super) fn method(&self) -> String {
        format!("{}:generateContent", self.model)
    }

    pub(super) fn body(&self, tool: &Value) -> Value {
        json!({
            "contents": [{"role": "user", "parts": [{"text": self.query}]}],
            "tools": [tool],
            "generationConfig": {},
        })
    }

    pub(super) fn answer(self, reply: &Value, service: &Service) -> Result<Answer, ToolError> {
        let feedback = &reply["promptFeedback"];
        if let Some(reason) = feedback["blockReason"].as_str() {
            return Err(blocked("query", "block_reason", reason));
        }
        if !matches!(reply["candidates"], Value::Null | Value::Array(_)) {
            return Err(service.unexpected("the candidates are not a list"));
        }
        let candidate = &reply["candidates"][0];
        let text: String = items(&candidate["content"]["parts"])
            .filter(|part| part["thought"] != true)
            .filter_map(|part| part["text"].as_str())
            .collect();
        let metadata = &candidate["groundingMetadata"];

        let mut notes = Vec::new();
        let stopped = candidate["finishReason"].as_str().filter(|&r| r != "STOP");
        match stopped {
            Some(reason) if text.is_empty() && reason != "MAX_TOKENS" => {
                return Err(blocked("answer", "finish_reason", reason));
            }
            Some(reason) => notes.push(format!("The model stopped early: {}", shorten(reason, 80))),
            None => {}
        }
        if text.is_empty() {
            notes.push("The model gave no answer".to_owned());
        } else if items(&metadata["groundingChunks"]).next().is_none() {
            notes.push("The answer cites no sources, so it is not grounded".to_owned());
        }
        let content = first_chars(&text, self.max_chars);
        Ok(Answer {
            content: content.to_owned(),
            grounding_metadata: metadata.as_object().map(snake_case_keys),
            truncated: stopped.is_some() || content.len() < text.len(),
            notes,
        })
    }
}

fn blocked(what: &str, key: &str, reason: &str) -> ToolError {
    let reason = shorten(reason, 80);
    let cause = format!("The {what} was blocked: {reason}");
    ToolError::new(cause)
        .with_hint("The same query is likely to be blocked again.")
        .with(key, reason)
}

fn snake_case_keys(object: &Map<String, Value>) -> Map<String, Value> {
    fn convert(value: &Value) -> Value {
        match value {
            Value::Object(object) => snake_case_keys(object).into(),
            Value::Array(items) => items.iter().map(convert).collect(),
            other => other.clone(),
        }
    }
    let snake_case = |key: &str| {
        let mut snake = String::new();
        for c in key.chars() {
            if c.is_ascii_uppercase() && !snake.is_empty() {
                snake.push('_');
            }
            snake.push(c.to_ascii_lowercase());
        }
        snake
    };
    let entries = object.iter();
    entries.map(|(k, v)| (snake_case(k), convert(v))).collect()
}
