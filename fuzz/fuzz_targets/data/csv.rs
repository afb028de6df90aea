//! Any text as CSV, and then as the value of a field.

#![no_main]

mod call;

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::json;
use toolwright::Tool;
use toolwright_prebuilt::data::{self, CsvParseOptions};

use self::call::call;

static CSV_PARSE: LazyLock<Tool> =
    LazyLock::new(|| data::csv_parse(CsvParseOptions::default()).unwrap());

fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes).replace('\0', "");
    for has_header in [true, false] {
        if let Some(table) = call(&CSV_PARSE, json!({"csv": text, "hasHeader": has_header})) {
            let returned = table["rows"].as_array().unwrap().len() as u64;
            assert_eq!(
                table["truncated"],
                returned < table["totalRows"].as_u64().unwrap()
            );
        }
    }
    let csv = format!("a,b\n1,\"{}\"\n", text.replace('"', "\"\""));
    let table = call(&CSV_PARSE, json!({"csv": csv, "delimiter": ","})).unwrap();
    assert_eq!(table["rows"], json!([{"a": "1", "b": text}]));
});
