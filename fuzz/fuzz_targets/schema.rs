//! Any JSON as a tool's schema: normalised, compiled, used, and exported in every dialect.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use toolwright::{ErrorKind, Provider, Registry, SchemaError, Tool, ToolContext};

static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().build().unwrap());

fn tool(schema: Value) -> Result<Tool, SchemaError> {
    Tool::from_schema("t", "", schema, |_, _| async { Ok(()) })
}

fn assert_valid(schema: &Value) {
    if let Err(error) = jsonschema::draft202012::meta::validate(schema) {
        panic!("{error} in {schema}");
    }
}

fuzz_target!(|text: &[u8]| -> Corpus {
    let Ok(schema) = serde_json::from_slice::<Value>(text) else {
        return Corpus::Reject;
    };
    // An output schema is never refused, so it takes the path of a mounted tool's.
    let returning = tool(json!({})).unwrap().with_output_schema(schema.clone());
    let mut registry = Registry::new();
    registry.register(returning).unwrap();
    let listed = registry.definitions(Provider::Mcp).unwrap();
    listed[0].get("outputSchema").map(assert_valid);

    let Ok(taking) = tool(schema.clone()) else {
        return Corpus::Keep;
    };
    for &provider in Provider::ALL {
        match taking.schema_for(provider) {
            Ok(exported) if provider != Provider::GeminiOpenApi => assert_valid(&exported),
            _ => {}
        }
    }
    for arguments in [json!({"a": "1", "b": [1, null], "k": "a"}), schema] {
        let result = RUNTIME.block_on(taking.call(arguments, &ToolContext::new()));
        let kind = result.error().map(|error| error.kind());
        assert!(matches!(kind, None | Some(ErrorKind::InvalidArguments)));
    }
    Corpus::Keep
});
