//! The `generateContent` call that Gemini and Vertex AI have in common.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value, json};
use toolwright::ToolError;

use crate::OptionsError;
use crate::support::http::google::{self, items};
use crate::support::http::service::Service;
use crate::support::http::transport::{Cause, Diagnosis, Reply};
use crate::support::wording::{clamp_chars, failure, first_chars, shorten};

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

/// The values that an operator has restricted a parameter to.
pub(super) struct Allowed {
    parameter: &'static str,
    values: Option<Vec<String>>,
}

impl Allowed {
    pub(super) fn new(
        parameter: &'static str,
        option: &'static str,
        values: Option<Vec<String>>,
        is_valid: fn(&str) -> bool,
    ) -> Result<Self, OptionsError> {
        if values.as_ref().is_some_and(Vec::is_empty) {
            return Err(OptionsError::new(option, "must have at least one entry"));
        }
        if let Some(value) = values.iter().flatten().find(|value| !is_valid(value)) {
            let reason = format!("has {value:?}, which is not a valid {parameter}");
            return Err(OptionsError::new(option, reason));
        }
        Ok(Self { parameter, values })
    }

    /// A sentence to add to the tool's description.
    pub(super) fn describe(&self) -> String {
        let sentence =
            |all: &[String]| format!(" Allowed {}s: {}.", self.parameter, all.join(", "));
        self.values.as_deref().map(sentence).unwrap_or_default()
    }

    pub(super) fn check(&self, value: &str) -> Result<(), ToolError> {
        match &self.values {
            Some(values) if !values.iter().any(|allowed| allowed == value) => {
                let (parameter, value) = (self.parameter, shorten(value, 200));
                let cause = format!("{parameter} {value:?} is not allowed for this tool");
                Err(failure(cause, self.describe().trim_start()))
            }
            _ => Ok(()),
        }
    }
}

/// The models that a tool may use.
pub(super) struct Models {
    allowed: Allowed,
    /// Stands in for [`DEFAULT_MODEL`], which is fixed in the tool's schema.
    default: String,
}

impl Models {
    pub(super) fn new(
        default: Option<String>,
        allowed: Option<Vec<String>>,
    ) -> Result<Self, OptionsError> {
        let allowed = Allowed::new("model", "allowed_models", allowed, is_name)?;
        let first_allowed = allowed.values.iter().flatten().next();
        let default = match (default, first_allowed) {
            (Some(default), _) => default,
            (None, Some(first)) if allowed.check(DEFAULT_MODEL).is_err() => first.clone(),
            (None, _) => DEFAULT_MODEL.to_owned(),
        };
        if !is_name(&default) {
            let reason = format!("is not a valid model: {default:?}");
            return Err(OptionsError::new("default_model", reason));
        }
        if allowed.check(&default).is_err() {
            let reason = "must be one of `allowed_models`";
            return Err(OptionsError::new("default_model", reason));
        }
        Ok(Self { allowed, default })
    }

    /// Sentences to add to the tool's description.
    pub(super) fn describe(&self) -> String {
        let allowed = self.allowed.describe();
        if self.default == DEFAULT_MODEL {
            return allowed;
        }
        format!(" The default model here is {}.{allowed}", self.default)
    }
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
    notes: Vec<String>,
}

impl<'a> Question<'a> {
    pub(super) fn new(
        query: &'a str,
        model: &'a str,
        max_chars: i64,
        models: &'a Models,
    ) -> Result<Self, ToolError> {
        if query.trim().is_empty() {
            return Err("query is required".into());
        }
        let mut question = Self {
            query,
            model,
            max_chars: clamp_chars(max_chars),
            notes: Vec::new(),
        };
        if model == DEFAULT_MODEL && model != models.default {
            question.model = &models.default;
            let note = format!("{} was used in place of {model}", question.model);
            question.notes.push(note);
        }
        models.allowed.check(question.model)?;
        Ok(question)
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
        let text: String = (items(&candidate["content"]["parts"]))
            .filter(|part| part["thought"] != true)
            .filter_map(|part| part["text"].as_str())
            .collect();
        let metadata = &candidate["groundingMetadata"];

        let mut notes = self.notes;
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
    failure(cause, "The same query is likely to be blocked again.").with(key, reason)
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
