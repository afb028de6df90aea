//! With repair on, whatever reaches a hook or a tool must be valid, and need no further repair.

use std::sync::{LazyLock, Mutex};

use jsonschema::Validator;
use serde_json::Value;
use toolwright::Registry;
use toolwright::policy::{Call, Decision, Hook};

use crate::{call, tools};

static SEEN: Mutex<Option<Value>> = Mutex::new(None);

struct Record;

impl Hook for Record {
    async fn before(&self, call: &mut Call<'_>) -> Decision {
        *SEEN.lock().unwrap() = Some(call.arguments().clone());
        Decision::Allow
    }
}

struct Subjects {
    plain: Registry,
    hooked: Registry,
    validators: Vec<(String, Validator)>,
}

static SUBJECTS: LazyLock<Subjects> = LazyLock::new(|| {
    let mut plain = Registry::new();
    let mut validators = Vec::new();
    for tool in tools::all() {
        let validator = jsonschema::validator_for(tool.input_schema()).unwrap();
        validators.push((tool.name().to_owned(), validator));
        plain.register(tool).unwrap();
    }
    plain.check().unwrap();
    Subjects {
        hooked: plain.clone().with_hook(Record),
        plain,
        validators,
    }
});

pub fn check(choice: usize, text: &str) {
    let (tool, validator) = &SUBJECTS.validators[choice % SUBJECTS.validators.len()];
    let plain = call(&SUBJECTS.plain, tool, text);
    let hooked = call(&SUBJECTS.hooked, tool, text);
    assert_eq!(plain.text(), hooked.text(), "a hook changed the result");
    assert_eq!(plain.repairs(), hooked.repairs());

    let seen = SEEN.lock().unwrap().take();
    assert_eq!(seen.is_none(), hooked.is_error(), "{}", hooked.text());
    let Some(seen) = seen else {
        return;
    };
    assert!(
        validator.is_valid(&seen) || validator.is_valid(&without_null_fields(&seen)),
        "{tool} ran with {seen}: {:?}",
        validator.validate(&seen)
    );

    let again = call(&SUBJECTS.plain, tool, &seen.to_string());
    assert_eq!(again.text(), plain.text(), "the hook saw {seen}");
    assert_eq!(again.repairs(), [], "the hook saw {seen}");
}

/// `null` for an optional field means that it is absent.
fn without_null_fields(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_null_fields).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key.as_str(), without_null_fields(field)))
            .collect(),
        other => other.clone(),
    }
}
