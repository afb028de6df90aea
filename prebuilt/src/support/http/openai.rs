//! The error replies of OpenAI, Anthropic and the servers that imitate them.

use serde_json::Value;

use super::google;
use super::transport::{Cause, Diagnosis, Reply};

/// The types and codes that mean no credit is left. Most come with the status of a rate limit.
const QUOTA_SPENT: [&str; 6] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "project_spend_limit_exceeded",
    "billing_hard_limit_reached",
    "billing_error",
    "enforced_spend_limit_reached",
];

const PAYMENT_REQUIRED: u16 = 402;

pub(crate) fn diagnose(reply: &Reply) -> Diagnosis {
    // The message is where Google puts it, and Google has a compatible endpoint too.
    let mut diagnosis = google::diagnose(reply);
    let error = &reply.body["error"];
    if diagnosis.detail.is_none() {
        let places = [error, &reply.body["message"], &reply.body["detail"]];
        diagnosis.detail = places.into_iter().find_map(Value::as_str).map(Into::into);
    }
    let labels = [
        &error["type"],
        &error["code"],
        &error["details"]["error_code"],
    ];
    let mut labels = labels.into_iter().filter_map(Value::as_str);
    if reply.status == PAYMENT_REQUIRED || labels.any(|label| QUOTA_SPENT.contains(&label)) {
        diagnosis.cause = Cause::QuotaSpent;
    }
    diagnosis
}
