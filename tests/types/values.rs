//! Dates, ids, addresses, versions and maps.

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::{Patch, Provider, Tool, tool};

use crate::{call, faults};

/// Tries a tool that gives back its parameter `value`, and its parameter `record` with that field.
async fn round_trip(tool: Tool, right: &str, wrong: &str) {
    let both = |value: &str| json!({"value": value, "record": {"value": value}});
    let result = call(&tool, both(right)).await;
    assert_eq!(result.text(), json!([right, {"value": right}]).to_string());
    assert!(result.repairs().is_empty());
    assert!(jsonschema::is_valid(tool.input_schema(), &both(right)));
    if let Some(schema) = tool.output_schema() {
        let returned: Value = result.text().parse().unwrap();
        assert!(jsonschema::is_valid(schema, &returned), "{schema}");
    }
    for provider in Provider::ALL {
        let exported = tool.schema_for(*provider).unwrap().to_string();
        assert!(!exported.contains("x-toolwright"), "{exported}");
    }

    let refused = faults(&call(&tool, both(wrong)).await);
    assert_eq!(refused.len(), 2, "{refused:?}");
    let mut examples = Vec::new();
    for (fault, path) in refused.iter().zip(["record.value: ", "value: "]) {
        assert!(fault.starts_with(path), "{fault}");
        assert!(fault.contains(&json!(wrong).to_string()), "{fault}");
        let example = fault.split_once("(example: ").expect(fault).1;
        examples.push(example.trim_end_matches(')').parse::<Value>().unwrap());
    }
    let retry = json!({"record": {"value": examples[0]}, "value": examples[1]});
    let retried = call(&tool, retry).await;
    assert!(!retried.is_error(), "{}", retried.text());
}

macro_rules! round_trips {
    ($($name:ident($(#[$arg:meta])* $ty:ty $(, field $(#[$field:meta])+)?): $right:literal, not $wrong:literal;)*) => {$(
        #[tokio::test]
        async fn $name() {
            #[derive(Deserialize, Serialize, JsonSchema)]
            struct Record {
                $($(#[$field])+)?
                value: $ty,
            }

            /// Give both back.
            #[tool(register = false)]
            fn both($(#[$arg])* value: $ty, record: Record) -> ($ty, Record) {
                (value, record)
            }

            round_trip(both_tool(), $right, $wrong).await;
        }
    )*};
}

fn date(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "format": "date"})
}

fn clock_time(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "examples": ["14:30:00.0"]})
}

round_trips! {
    chrono_date(chrono::NaiveDate): "2024-02-29", not "2026-02-30";
    chrono_time(chrono::NaiveTime): "23:59:01", not "5pm";
    chrono_local(chrono::NaiveDateTime): "2026-12-31T23:59:01", not "2026-12-31";
    chrono_utc(chrono::DateTime<chrono::Utc>): "2026-12-31T23:59:01.250Z", not "2026-12-31T23:59";
    chrono_offset(chrono::DateTime<chrono::FixedOffset>): "2026-12-31T23:59:01+05:30", not "tomorrow";
    jiff_date(#[arg(parse)] jiff::civil::Date,
        field #[schemars(with = "String", extend("format" = "date"))]): "2024-02-29", not "29/02/2024";
    jiff_timestamp(#[arg(parse)] jiff::Timestamp,
        field #[schemars(with = "String", extend("format" = "date-time"))]): "2026-12-31T23:59:01Z", not "2026-12-31";
    jiff_zoned(#[arg(parse)] jiff::ZonedDateTime,
        field #[schemars(with = "String", extend("format" = "zoned-date-time"))]):
        "2026-12-31T23:59:01+00:00[UTC]", not "2026-12-31T23:59:01";
    jiff_span(#[arg(parse)] jiff::Span,
        field #[schemars(with = "String", extend("format" = "duration"))]): "P1DT2H", not "a while";
    time_date(#[arg(schema_with = date)] time::Date,
        field #[schemars(schema_with = "date")]): "2024-02-29", not "2026-02-30";
    time_time(#[arg(schema_with = clock_time)] time::Time,
        field #[schemars(schema_with = "clock_time")]): "23:59:01.5", not "noon";
    uuid(uuid::Uuid): "67e55044-10b1-426f-9247-bb680e5fe0c8", not "12";
    decimal(rust_decimal::Decimal): "79228162514264337593543950.330", not "19,99";
    url(url::Url): "https://example.com/a%20b?q=1#top", not "example.com/page";
    semver(semver::Version): "1.2.3-beta.1+build5", not "v1.2";
    semver_parsed(#[arg(parse)] semver::Version): "1.2.3", not "1.2";
}

#[tokio::test]
async fn a_field_of_time_can_be_in_rfc_3339() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Payment {
        #[serde(with = "time::serde::rfc3339")]
        #[schemars(with = "String", extend("format" = "date-time"))]
        at: time::OffsetDateTime,
    }

    /// Pay.
    #[tool(register = false)]
    fn pay(#[arg(flatten)] payment: Payment) -> Payment {
        payment
    }

    let right = r#"{"at":"2026-12-31T23:59:01+05:30"}"#;
    assert_eq!(call(&pay_tool(), right).await.text(), right);
    let refused = faults(&call(&pay_tool(), r#"{"at": "today"}"#).await);
    assert!(refused[0].starts_with("at: "), "{refused:?}");
    assert!(refused[0].ends_with(r#"got "today" (example: "2026-03-09T14:30:00Z")"#));
}

#[tokio::test]
async fn an_index_map_keeps_its_order_and_names_a_wrong_entry() {
    #[derive(Deserialize, Serialize, JsonSchema)]
    struct Record {
        value: IndexMap<String, chrono::NaiveDate>,
    }

    /// Give both back.
    #[tool(register = false)]
    fn both(
        value: IndexMap<String, chrono::NaiveDate>,
        record: Record,
    ) -> (IndexMap<String, chrono::NaiveDate>, Record) {
        (value, record)
    }

    let sent = |map: &str| format!(r#"{{"value": {map}, "record": {{"value": {map}}}}}"#);
    let map = r#"{"z":"2026-01-01","a":"2026-01-02","m":"2026-01-03"}"#;
    let result = call(&both_tool(), sent(map)).await;
    assert_eq!(result.text(), format!(r#"[{map},{{"value":{map}}}]"#));

    let refused = call(&both_tool(), sent(r#"{"z": "2026-01-01", "a": "soon"}"#)).await;
    let fault = r#"input contains invalid characters, got "soon" (example: "2026-03-09")"#;
    assert_eq!(
        faults(&refused),
        [
            format!("record.value.a: {fault}"),
            format!("value.a: {fault}")
        ]
    );
}

#[tokio::test]
async fn a_type_with_no_schema_can_be_optional_patched_listed_or_defaulted() {
    /// Plan.
    #[tool(register = false)]
    fn plan(
        #[arg(parse)] from: Option<jiff::civil::Date>,
        #[arg(parse)] until: Patch<jiff::civil::Date>,
        #[arg(parse, default)] skip: Vec<jiff::civil::Date>,
        #[arg(parse, default = "1.0.0")] version: semver::Version,
        #[arg(schema_with = date)] remind: Option<time::Date>,
        #[arg(schema_with = date)] review: Patch<time::Date>,
    ) -> String {
        format!("{from:?} {until:?} {skip:?} {version} {remind:?} {review:?}")
    }

    let plan = plan_tool();
    assert_eq!(plan.input_schema().get("required"), None);
    assert_eq!(
        plan.input_schema()["properties"]["version"]["default"],
        "1.0.0"
    );
    assert_eq!(
        call(&plan, "{}").await.text(),
        "None Keep [] 1.0.0 None Keep"
    );
    let nulls =
        json!({"from": null, "until": null, "version": null, "remind": null, "review": null});
    assert_eq!(
        call(&plan, nulls).await.text(),
        "None Clear [] 1.0.0 None Clear"
    );
    let day = "2026-01-02";
    let all = json!({"from": day, "until": day, "skip": [day], "remind": day, "review": day});
    assert_eq!(
        call(&plan, all).await.text(),
        format!("Some({day}) Set({day}) [{day}] 1.0.0 Some({day}) Set({day})")
    );
    let refused = call(
        &plan,
        json!({"skip": [day, "x"], "until": "y", "review": "z"}),
    )
    .await;
    let paths = refused
        .error()
        .unwrap()
        .faults()
        .iter()
        .map(|fault| fault.path());
    assert_eq!(paths.collect::<Vec<_>>(), ["review", "skip[1]", "until"]);
    assert_eq!(
        refused.text().matches("(example: ").count(),
        3,
        "{}",
        refused.text()
    );
}
