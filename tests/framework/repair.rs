//! The repair of single values: one test for each row of the table in docs/arguments.md.

use std::net::Ipv4Addr;

use serde_json::{Value, json};
use toolwright::RepairKind::{
    self, Absent, EnumCase, ParsedJson, ToArray, ToBoolean, ToNumber, ToText,
};
use toolwright::{Repair, ToolContext, ToolResult, tool};

use crate::{call, echo, faults, registry};

async fn send(wanted: &Value, sent: &str) -> ToolResult {
    call(
        echo(json!({"properties": {"v": wanted}})),
        format!(r#"{{"v": {sent}}}"#),
    )
    .await
}

async fn repairs(wanted: Value, cases: &[(&str, &str, &[RepairKind])]) {
    for (sent, becomes, kinds) in cases {
        let result = send(&wanted, sent).await;
        let expected = if becomes.is_empty() {
            "{}".to_owned()
        } else {
            format!(r#"{{"v":{becomes}}}"#)
        };
        assert_eq!(result.text(), expected, "{sent}");
        assert_eq!(
            result
                .repairs()
                .iter()
                .map(Repair::kind)
                .collect::<Vec<_>>(),
            *kinds,
            "{sent}"
        );
    }
}

async fn refuses(wanted: Value, cases: &[&str]) {
    for sent in cases {
        let result = send(&wanted, sent).await;
        assert!(faults(&result)[0].starts_with("v"), "{sent}");
    }
}

fn array_of(item: Value) -> Value {
    json!({"type": "array", "items": item})
}

#[tokio::test]
async fn numbers_when_exact() {
    let integer = json!({"type": "integer"});
    repairs(
        integer.clone(),
        &[
            (r#""7""#, "7", &[ToNumber]),
            ("7.0", "7", &[ToNumber]),
            (r#""-7.00""#, "-7", &[ToNumber]),
            ("1e3", "1000", &[ToNumber]),
            (
                r#""18446744073709551615""#,
                "18446744073709551615",
                &[ToNumber],
            ),
        ],
    )
    .await;
    refuses(
        integer.clone(),
        &[
            "7.5",
            r#""7.5""#,
            r#""7.0000000000000000001""#,
            r#""9007199254740993.0""#,
            r#""1,000""#,
            r#""0x10""#,
            "true",
        ],
    )
    .await;
    assert_eq!(
        faults(&send(&integer, "7.5").await),
        ["v: must be an integer, got 7.5"]
    );
    repairs(
        json!({"type": "number"}),
        &[(r#"" 2.5 ""#, "2.5", &[ToNumber]), ("7.0", "7.0", &[])],
    )
    .await;
    refuses(
        json!({"type": "number"}),
        &[r#""NaN""#, r#""1e999""#, r#""2,5""#],
    )
    .await;
}

#[tokio::test]
async fn booleans() {
    let cases = [
        (r#""true""#, "true"),
        (r#""No""#, "false"),
        (r#""1""#, "true"),
        (r#""off""#, "false"),
    ];
    repairs(
        json!({"type": "boolean"}),
        &cases.map(|(sent, becomes)| (sent, becomes, &[ToBoolean][..])),
    )
    .await;
    refuses(json!({"type": "boolean"}), &[r#""maybe""#, r#""2""#]).await;
    refuses(json!({"type": ["boolean", "integer"]}), &[r#""1""#]).await;
}

#[tokio::test]
async fn text_from_a_number_as_it_was_written() {
    repairs(
        json!({"type": "string"}),
        &[
            ("42", r#""42""#, &[ToText]),
            ("3.10", r#""3.10""#, &[ToText]),
            (
                "123456789012345678901234567890",
                r#""123456789012345678901234567890""#,
                &[ToText],
            ),
        ],
    )
    .await;
    refuses(json!({"type": "string"}), &["true", "[]"]).await;
}

#[tokio::test]
async fn enum_values_ignoring_case() {
    let wanted = json!({"enum": ["fuzzy", "Ab", "aB", "été"]});
    repairs(
        wanted.clone(),
        &[
            (r#""Fuzzy""#, r#""fuzzy""#, &[EnumCase]),
            (r#""ÉTÉ""#, r#""été""#, &[EnumCase]),
            (r#""aB""#, r#""aB""#, &[]),
        ],
    )
    .await;
    refuses(wanted, &[r#""ab""#, r#""fuzy""#]).await;
    repairs(
        json!({"enum": [1, "reverse"]}),
        &[(r#""1""#, "1", &[ToNumber])],
    )
    .await;
}

#[tokio::test]
async fn json_inside_a_string() {
    repairs(
        array_of(json!({"type": "integer"})),
        &[(r#""[1, \"2\"]""#, "[1,2]", &[ParsedJson, ToNumber])],
    )
    .await;
    let object = json!({"type": "object", "properties": {"a": {"type": "boolean"}}});
    repairs(
        object.clone(),
        &[(
            r#""{\"a\": \"yes\"}""#,
            r#"{"a":true}"#,
            &[ParsedJson, ToBoolean],
        )],
    )
    .await;
    refuses(
        object,
        &[r#""{\"a\": true""#, r#""{\"a\": true, \"a\": false}""#],
    )
    .await;
    refuses(
        array_of(json!({"type": "string"})),
        &[r#""[\"a\"""#, r#""['a']""#],
    )
    .await;
    repairs(
        json!({"type": ["string", "array"]}),
        &[(r#""[1]""#, r#""[1]""#, &[])],
    )
    .await;
}

#[tokio::test]
async fn a_lone_item_or_a_list_with_commas() {
    repairs(
        array_of(json!({"type": "integer"})),
        &[
            ("5", "[5]", &[ToArray]),
            (r#""1, 2""#, "[1,2]", &[ToArray, ToNumber, ToNumber]),
        ],
    )
    .await;
    repairs(
        array_of(json!({"enum": ["a", "b", "c,d"]})),
        &[
            (r#""a, B""#, r#"["a","b"]"#, &[ToArray, EnumCase]),
            (r#""c,d""#, r#"["c,d"]"#, &[ToArray]),
        ],
    )
    .await;
    repairs(
        array_of(json!({"type": "object"})),
        &[
            (r#"{"a":1}"#, r#"[{"a":1}]"#, &[ToArray]),
            (
                r#""{\"a\":1,\"b\":2}""#,
                r#"[{"a":1,"b":2}]"#,
                &[ToArray, ParsedJson],
            ),
        ],
    )
    .await;
    let texts = array_of(json!({"type": "string"}));
    repairs(texts.clone(), &[(r#""tea""#, r#"["tea"]"#, &[ToArray])]).await;
    assert_eq!(
        faults(&send(&texts, r#""Paris, France""#).await),
        [r#"v: must be an array, got "Paris, France" (write a JSON array, such as ["a", "b"])"#]
    );
    refuses(
        array_of(json!({"type": "integer"})),
        &[r#""1, x""#, r#""1,""#],
    )
    .await;
}

#[tokio::test]
async fn null_and_blank_mean_absent_only_where_they_do_not_fit() {
    repairs(
        json!({"type": "integer"}),
        &[("null", "", &[Absent]), (r#""""#, "", &[Absent])],
    )
    .await;
    repairs(
        json!({"type": "string"}),
        &[("null", "", &[Absent]), (r#""""#, r#""""#, &[])],
    )
    .await;
    repairs(
        json!({"type": "string", "minLength": 1}),
        &[(r#""""#, "", &[Absent])],
    )
    .await;
    repairs(
        json!({"type": ["string", "null"]}),
        &[("null", "null", &[])],
    )
    .await;
    let required = echo(json!({"properties": {"v": {"type": "integer"}}, "required": ["v"]}));
    assert_eq!(
        faults(&call(required, r#"{"v": null}"#).await),
        ["v: must be an integer, got null"]
    );
}

/// Take addresses.
#[tool(register = false)]
fn route(_from: Ipv4Addr, via: Option<Ipv4Addr>) -> bool {
    via.is_some()
}

#[tokio::test]
async fn a_blank_that_only_decoding_refuses_is_absent_too() {
    let result = call(route_tool(), r#"{"from": "1.2.3.4", "via": ""}"#).await;
    assert_eq!(
        (result.text(), result.repairs()[0].to_string().as_str()),
        ("false", "via: read as absent")
    );
    assert_eq!(
        faults(&call(route_tool(), r#"{"from": "", "via": ""}"#).await),
        [r#"from: invalid IPv4 address syntax, got "" (example: "192.0.2.1")"#]
    );
}

#[tokio::test]
async fn a_union_is_repaired_only_if_it_has_one_reading() {
    let integer = json!({"type": "integer"});
    repairs(
        json!({"anyOf": [integer, array_of(integer.clone())]}),
        &[
            (r#""7""#, "7", &[ToNumber]),
            (r#""7,8""#, "[7,8]", &[ToArray, ToNumber, ToNumber]),
        ],
    )
    .await;
    repairs(
        json!({"anyOf": [integer, {"type": "string"}]}),
        &[(r#""7""#, r#""7""#, &[])],
    )
    .await;
    refuses(
        json!({"anyOf": [integer, {"type": "boolean"}]}),
        &[r#""1""#],
    )
    .await;
    let branch = |tag, n: &Value| json!({"type": "object", "properties": {"t": {"const": tag}, "n": n}, "required": ["t"]});
    let tagged =
        json!({"oneOf": [branch("a", &integer), branch("b", &json!({"type": "boolean"}))]});
    repairs(
        tagged,
        &[(
            r#"{"t": "B", "n": "1"}"#,
            r#"{"t":"b","n":true}"#,
            &[EnumCase, ToBoolean],
        )],
    )
    .await;
}

#[tokio::test]
async fn with_repair_off_null_still_means_absent() {
    let schema = json!({"properties": {"n": {"type": "integer"}, "o": {"properties": {"m": {"type": "integer"}}}}});
    let registry = registry([echo(schema)]).with_repair(false);
    let ctx = ToolContext::new();
    assert_eq!(
        registry
            .call("echo", r#"{"n": 7.0, "o": {"m": null}}"#, &ctx)
            .await
            .text(),
        r#"{"n":7,"o":{}}"#
    );
    for (sent, fault) in [
        (r#"{"n": "7"}"#, r#"n: must be an integer, got "7""#),
        (r#"{"n": ""}"#, r#"n: must be an integer, got """#),
        ("null", "arguments: must be an object, got null"),
        (
            "",
            "arguments: empty; send a JSON object, or {} for no arguments",
        ),
        (
            "{} {}",
            "arguments: the same JSON object more than once; send it once",
        ),
    ] {
        assert_eq!(faults(&registry.call("echo", sent, &ctx).await), [fault]);
    }
}

#[tokio::test]
async fn what_could_be_wrapped_in_two_ways_is_not() {
    let texts = array_of(json!({"type": "string"}));
    refuses(texts.clone(), &[r#""null""#, r#""None""#, r#""{}""#]).await;
    let rows = array_of(texts);
    refuses(rows.clone(), &[r#"["a", "b"]"#]).await;
    let one_reading: [(_, _, &[_]); 2] = [
        (r#"["a"]"#, r#"[["a"]]"#, &[ToArray]),
        (r#"[["a"], "b"]"#, r#"[["a"],["b"]]"#, &[ToArray]),
    ];
    repairs(rows, &one_reading).await;
}

#[tokio::test]
async fn a_whole_float_is_the_integer_of_a_union_and_not_its_text() {
    let wanted = json!({"anyOf": [{"type": "integer"}, {"type": "string"}]});
    repairs(wanted, &[("7.0", "7", &[ToNumber])]).await;
}

#[tokio::test]
async fn the_first_1000_repairs_are_listed_and_all_are_made() {
    let sent = json!(vec!["1"; 1500]).to_string();
    let result = send(&array_of(json!({"type": "integer"})), &sent).await;
    assert_eq!(result.text(), json!({"v": vec![1; 1500]}).to_string());
    assert_eq!(result.repairs().len(), 1000);
    assert_eq!(result.repairs()[999].path(), "v[999]");
}

#[tokio::test]
async fn a_schema_that_applies_itself_twice_a_level_is_repaired_in_bounded_time() {
    let part = json!({"properties": {
        "next": {"$ref": "#"},
        "numbers": array_of(json!({"type": "integer"})),
    }});
    let leaf = json!({"numbers": vec!["1"; 20_000]});
    let sent = (0..40).fold(leaf, |next, _| json!({"next": next}));
    let result = call(echo(json!({"allOf": [part, part]})), sent).await;
    assert!(result.text().contains("[1,1,"), "{}", result.text());
}

/// Say whose records would go.
#[tool(register = false, repair = false)]
fn purge(host: Option<Ipv4Addr>, _days: Option<u32>, _ids: Option<Vec<u32>>) -> String {
    host.map_or("everyone".to_owned(), |host| host.to_string())
}

#[tokio::test]
async fn one_tool_can_refuse_repair() {
    let lenient = purge_tool().with_repair(true).with_name("lenient").unwrap();
    let tools = registry([purge_tool(), lenient]);
    let ctx = ToolContext::new();
    let off_for_all = tools.clone().with_repair(false);
    for sent in [
        r#"{"host": ""}"#,
        r#"{"days": ""}"#,
        r#"{"days": "7"}"#,
        r#"{"ids": 7}"#,
        "",
        "null",
        "```json\n{}\n```",
    ] {
        assert_eq!(tools.call("lenient", sent, &ctx).await.text(), "everyone");
        assert_eq!(faults(&tools.call("purge", sent, &ctx).await).len(), 1);
        assert!(off_for_all.call("lenient", sent, &ctx).await.is_error());
    }
    let sent = r#"{"host": "1.2.3.4", "days": 7.0, "ids": null}"#;
    assert_eq!(tools.call("purge", sent, &ctx).await.text(), "1.2.3.4");
}
