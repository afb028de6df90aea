//! Where Ollama's own API differs from the others: its path, and the place of its settings.

use serde_json::{Map, Value, json};
use url::Url;

use crate::OptionsError;
use crate::support::http::service::BaseUrl;

/// Ollama reads these only inside `options`, and silently ignores them elsewhere.
const OPTIONS: [&str; 19] = [
    "frequency_penalty",
    "main_gpu",
    "min_p",
    "num_batch",
    "num_ctx",
    "num_gpu",
    "num_keep",
    "num_predict",
    "num_thread",
    "presence_penalty",
    "repeat_last_n",
    "repeat_penalty",
    "seed",
    "stop",
    "temperature",
    "top_k",
    "top_p",
    "typical_p",
    "use_mmap",
];

/// Accepts the base URL as an origin, with `/api`, or with the `/v1` of the OpenAI endpoint.
pub(super) fn chat_url(base: &BaseUrl) -> Url {
    base.without_last(&["api", "v1"]).join(["api", "chat"])
}

/// Moves the model's parameters into `options`, beside any that are there already.
pub(super) fn nest_options(
    settings: Map<String, Value>,
) -> Result<Map<String, Value>, OptionsError> {
    // Ollama streams unless it is told not to.
    let mut body = Map::from_iter([("stream".to_owned(), false.into())]);
    let mut options = Map::new();
    for (key, value) in settings {
        match (key.as_str(), value) {
            ("options", Value::Object(given)) => options.extend(given),
            ("options", _) => {
                let reason = "`options` must be an object";
                return Err(OptionsError::new("setting", reason));
            }
            ("max_tokens" | "max_completion_tokens", limit) => {
                options.insert("num_predict".to_owned(), limit);
            }
            ("stop", Value::String(stop)) => {
                options.insert(key, json!([stop]));
            }
            (name, value) if OPTIONS.contains(&name) => {
                options.insert(key, value);
            }
            (_, value) => {
                body.insert(key, value);
            }
        }
    }
    if !options.is_empty() {
        body.insert("options".to_owned(), options.into());
    }
    Ok(body)
}
