//! The fast path against the full one, and both against serde_json.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::arguments::accept_as_sent;
use crate::json::{Decoder, Document};
use crate::policy::Hook;
use crate::strategies::{for_all, scalar};
use crate::{ErrorKind, Limits, Registry, ToolContext, ToolResult, tool};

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

const SPLINTERS: [&str; 20] = [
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
            (any::<Index>(), 0..3_usize, select(SPLINTERS.to_vec())),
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

/// Any hook sends every call down the full path.
struct Watcher;

impl Hook for Watcher {}

struct Paths {
    fast: Registry,
    full: Registry,
    runtime: tokio::runtime::Runtime,
}

impl Paths {
    fn new() -> Self {
        let mut fast = Registry::new();
        fast.register(mirror_tool()).unwrap();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap();
        Self {
            full: fast.clone().with_hook(Watcher),
            fast,
            runtime,
        }
    }

    fn call(&self, text: &str) -> [ToolResult; 2] {
        [&self.fast, &self.full].map(|registry| {
            self.runtime
                .block_on(registry.call("mirror", text, &ToolContext::new()))
        })
    }

    fn goes_fast(&self, text: &str) -> bool {
        let validator = &self
            .fast
            .get("mirror")
            .unwrap()
            .contract()
            .unwrap()
            .validator;
        accept_as_sent(validator, &text.into(), &Limits::new()).is_some()
    }
}

#[test]
fn every_kind_of_type_takes_the_fast_path() {
    let paths = Paths::new();
    for sample in samples() {
        assert!(
            paths.goes_fast(&sample.to_string()) && paths.goes_fast(&format!("{sample:#}")),
            "{sample}"
        );
    }
}

#[test]
fn fast_and_full_paths_agree_on_verdict_and_value() {
    let paths = Paths::new();
    let [fast_ones, repaired, refused] = [0; 3].map(Cell::new);
    for_all(6000, arguments(), |text| {
        let [fast, full] = paths.call(&text);
        prop_assert_eq!(
            (fast.is_error(), fast.text(), fast.repairs()),
            (full.is_error(), full.text(), full.repairs())
        );
        let tally = if full.is_error() {
            &refused
        } else if paths.goes_fast(&text) {
            &fast_ones
        } else {
            &repaired
        };
        tally.update(|count| count + 1);
        if !full.is_error() && full.repairs().is_empty() {
            let by_serde_json: Everything = serde_json::from_str(&text).unwrap();
            prop_assert_eq!(fast.text(), serde_json::to_string(&by_serde_json).unwrap());
        }
        Ok(())
    });
    assert!(
        fast_ones.get() > 1500 && repaired.get() > 100 && refused.get() > 1500,
        "{fast_ones:?} {repaired:?} {refused:?}"
    );
}

#[test]
fn no_bytes_cause_a_panic() {
    let paths = Paths::new();
    let bytes =
        vec(any::<u8>(), 0..40).prop_map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let pieces = [
        &SPLINTERS[..],
        &[
            "```", "json", "null", "\"tree\"", "\"any\"", "\u{feff}", "1e999",
        ],
    ]
    .concat();
    let soup = vec(select(pieces), 0..14).prop_map(|pieces| pieces.concat());
    for_all(6000, prop_oneof![bytes, soup, arguments()], |text| {
        for result in paths.call(&text) {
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

#[test]
fn the_scanner_reads_numbers_and_strings_as_serde_json_does() {
    let number = "-?(0|0?[1-9][0-9]{0,21})(\\.[0-9]{0,19})?([eE][-+]?[0-9]{0,3})?";
    let string = "\"([a-c é😀!#\\]\u{7f}\u{1f}]|\\\\[\"\\\\/bnux]|\\\\u(00e9|d83d|de00)){0,20}\"";
    for_all(
        20_000,
        prop_oneof![number, "[0-9]{1,9}\\.[0-9]{1,9}", string],
        |token| {
            let text = format!("[{token}]");
            let scanned = Document::scan(&text, &Limits::new());
            let ours = scanned.map(|document| {
                Value::deserialize(Decoder(document.root()))
                    .unwrap()
                    .to_string()
            });
            prop_assert_eq!(
                ours,
                text.parse::<Value>().ok().map(|value| value.to_string())
            );
            Ok(())
        },
    );
}
