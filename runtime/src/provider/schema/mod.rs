//! Rewrites of a tool's input schema into what each dialect accepts.
//!
//! Every rewrite starts from the [`portable`] form, which most APIs take as it is. For those
//! that take a subset, that form is lowered to a typed tree and written out under the dialect's
//! [`Rules`]. Calls are always validated against the original, so a rewrite may loosen a schema.

mod lower;
mod node;
mod portable;
mod rules;
mod strict;
mod walk;
mod write;

pub(super) use portable::{portable, without_booleans};
pub(super) use rules::{GEMINI, GEMINI_OPENAPI, OLLAMA};
pub(super) use strict::{AnthropicAllowance, Obstacle, openai_strict};

use serde_json::Value;

use self::rules::Rules;

/// Rewrites a portable schema for a dialect that has a fallback for all it cannot express.
pub(super) fn subset(portable: &Value, rules: &Rules) -> Value {
    write::write(&lower::lower(portable), rules).0
}
