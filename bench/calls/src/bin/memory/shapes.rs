//! Arguments that are dense in values, and tools that take them.
//!
//! What a tool decodes counts too, so each takes the type that one would write for such data.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use toolwright::{Tool, tool};

/// With the arguments' object and the list around it, just within the default limit of 64.
const LEVELS: usize = 60;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Valid,
    Repaired,
    Refused,
}

/// Which items have the mistake. The rest are valid.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Spread {
    EveryItem,
    LastItem,
}

pub struct Shape {
    pub name: &'static str,
    pub tool: Tool,
    /// The least length of a key, if the items are in a map and not a list.
    key_width: Option<usize>,
    valid: String,
    repaired: String,
    refused: String,
}

impl Shape {
    fn list(name: &'static str, tool: Tool, items: [impl Into<String>; 3]) -> Self {
        let [valid, repaired, refused] = items.map(Into::into);
        Self {
            name,
            tool,
            key_width: None,
            valid,
            repaired,
            refused,
        }
    }

    fn map(name: &'static str, key_width: usize) -> Self {
        Self {
            key_width: Some(key_width),
            ..Self::list(name, map_tool(), ["0", r#""0""#, "-1"])
        }
    }

    /// Arguments of just over `bytes` bytes.
    pub fn arguments(&self, outcome: Outcome, spread: Spread, bytes: usize) -> String {
        let last = match outcome {
            Outcome::Valid => &self.valid,
            Outcome::Repaired => &self.repaired,
            Outcome::Refused => &self.refused,
        };
        let other = match spread {
            Spread::EveryItem => last,
            Spread::LastItem => &self.valid,
        };
        let mut items = String::new();
        for index in 0.. {
            let is_last = items.len() >= bytes;
            if let Some(width) = self.key_width {
                items += &format!(r#""{index:0width$x}":"#);
            }
            if is_last {
                items += last;
                break;
            }
            items += other;
            items.push(',');
        }
        match self.key_width {
            Some(_) => format!(r#"{{"items":{{{items}}}}}"#),
            None => format!(r#"{{"items":[{items}]}}"#),
        }
    }
}

/// Each with an item that is valid, one that is repaired and one that is refused.
pub fn all() -> Vec<Shape> {
    let in_arrays = |leaf| format!("{}{leaf}{}", "[".repeat(LEVELS), "]".repeat(LEVELS));
    let in_objects = |leaf| format!("{}{leaf}{}", r#"{"a":"#.repeat(LEVELS), "}".repeat(LEVELS));
    let order_line = |quantity| {
        format!(
            r#"{{"sku":"SKU-0000042","name":"Loose green tea, tin no. 42","quantity":{quantity},"price_cents":1225}}"#
        )
    };
    vec![
        Shape::list("numbers", numbers_tool(), ["0", r#""0""#, "-1"]),
        Shape::list("tiny-arrays", arrays_tool(), ["[0]", r#"["0"]"#, "[-1]"]),
        Shape::list("empty-arrays", arrays_tool(), ["[]", r#""[]""#, "{}"]),
        Shape::list("empty-objects", objects_tool(), ["{}", r#""{}""#, "[]"]),
        Shape::list(
            "tiny-objects",
            objects_tool(),
            [r#"{"n":0}"#, r#"{"n":""}"#, r#"{"x":0}"#],
        ),
        Shape::list("empty-strings", strings_tool(), [r#""""#, "0", "[]"]),
        Shape::list(
            "escaped-strings",
            strings_tool(),
            [r#""\n""#, "0.5", r#"["\n"]"#],
        ),
        Shape::list("unions", unions_tool(), ["0", r#""7""#, "-1"]),
        Shape::map("short-keys", 1),
        Shape::map("long-keys", 1000),
        Shape::list(
            "deep-arrays",
            nests_tool(),
            ["[]", r#""[]""#, "{}"].map(in_arrays),
        ),
        Shape::list(
            "deep-objects",
            objects_tool(),
            [r#"{"n":0}"#, r#"{"n":"0"}"#, r#"{"n":-1}"#].map(in_objects),
        ),
        Shape::list(
            "order-lines",
            order_tool(),
            ["2", r#""2""#, "0"].map(order_line),
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Object {
    n: Option<u8>,
    a: Option<Box<Object>>,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct Nest(Vec<Nest>);

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code)]
enum Union {
    Number(#[schemars(range(min = 0))] i32),
    Flag(bool),
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code)]
struct OrderLine {
    sku: String,
    name: String,
    #[schemars(range(min = 1))]
    quantity: u32,
    price_cents: u64,
}

/// Count numbers.
#[tool]
async fn numbers(items: Vec<u32>) -> usize {
    items.len()
}

/// Count arrays.
#[tool]
async fn arrays(items: Vec<Vec<u32>>) -> usize {
    items.len()
}

/// Count objects.
#[tool]
async fn objects(items: Vec<Object>) -> usize {
    items.len()
}

/// Count strings.
#[tool]
async fn strings(items: Vec<String>) -> usize {
    items.len()
}

/// Count numbers and flags.
#[tool]
async fn unions(items: Vec<Union>) -> usize {
    items.len()
}

/// Count keys.
#[tool]
async fn map(items: BTreeMap<String, u32>) -> usize {
    items.len()
}

/// Count nests of arrays.
#[tool]
async fn nests(items: Vec<Nest>) -> usize {
    items.len()
}

/// Count the lines of an order.
#[tool]
async fn order(items: Vec<OrderLine>) -> usize {
    items.len()
}
