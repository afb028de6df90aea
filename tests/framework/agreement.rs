//! Generated arguments: policy changes no outcome, and a tool gets what serde_json would give it.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolwright::policy::Hook;
use toolwright::{ErrorKind, Registry, ToolContext, ToolResult, tool};

use crate::middleware::Layer;
use crate::strategies::{for_all, scalar};
use crate::{echo, registry};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Nested {
    #[schemars(length(min = 1, max = 6))]
    name: String,
    #[schemars(range(min = 1))]
    count: u8,
    ratio: Option<f64>,
    pair: (i32, bool),
    unique: BTreeSet<i64>,
    by_id: BTreeMap<u16, External>,
    address: Option<std::net::Ipv4Addr>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
enum External {
    Unit,
    Newtype(u32),
    Tuple(u8, String),
    Struct { x: f32 },
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    Circle { radius: f64 },
    Label { text: String },
    Nothing,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(tag = "t", content = "c")]
enum Adjacent {
    Many(Vec<i16>),
    None,
}

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(untagged)]
enum Untagged {
    Number(i64),
    Text(String),
    List(Vec<Untagged>),
    Point { x: i32, y: i32 },
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Flattened {
    id: u32,
    #[serde(flatten)]
    shape: Internal,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    value: i8,
    #[serde(default)]
    children: Vec<Tree>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
struct Everything {
    nested: Option<Nested>,
    adjacent: Option<Adjacent>,
    untagged: Option<Untagged>,
    flattened: Option<Flattened>,
    tree: Option<Tree>,
    any: Option<Value>,
}

/// Returns what it was given.
#[tool(register = false)]
async fn mirror(#[arg(flatten)] everything: Everything) -> Everything {
    everything
}

fn samples() -> Vec<Value> {
    let by_id = json!({"1": "Unit", "2": {"Newtype": 7}, "3": {"Tuple": [1, "é\n"]}, "4": {"Struct": {"x": 0.1}}});
    vec![
        json!({"nested": {"name": "a\"b", "count": 2, "ratio": 1e-7, "pair": [-1, true], "unique": [1, 2], "by_id": by_id, "address": "127.0.0.1"}}),
        json!({"adjacent": {"t": "Many", "c": [1, -2]}, "any": {"a": [null, 1.25, u64::MAX], "b": {}}}),
        json!({"adjacent": {"t": "None"}, "untagged": [1, "a", {"x": 1, "y": 2}, [[]]]}),
        json!({"flattened": {"id": 1, "kind": "Circle", "radius": 2.5}}),
        json!({"flattened": {"kind": "Label", "text": "😀", "id": 0}, "untagged": "7"}),
        json!({"tree": {"value": 1, "children": [{"value": 2}, {"value": -3, "children": [{"value": 4}]}]}}),
    ]
}

/// The value that `steps` lead to.
fn descend<'v>(value: &'v mut Value, steps: &[Index]) -> &'v mut Value {
    let len = value
        .as_array()
        .map(Vec::len)
        .or(value.as_object().map(|entries| entries.len()));
    let (Some((step, rest)), Some(len @ 1..)) = (steps.split_first(), len) else {
        return value;
    };
    let child = match value {
        Value::Object(entries) => entries.values_mut().nth(step.index(len)).unwrap(),
        items => &mut items[step.index(len)],
    };
    descend(child, rest)
}

const JSON_FRAGMENTS: [&str; 20] = [
    "",
    " ",
    "\n",
    ",",
    ":",
    "\"",
    "\\",
    "\\u00e9",
    "\\ud800",
    "{",
    "}",
    "[",
    "]",
    "0",
    "-",
    ".0",
    "e2",
    "\u{1}",
    "\"id\":1,",
    "\"\\u0069d\":1,",
];

/// A sample, sometimes with values replaced, and sometimes with its text spliced.
fn arguments() -> impl Strategy<Value = String> {
    let replacements = prop_oneof![
        Just(Vec::new()),
        vec((vec(any::<Index>(), 1..5), scalar()), 1..3)
    ];
    let splices = prop_oneof![
        Just(Vec::new()),
        vec(
            (any::<Index>(), 0..3_usize, select(JSON_FRAGMENTS.to_vec())),
            1..3
        )
    ];
    (select(samples()), replacements, splices, any::<bool>()).prop_map(
        |(mut value, replacements, splices, pretty)| {
            for (steps, replacement) in replacements {
                *descend(&mut value, &steps) = replacement;
            }
            let mut text = if pretty {
                format!("{value:#}")
            } else {
                value.to_string()
            };
            for (at, len, splinter) in splices {
                let start = text.floor_char_boundary(at.index(text.len()));
                text.replace_range(start..text.ceil_char_boundary(start + len), splinter);
            }
            text
        },
    )
}

struct Watcher;

impl Hook for Watcher {}

/// One with no policy, and one with a hook and a middleware.
fn registries() -> [Registry; 2] {
    let plain = registry([mirror_tool()]);
    let watched = plain.clone().with_hook(Watcher);
    [plain, watched.with_middleware(Layer::Times(1))]
}

fn call_each(registries: &[Registry; 2], text: &str) -> [ToolResult; 2] {
    let ctx = ToolContext::new();
    let call = |tools: &Registry| pollster::block_on(tools.call("mirror", text, &ctx));
    registries.each_ref().map(call)
}

#[test]
fn every_kind_of_type_is_taken_with_no_repair() {
    let registries = registries();
    for sample in samples() {
        for text in [sample.to_string(), format!("{sample:#}")] {
            for result in call_each(&registries, &text) {
                assert!(
                    !result.is_error() && result.repairs().is_empty(),
                    "{text}: {result:?}"
                );
            }
        }
    }
}

#[test]
fn policy_changes_no_verdict_and_values_are_those_of_serde_json() {
    let registries = registries();
    let [as_sent, repaired, refused] = [0; 3].map(Cell::new);
    for_all(6000, arguments(), |text| {
        let [plain, watched] = call_each(&registries, &text);
        prop_assert_eq!(
            (plain.is_error(), plain.text(), plain.repairs()),
            (watched.is_error(), watched.text(), watched.repairs())
        );
        let tally = if plain.is_error() {
            &refused
        } else if plain.repairs().is_empty() {
            let by_serde_json: Everything = serde_json::from_str(&text).unwrap();
            prop_assert_eq!(plain.text(), serde_json::to_string(&by_serde_json).unwrap());
            &as_sent
        } else {
            &repaired
        };
        tally.update(|count| count + 1);
        Ok(())
    });
    assert!(
        as_sent.get() > 1500 && repaired.get() > 100 && refused.get() > 1500,
        "{as_sent:?} {repaired:?} {refused:?}"
    );
}

#[test]
fn no_bytes_cause_a_panic() {
    let registries = registries();
    let bytes =
        vec(any::<u8>(), 0..40).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let pieces = [
        &JSON_FRAGMENTS[..],
        &[
            "```", "json", "null", "\"tree\"", "\"any\"", "\u{feff}", "1e999",
        ],
    ]
    .concat();
    let soup = vec(select(pieces), 0..14).prop_map(|pieces| pieces.concat());
    for_all(6000, prop_oneof![bytes, soup, arguments()], |text| {
        for result in call_each(&registries, &text) {
            prop_assert!(
                result
                    .error()
                    .is_none_or(|error| error.kind() == ErrorKind::InvalidArguments),
                "{:?}",
                result
            );
        }
        Ok(())
    });
}

/// Return any value.
#[tool(register = false)]
async fn identity(v: Value) -> Value {
    json!({"v": v})
}

#[test]
fn the_scanner_reads_numbers_and_strings_as_serde_json_does() {
    let number = "-?(0|0?[1-9][0-9]{0,21})(\\.[0-9]{0,19})?([eE][-+]?[0-9]{0,3})?";
    let string = "\"([a-c é😀!#\\]\u{7f}\u{1f}]|\\\\[\"\\\\/bnux]|\\\\u(00e9|d83d|de00)){0,20}\"";
    // One is decoded by serde, and the other is handed a `Value`.
    let tools = [identity_tool(), echo(json!({}))];
    let tokens = prop_oneof![number, "[0-9]{1,9}\\.[0-9]{1,9}", string];
    for_all(20_000, tokens, |token| {
        let text = format!(r#"{{"v":[{token}]}}"#);
        let expected = text.parse::<Value>().ok().map(|value| value.to_string());
        for tool in &tools {
            let result = pollster::block_on(tool.call(&text, &ToolContext::new()));
            prop_assert_eq!(
                result.output().map(|output| output.as_text()),
                expected.as_deref()
            );
        }
        Ok(())
    });
}
