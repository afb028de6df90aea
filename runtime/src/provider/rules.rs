//! What each dialect that takes a subset of JSON Schema can carry.

use serde_json::Value;

use crate::schema::export::{AnyValue, Objects, Recursion, Rules};
use crate::schema::items;

/// The largest count of a pattern's `{n,m}` that constrained decoders are known to compile.
const MAX_REPETITIONS: u64 = 100;

pub(super) static OPENAI_STRICT: Rules = Rules {
    carries: |keyword, value| match keyword {
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
        | "minItems" | "maxItems" => true,
        "enum" => !has_text(value, |text| text.contains('\n')),
        "pattern" => is_simple_pattern(value),
        "format" => is_strict_format(value),
        _ => false,
    },
    objects: Objects::ClosedAndRequired,
    recursion: Recursion::References,
    any_value: AnyValue::Refused,
    schema_limits: &[
        ("properties", |size| size.properties, 5000),
        ("levels of nesting", |size| size.depth, 10),
        ("enum values", |size| size.enum_values, 1000),
        (
            "characters in names and enum values",
            |size| size.characters,
            120_000,
        ),
        (
            "characters in one enum of over 250 values",
            |size| size.long_enum_characters,
            15_000,
        ),
    ],
    ..OLLAMA
};

pub(super) static ANTHROPIC_STRICT: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" => !items(value).iter().any(|v| v.is_array() || v.is_object()),
        "default" => true,
        "minItems" => *value == 0 || *value == 1,
        "pattern" => is_simple_pattern(value),
        "format" => is_strict_format(value) || value == "uri",
        _ => false,
    },
    objects: Objects::Closed,
    recursion: Recursion::Refused,
    any_value: AnyValue::Refused,
    // One tool that takes all of a request's allowance is refused as too complex. Where that
    // begins is not published, so a tool gets half.
    schema_limits: &[
        ("optional parameters", |size| size.optional, 12),
        ("unions", |size| size.unions, 8),
    ],
    request_limits: &[
        ("strict tools", |size| size.schemas, 20),
        (
            "optional parameters in strict tools",
            |size| size.optional,
            24,
        ),
        ("unions in strict tools", |size| size.unions, 16),
    ],
    ..OLLAMA
};

pub(super) static GEMINI: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" => !has_text(value, str::is_empty),
        _ => keyword == "uniqueItems" || is_gemini_keyword(keyword, value),
    },
    objects: Objects::AsStated,
    recursion: Recursion::OptionalReferences,
    any_value: AnyValue::EveryType,
    has_tuples: true,
    ..OLLAMA
};

pub(super) static GEMINI_OPENAPI: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" => value[0].is_string() && !has_text(value, str::is_empty),
        "format" => value == "date-time",
        "minProperties" | "maxProperties" => value.is_i64(),
        _ => is_gemini_keyword(keyword, value),
    },
    any_value: AnyValue::EveryType,
    is_openapi: true,
    ..OLLAMA
};

pub(super) static OLLAMA: Rules = Rules {
    carries: |keyword, _| keyword == "enum",
    objects: Objects::Open,
    recursion: Recursion::Unrolled,
    any_value: AnyValue::Untyped,
    has_tuples: false,
    is_openapi: false,
    schema_limits: &[],
    request_limits: &[],
};

/// The server turns a schema into a grammar. It refuses some patterns, and drops the whole grammar
/// for others and for long repetitions. A length that it does take cuts the model's text short
/// silently. So those are described, and left to our validator.
pub(super) static LLAMA_CPP: Rules = Rules {
    carries: |keyword, value| match keyword {
        "enum" | "default" => true,
        "minimum" | "maximum" => value.as_i64().is_some_and(|n| i32::try_from(n).is_ok()),
        "minItems" => *value == 0 || *value == 1,
        _ => false,
    },
    objects: Objects::ClosedByDefault,
    any_value: AnyValue::EveryType,
    ..OLLAMA
};

fn has_text(values: &Value, test: fn(&str) -> bool) -> bool {
    items(values).iter().filter_map(Value::as_str).any(test)
}

fn is_gemini_keyword(keyword: &str, value: &Value) -> bool {
    match keyword {
        "default" | "pattern" | "minimum" | "maximum" => true,
        "minItems" | "maxItems" | "minLength" | "maxLength" => value.is_i64(),
        _ => false,
    }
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
/// groups, backreferences, word boundaries, Unicode classes or long repetitions.
fn is_simple_pattern(pattern: &Value) -> bool {
    let pattern = pattern.as_str().unwrap_or_default();
    let braced = pattern.split('{').skip(1);
    let mut counts = braced.flat_map(|rest| rest.split(['}', ',']).take(2));
    if counts.any(|count| count.parse().is_ok_and(|n: u64| n > MAX_REPETITIONS)) {
        return false;
    }
    let mut rest = pattern.as_bytes();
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
            [b'(', b'?', ..] => return false,
            [_, tail @ ..] => tail,
        }
    }
}
