//! The error replies of a model's server that call for something other than a retry.

use crate::support::http::openai;
use crate::support::http::transport::{Cause, Diagnosis, Reply};

/// Groq's codes for output that it could not parse.
const BAD_OUTPUT_CODES: [&str; 2] = ["tool_use_failed", "output_parse_failed"];

/// Ollama and llama.cpp have no code for it, and answer 500.
const BAD_OUTPUT_PHRASES: [&str; 3] = [
    "error parsing tool call",
    "Failed to parse tool call",
    "Failed to parse input at pos",
];

/// How servers say that a model takes only text. llama.cpp and Ollama answer 500 here too.
const NO_IMAGES_PHRASES: [&str; 3] = [
    "image input",
    "image_url is only supported",
    "not a multimodal model",
];

const TURN_IMAGES_OFF: &str =
    "If the model takes only text, turn images off: `--no-images`, or `Team::with_images(false)`.";

const USE_RESPONSES: &str = "This model needs the Responses API: use `--provider \
    openai-responses` or `Provider::OpenAiResponses`, or the strict variant of either.";

pub(super) fn diagnose(reply: &Reply) -> Diagnosis {
    let mut diagnosis = openai::diagnose(reply);
    let code = reply.body["error"]["code"].as_str().unwrap_or_default();
    let detail = diagnosis.detail.as_deref().unwrap_or_default();
    let says = |phrase: &&str| detail.contains(phrase);
    if BAD_OUTPUT_CODES.contains(&code) {
        diagnosis.cause = Cause::BadModelOutput;
    } else if !matches!(reply.status, 400 | 404 | 422 | 500) {
        // The message of a rate limit may mention images too.
        return diagnosis;
    } else if BAD_OUTPUT_PHRASES.iter().any(says) {
        diagnosis.cause = Cause::BadModelOutput;
    } else if NO_IMAGES_PHRASES.iter().any(says) {
        diagnosis.cause = Cause::BadRequest(TURN_IMAGES_OFF);
    } else if ["v1/chat/completions", "v1/responses"].iter().all(says) {
        diagnosis.cause = Cause::BadRequest(USE_RESPONSES);
    }
    diagnosis
}
