//! The error envelope that Google's APIs share.

use serde_json::Value;

use super::service::{Diagnosis, Reply, seconds};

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
    Diagnosis {
        detail: message.map(str::to_owned),
        // The Gemini API answers a bad key with 400.
        bad_credentials: matches!(reply.status, 401 | 403)
            || details().any(|detail| detail["reason"] == "API_KEY_INVALID")
            || (reply.status == 400 && message.is_some_and(|text| text.contains("API key"))),
        quota_spent: details().any(|detail| items(&detail["violations"]).any(is_spent)),
        wait: details()
            .find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?)),
    }
}
