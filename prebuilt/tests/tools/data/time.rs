use jiff::Timestamp;
use serde_json::json;
use toolwright_prebuilt::data::{self, CurrentTimeOptions};

use crate::support::{call, call_tool};

#[test]
fn gives_the_present_instant_in_utc_by_default() {
    let before = Timestamp::now().as_millisecond();
    let time = call("current_time", json!({})).ok();
    let unix_ms = time["unixMs"].as_i64().unwrap();
    assert!((before..=Timestamp::now().as_millisecond()).contains(&unix_ms));

    let instant = Timestamp::from_millisecond(unix_ms).unwrap();
    let iso = instant.strftime("%Y-%m-%dT%H:%M:%S%.3fZ").to_string();
    let human = instant
        .strftime("%A, %B %-d, %Y at %-I:%M:%S %p UTC")
        .to_string();
    assert_eq!(
        time,
        json!({"iso": iso, "unixMs": unix_ms, "timezone": "UTC", "human": human})
    );
}

#[test]
fn takes_names_and_offsets() {
    for (sent, named, ending) in [
        ("Asia/Tokyo", "Asia/Tokyo", "M JST"),
        (" asia/hong kong", "Asia/Hong_Kong", "M HKT"),
        ("+09:30", "+09:30", "M UTC+09:30"),
        ("-0330", "-03:30", "M UTC-03:30"),
        ("UTC+2", "+02:00", "M UTC+02:00"),
        ("", "UTC", "M UTC"),
    ] {
        let time = call("current_time", json!({"timezone": sent})).ok();
        assert_eq!(time["timezone"], named);
        assert!(
            time["human"].as_str().unwrap().ends_with(ending)
                && time["iso"].as_str().unwrap().ends_with('Z'),
            "{time}"
        );
    }
    let fixed = call("current_time", json!({"timezone": "EST"})).ok();
    assert!(
        fixed["notes"][0]
            .as_str()
            .unwrap()
            .starts_with("EST has no daylight saving time.")
    );
}

#[test]
fn the_operator_sets_the_default_zone() {
    let tool = data::current_time(CurrentTimeOptions::default().timezone("Asia/Tokyo")).unwrap();
    assert_eq!(call_tool(&tool, json!({})).ok()["timezone"], "Asia/Tokyo");
    assert_eq!(
        call_tool(&tool, json!({"timezone": "UTC"})).ok()["timezone"],
        "UTC"
    );
}

#[test]
fn an_unknown_zone_gets_examples_or_the_nearest_name() {
    let examples = r#"Use an IANA name such as "America/Chicago" or "Asia/Shanghai", or an offset such as "+09:30"."#;
    for (zone, advice) in [
        ("CST", examples),
        ("+25:00", examples),
        ("+9:3", examples),
        ("+é1", examples),
        ("../zone.tab", examples),
        ("Paris", r#"Did you mean "Europe/Paris"?"#),
        ("America/New_Yrok", r#"Did you mean "America/New_York"?"#),
    ] {
        assert_eq!(
            call("current_time", json!({"timezone": zone})).error(),
            format!("Unknown timezone \"{zone}\". {advice}")
        );
    }
}
