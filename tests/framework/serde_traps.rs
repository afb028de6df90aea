//! Where serde alone would lose or misread something that the schema allows.

#![allow(dead_code)]

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolwright::{ErrorKind, tool};

use crate::schemas::taking;
use crate::{call, failure, faults};

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum SmallFirst {
    File { path: String },
    Lines { path: String, start: u32 },
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum LargeFirst {
    Lines { path: String, start: u32 },
    File { path: String },
    Numbered { path: u32, note: String },
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
enum Strict {
    File { path: String },
    Lines { path: String, start: u32 },
}

#[test]
fn an_untagged_variant_that_would_swallow_a_later_one_is_refused() {
    for tool in [
        taking!(targets: Vec<SmallFirst>),
        taking!(#[arg(flatten)] target: SmallFirst),
    ] {
        assert_eq!(
            tool.check().unwrap_err().to_string(),
            "tool 'take': in an untagged enum, serde would read the variant {path, start} as the \
             earlier {path} and drop the other fields; put it first, or add \
             `#[serde(deny_unknown_fields)]`"
        );
    }
    taking!(a: LargeFirst, b: Strict).check().unwrap();
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Hop {
    /// Go through a host.
    Route {
        via: Option<Ipv4Addr>,
    },
    Stop,
}

#[tokio::test]
async fn any_number_of_blank_addresses_are_absent_even_inside_a_tagged_enum() {
    let hops = vec![json!({"action": "route", "via": ""}); 100];
    let result = call(taking!(hops: Vec<Hop>), json!({"hops": hops})).await;
    assert_eq!((result.text(), result.repairs().len()), ("", 100));
}

#[test]
fn a_flattened_enum_keeps_the_docs_of_its_variants() {
    let tool = taking!(#[arg(flatten)] hop: Hop);
    assert_eq!(
        tool.input_schema()["properties"]["action"]["description"],
        r#""route": Go through a host."#
    );
}

#[tokio::test]
async fn a_padded_key_cannot_overwrite_another() {
    let tool = taking!(counts: BTreeMap<u32, u32>);
    assert_eq!(
        faults(&call(tool, r#"{"counts": {"1": 1, "01": 2}}"#).await),
        [r#"counts.01: invalid key: invalid type: string "01", expected u32"#]
    );
}

/// Halve.
#[tool(register = false)]
fn halve(n: u32) -> impl Serialize {
    n.is_multiple_of(2).then_some(n / 2).ok_or("odd")
}

#[tokio::test]
async fn a_result_behind_an_opaque_type_is_still_a_result() {
    assert_eq!(call(halve_tool(), r#"{"n": 4}"#).await.text(), "2");
    assert_eq!(
        failure(&call(halve_tool(), r#"{"n": 3}"#).await),
        (ErrorKind::Tool, r#"{"error":"odd"}"#)
    );
}
