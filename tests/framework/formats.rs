//! Enforced formats, and their agreement with the `jsonschema` crate.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use toolwright::{Registry, ToolContext, tool};

use crate::strategies::for_all;
use crate::{call, echo, faults, registry};

fn checking(format: &str) -> Registry {
    let schema =
        json!({"type": "object", "properties": {"v": {"type": "string", "format": format}}});
    registry([echo(schema).with_repair(false)]).with_format_checks(true)
}

fn accepts(tools: &Registry, text: &str) -> bool {
    !pollster::block_on(tools.call("echo", json!({"v": text}), &ToolContext::new())).is_error()
}

fn oracle(format: &str) -> impl Fn(&str) -> bool + use<> {
    let options = jsonschema::options().should_validate_formats(true);
    let validator = options.build(&json!({"format": format})).unwrap();
    move |text| validator.is_valid(&Value::from(text))
}

/// Values near the edges of a format, from pieces that are each right or just wrong.
fn shapes(format: &str) -> Vec<String> {
    let date = "(1900|2000|2024|2026|0000)-(0[0-9]|1[0-3])-(0[01]|2[89]|3[0-2])";
    let time = r"(00|15|23|24):(00|59|59|60):(00|59|59|60|61)(\.[0-9]{1,10})?([Zz]|[+-](00|08|23|24):(00|59|60))";
    let ipv4 = r"((0|9|10|199|255)\.){3}(0|1|01|255|256)";
    let ipv6 = format!(
        "(([0-9a-fA-F]{{1,4}}:){{7}}[0-9a-f]{{1,4}}|([0-9a-f]{{1,4}}:){{1,4}}(:[0-9a-f]{{1,4}}){{1,4}}|::(ffff:)?{ipv4}|::)"
    );
    let host = r"([a-zA-Z0-9]{1,3}(-[a-z0-9])?\.){0,3}([a-z]{1,4}|a{62,64})";
    let tail = "(/([a-z.~:@!]|%2[fF]){0,3}){0,3}(\\?[a-z=&/?]{0,4})?(#[a-z/?]{0,3})?";
    let authority = format!(r"([a-z:]{{0,3}}@)?({host}|\[{ipv6}\])?(:[0-9]{{0,3}})?");
    let uri = format!(r"[a-zA-Z][a-z0-9+.-]{{0,3}}:(//{authority}|[a-z]{{0,3}}){tail}");
    match format {
        "date" => vec![date.into()],
        "time" => vec![time.into()],
        "date-time" => vec![format!("{date}[Tt]{time}")],
        "duration" => vec![
            "P([0-9]{1,2}Y)?([0-9]M)?([0-9]D)?(T([0-9]H)?([0-9]M)?([0-9]{1,3}S)?)?".into(),
            "P[0-9]{1,2}W".into(),
        ],
        "uuid" => vec!["[0-9a-fA-F]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}".into()],
        "ipv4" => vec![ipv4.into()],
        "ipv6" => vec![ipv6],
        "hostname" => vec![host.into()],
        "email" => vec![
            format!(r"([a-z+_'~]{{1,3}}(\.[a-z]{{1,2}}){{0,2}}|a{{63,65}})@{host}"),
            format!(r#""([a-z @.]|\\["\\]){{1,4}}"@{host}"#),
            format!(r"a@\[({ipv4}|IPv6:{ipv6})\]"),
        ],
        "uri" => vec![uri],
        _ => vec![uri, format!("(//{authority}|[a-z.]{{0,3}}){tail}")],
    }
}

/// One of those, with up to two characters put in, taken out or changed.
fn values(format: &str) -> impl Strategy<Value = String> + use<> {
    let shaped = select(shapes(format))
        .prop_flat_map(|shape| proptest::string::string_regex(&shape).unwrap());
    let character = select("09aZT -_.:/@%[]\"\\+,#?\né٣".chars().collect::<Vec<_>>());
    let edit = (
        any::<Index>(),
        any::<bool>(),
        proptest::option::of(character),
    );
    (shaped, proptest::collection::vec(edit, 0..3)).prop_map(|(text, edits)| {
        let mut text: Vec<char> = text.chars().collect();
        for (at, removes, added) in edits {
            let at = at.index(text.len() + 1);
            let end = text.len().min(at + usize::from(removes));
            text.splice(at..end, added);
        }
        text.into_iter().collect()
    })
}

/// Each place where the manual says that we differ, with a value that shows it and our verdict.
const DIFFERENCES: [(&str, &str, bool); 7] = [
    ("duration", "PT1H30S", true),
    ("duration", "P1Y2D", true),
    ("duration", "PT1.5S", true),
    ("hostname", "ab--cd.example", true),
    ("hostname", "xn--a.example", true),
    ("email", r#""a\ b"@example.com"#, true),
    ("uri", "http://[v1.a]/", false),
];

fn is_a_stated_difference(format: &str, text: &str) -> bool {
    let skips = |part: &str, [first, middle, last]: [char; 3]| {
        part.contains(first) && !part.contains(middle) && part.contains(last)
    };
    let (date, time) = text.split_once('T').unwrap_or((text, ""));
    match format {
        "duration" => {
            skips(date, ['Y', 'M', 'D']) || skips(time, ['H', 'M', 'S']) || time.contains('.')
        }
        "email" if text.contains(r"\ ") => true,
        "hostname" | "email" => text
            .split(['.', '@'])
            .any(|label| label.get(2..4) == Some("--")),
        _ => false,
    }
}

#[test]
fn each_format_agrees_with_the_oracle_on_generated_values() {
    for format in toolwright_syntax::format::FORMATS {
        let tools = checking(format);
        let oracle = oracle(format);
        let cases = 2000;
        let accepted = Cell::new(0);
        for_all(cases, values(format), |text| {
            let verdict = accepts(&tools, &text);
            accepted.set(accepted.get() + u32::from(verdict));
            if !(verdict && is_a_stated_difference(format, &text)) {
                prop_assert_eq!(verdict, oracle(&text), "{} {:?}", format, text);
            }
            Ok(())
        });
        let share = accepted.get() * 100 / cases;
        assert!((5..=95).contains(&share), "{share}% of {format} were valid");
    }
}

#[test]
fn each_stated_difference_is_real_and_in_the_manual() {
    for (format, text, ours) in DIFFERENCES {
        let verdicts = (accepts(&checking(format), text), oracle(format)(text));
        assert_eq!(verdicts, (ours, !ours), "{format} {text}");
        assert!(
            include_str!("../../docs/schemas.md").contains(text),
            "{text}"
        );
    }
}

#[tokio::test]
async fn the_format_of_a_parameter_is_shown_and_always_enforced() {
    /// Send.
    #[tool(register = false)]
    fn send(#[arg(format = "email")] _to: &[String], #[arg(format = "date")] _on: Option<&str>) {}

    let tool = send_tool();
    assert_eq!(
        tool.input_schema()["properties"]["to"]["items"]["format"],
        "email"
    );
    assert_eq!(
        faults(
            &call(
                tool.clone(),
                json!({"to": ["a@b.c", "bo"], "on": "2026-02-29"})
            )
            .await
        ),
        [
            r#"on: must be a date, got "2026-02-29" (example: "2026-03-09")"#,
            r#"to[1]: must be an email address, got "bo" (example: "ana@example.com")"#,
        ]
    );
    assert!(
        !call(tool, json!({"to": "a@b.c", "on": ""}))
            .await
            .is_error()
    );
}

#[tokio::test]
async fn format_checks_reach_any_depth_and_later_tools_and_leave_other_registries_alone() {
    let tool = echo(json!({
        "type": "object",
        "properties": {
            "hosts": {"additionalProperties": {"$ref": "#/$defs/host"}},
            "format": {"type": "string", "format": "colour"},
        },
        "$defs": {"host": {"type": "array", "items": {"format": "ipv4"}}},
    }));
    let plain = registry([tool.clone()]);
    let mut later = Registry::new().with_format_checks(true);
    later.register(tool).unwrap();
    let earlier = plain.clone().with_format_checks(true);
    let sent = json!({"hosts": {"a": [7, "x"]}, "format": "?"});
    let ctx = ToolContext::new();
    for tools in [&earlier, &later] {
        assert_eq!(
            faults(&tools.call("echo", &sent, &ctx).await),
            [r#"hosts.a[1]: must be an IPv4 address, got "x" (example: "192.0.2.1")"#]
        );
    }
    for tools in [plain, earlier.with_format_checks(false)] {
        assert!(!tools.call("echo", &sent, &ctx).await.is_error());
    }
}
