//! Any text as an expression for both calculators.

#![no_main]

mod call;

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::json;
use toolwright::Tool;
use toolwright_prebuilt::data;

use self::call::call;

static EXACT: LazyLock<Tool> = LazyLock::new(data::safe_calculator);
static FORMULA: LazyLock<Tool> = LazyLock::new(data::calculator);

fuzz_target!(|bytes: &[u8]| {
    let expression = String::from_utf8_lossy(bytes);
    for precision in [None, Some(bytes.len() % 13)] {
        if let Some(answer) = call(
            &EXACT,
            json!({"expression": expression, "precision": precision}),
        ) {
            assert!(answer["result"].as_f64().unwrap().abs() <= 1e12);
        }
    }
    let variables = json!({"x": -2.5, "y": 1e308});
    if let Some(answer) = call(
        &FORMULA,
        json!({"expression": expression, "variables": variables}),
    ) {
        assert!(answer["result"].is_number() || answer["result"].is_boolean());
    }
});
