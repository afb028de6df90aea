//! The error envelope that Google's APIs share.

use serde_json::Value;

use super::retry::seconds;
use super::transport::{Cause, Diagnosis, Reply};

pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub(crate) fn diagnose(reply: &Reply) -> Diagnosis {
    // Vertex AI sometimes wraps the envelope in a list.
    let error = &reply.body.get(0).unwrap_or(&reply.body)["error"];
    let details = || items(&error["details"]);
    let message = error["message"].as_str();
    let is_spent = |violation: &Value| {
        let quota = violation["quotaId"].as_str().unwrap_or_default();
        quota.contains("PerDay") || violation["quotaValue"] == "0"
    };
    // The Gemini API answers a bad key with 400.
    let is_bad_key = details().any(|detail| detail["reason"] == "API_KEY_INVALID")
        || (reply.status == 400 && message.is_some_and(|text| text.contains("API key")));
    let cause = if is_bad_key || matches!(reply.status, 401 | 403) {
        Cause::BadCredentials
    } else if details().any(|detail| items(&detail["violations"]).any(is_spent)) {
        Cause::QuotaSpent
    } else {
        Cause::Unknown
    };
    Diagnosis {
        detail: message.map(str::to_owned),
        cause,
        wait: details()
            .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)),
    }
}
