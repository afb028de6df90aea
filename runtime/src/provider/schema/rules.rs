//! What each dialect that takes a subset of JSON Schema can carry.

use serde_json::Value;

pub(in crate::provider) struct Rules {
    /// Whether a keyword is sent as it is. All others move into the description.
    pub(super) carries: fn(&str, &Value) -> bool,
    pub(super) objects: Objects,
    pub(super) recursion: Recursion,
    pub(super) any_value: AnyValue,
    pub(super) has_tuples: bool,
    /// Type names are in upper case, and `nullable` stands for a union with null.
    pub(super) is_openapi: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Objects {
    /// `additionalProperties` is sent as the schema has it.
    AsStated,
    /// There is no `additionalProperties`.
    Open,
    Closed,
    /// Every property is required too, and null stands for one that is left out.
    ClosedAndRequired,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Recursion {
    References,
    /// As `References`, but a cycle must not pass through a required property.
    OptionalReferences,
    /// Written out a few levels deep.
    Unrolled,
    Refused,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum AnyValue {
    Untyped,
    EveryType,
    Refused,
}

pub(super) const OPENAI_STRICT: Rules = Rules {
    carries: |keyword, value| match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minItems" | "maxItems" | "enum" => true,
        "pattern" => is_simple_pattern(value),
        "format" => is_strict_format(value),
        _ => false,
    },
    objects: Objects::ClosedAndRequired,
    recursion: Recursion::References,
    any_value: AnyValue::Refused,
    has_tuples: false,
    is_openapi: false,
};

pub(super) const ANTHROPIC_STRICT: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" | "default" => true,
        "minItems" => *value == 0 || *value == 1,
        "pattern" => is_simple_pattern(value),
        "format" => is_strict_format(value) || value == "uri",
        _ => false,
    },
    objects: Objects::Closed,
    recursion: Recursion::Refused,
    ..OPENAI_STRICT
};

pub(in crate::provider) const GEMINI: Rules = Rules {
    carries: |keyword, _| is_gemini_keyword(keyword) || matches!(keyword, "enum" | "uniqueItems"),
    objects: Objects::AsStated,
    recursion: Recursion::OptionalReferences,
    any_value: AnyValue::EveryType,
    has_tuples: true,
    is_openapi: false,
};

pub(in crate::provider) const GEMINI_OPENAPI: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" => value[0].is_string(),
        "format" => value == "date-time",
        "minProperties" | "maxProperties" => true,
        _ => is_gemini_keyword(keyword),
    },
    objects: Objects::Open,
    recursion: Recursion::Unrolled,
    any_value: AnyValue::EveryType,
    has_tuples: false,
    is_openapi: true,
};

pub(in crate::provider) const OLLAMA: Rules = Rules {
    carries: |keyword, _| keyword == "enum",
    any_value: AnyValue::Untyped,
    is_openapi: false,
    ..GEMINI_OPENAPI
};

fn is_gemini_keyword(keyword: &str) -> bool {
    matches!(
        keyword,
        "default"
            | "pattern"
            | "minimum"
            | "maximum"
            | "minItems"
            | "maxItems"
            | "minLength"
            | "maxLength"
    )
}

fn is_strict_format(format: &Value) -> bool {
    let known = [
        "date-time",
        "time",
        "date",
        "duration",
        "email",
        "hostname",
        "ipv4",
        "ipv6",
        "uuid",
    ];
    known.iter().any(|known| format == known)
}

/// Whether a pattern keeps to what constrained decoders compile: no lookaround, flags, named
/// groups, backreferences, word boundaries, or Unicode and POSIX classes.
fn is_simple_pattern(pattern: &Value) -> bool {
    let mut rest = pattern.as_str().unwrap_or_default().as_bytes();
    loop {
        rest = match rest {
            [] => return true,
            [b'\\', escaped, tail @ ..] => {
                if escaped.is_ascii_alphanumeric() && !b"dDsSwWnrt".contains(escaped) {
                    return false;
                }
                tail
            }
            [b'(', b'?', b':', tail @ ..] => tail,
            [b'(', b'?', ..] | [b'[', b'[', b':', ..] => return false,
            [_, tail @ ..] => tail,
        }
    }
}
