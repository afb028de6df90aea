//! What each tool declares about itself.

use serde_json::json;
use toolwright::{Registry, Tool};
use toolwright_prebuilt::data::{
    self, CsvParseOptions, CurrentTimeOptions, HtmlToMarkdownOptions, TextExtractOptions,
};
use toolwright_prebuilt::files;

use crate::signature::parameters;
use crate::support::REGISTRY;

/// Name, parameters (`?` if optional, `=` before a default), tags, capabilities, deadline in seconds.
#[rustfmt::skip]
const CATALOGUE: [(&str, &str, &str, &str, u64); 14] = [
    ("calculator", "expression variables?", "math calculator", "calculate", 5),
    ("csv_parse", "csv delimiter? hasHeader=true limit=100", "data", "", 5),
    ("current_time", "timezone?", "data time", "", 5),
    ("file_read", "path start_line=1 end_line=0 max_chars=20000 start_char=0 encoding?", "file filesystem read", "read_files", 30),
    ("file_search", r#"query path="" glob="**/*" max_results=20 encoding?"#, "file filesystem search", "read_files", 30),
    ("file_write", r#"path content mode="create" create_dirs=false encoding?"#, "file filesystem write", "write_files", 30),
    ("html_to_markdown", r#"html mode="markdown" baseUrl? start_index?"#, "data html", "", 10),
    ("json_transform", "data path? pick?", "data", "", 5),
    ("list_files", "path recursive=false", "file filesystem read", "read_files", 30),
    ("safe_calculator", "expression precision?", "math calculator", "calculate", 5),
    ("search_files", r#"path regex file_pattern="*" context_lines=0 ignore_case=false names_only=false respect_gitignore=false encoding?"#, "file filesystem search", "read_files", 30),
    ("stats", "values", "math data", "calculate", 5),
    ("str_replace_editor", "command path file_text? view_range? old_str? new_str? insert_line? replace_all=false encoding?", "file filesystem write", "read_files write_files", 30),
    ("text_extract", r#"text pattern flags="""#, "data", "", 5),
];

#[test]
fn every_tool_is_discovered_as_catalogued() {
    REGISTRY.check().unwrap();
    for (name, expected_parameters, tags, capabilities, seconds) in CATALOGUE {
        let tool = REGISTRY.get(name).unwrap();
        let writes = capabilities.contains("write_files");
        assert_eq!(parameters(tool), expected_parameters);
        assert_eq!(
            (&*tool.tags().join(" "), &*tool.capabilities().join(" ")),
            (tags, capabilities),
            "{name}"
        );
        assert_eq!(
            (tool.is_read_only(), tool.is_destructive(), tool.taints()),
            (!writes, writes, false),
            "{name}"
        );
        assert_eq!(tool.timeout().unwrap().as_secs(), seconds, "{name}");
        assert_eq!(tool.sandbox_execution(), tags.starts_with("file"), "{name}");
        assert_eq!(tool.output_schema().unwrap()["type"], "object", "{name}");
    }
}

#[test]
fn any_of_them_gives_way_to_a_tool_of_the_same_name() {
    let mut registry = Registry::discover().unwrap();
    for (name, ..) in CATALOGUE {
        let own = Tool::from_schema(
            name,
            "Mine.",
            json!({"type": "object"}),
            |args, _| async move { Ok(args) },
        );
        registry.register(own.unwrap()).unwrap();
        assert_eq!(registry.get(name).unwrap().description(), "Mine.");
    }
}

#[test]
fn each_has_a_constructor_of_its_name() {
    let tools = [
        data::calculator(),
        data::csv_parse(CsvParseOptions::default()).unwrap(),
        data::current_time(CurrentTimeOptions::default()).unwrap(),
        files::file_read(),
        files::file_search(),
        files::file_write(),
        data::html_to_markdown(HtmlToMarkdownOptions::default()).unwrap(),
        data::json_transform(),
        files::list_files(),
        data::safe_calculator(),
        files::search_files(),
        data::stats(),
        files::str_replace_editor(),
        data::text_extract(TextExtractOptions::default()).unwrap(),
    ];
    assert_eq!(
        tools.each_ref().map(Tool::name),
        CATALOGUE.map(|(name, ..)| name)
    );
}

#[test]
fn options_refuse_unknown_keys_and_useless_values() {
    let error = serde_json::from_value::<CsvParseOptions>(json!({"maxRows": 5})).unwrap_err();
    assert_eq!(
        error.to_string(),
        "unknown field `maxRows`, expected `max_rows` or `max_input_bytes`"
    );
    assert!(serde_json::from_value::<CurrentTimeOptions>(json!({"zone": "UTC"})).is_err());
    assert!(serde_json::from_value::<TextExtractOptions>(json!({"timeout": 1})).is_err());
    assert!(serde_json::from_value::<HtmlToMarkdownOptions>(json!({"max": 1})).is_err());

    let error =
        data::csv_parse(serde_json::from_value(json!({"max_rows": 0})).unwrap()).unwrap_err();
    assert_eq!(error.to_string(), "option `max_rows` must be at least 1");
    let error = data::current_time(CurrentTimeOptions::default().timezone("Mars")).unwrap_err();
    assert_eq!(
        error.to_string(),
        r#"option `timezone` must be an IANA name or an offset, got "Mars""#
    );
}
