//! Options, parameter kinds, injected values and methods.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{
    AgentState, ErrorKind, FromContext, State, Tool, ToolContext, ToolError, tool, tools,
};

use crate::{call, call_in, failure, faults, registry};

const COST: u32 = 3;

#[tool(
    name = "wipe-all", title = "Wipe", description = "Wipe everything.", tags = ["admin", "write"],
    capabilities = ["write_db"], metadata(owner = "ops", cost = COST, "x-regions" = ["eu"]),
    destructive, idempotent, taints, needs_approval, overridable, sandbox_execution = false,
    timeout_ms = 5 * 1000, register = false,
)]
fn wipe() {}

/// Does
/// nothing:
/// - not this,
///   nor that
/// 2. at all
///
///     indented
/// ```text
/// # not a heading
/// ```
///
/// # Errors
///
/// Never.
#[tool(register = false)]
fn plain() {}

fn flags(tool: &Tool) -> [bool; 7] {
    [
        tool.is_read_only(),
        tool.is_destructive(),
        tool.is_idempotent(),
        tool.taints(),
        tool.needs_approval(),
        tool.is_overridable(),
        tool.sandbox_execution(),
    ]
}

#[test]
fn every_option_reaches_the_tool() {
    let tool = wipe_tool();
    assert_eq!(
        (tool.name(), tool.title(), tool.description()),
        ("wipe-all", Some("Wipe"), "Wipe everything.")
    );
    assert_eq!(tool.tags(), ["admin", "write"]);
    assert_eq!(tool.capabilities(), ["write_db"]);
    assert_eq!(
        json!(tool.metadata()),
        json!({"owner": "ops", "cost": 3, "x-regions": ["eu"]})
    );
    assert_eq!(flags(&tool), [false, true, true, true, true, true, false]);
    assert_eq!(tool.timeout(), Some(Duration::from_secs(5)));
}

#[test]
fn the_defaults_and_the_doc_comment_up_to_its_first_heading() {
    let tool = plain_tool();
    assert_eq!((tool.name(), tool.title()), ("plain", None));
    assert_eq!(
        tool.description(),
        "Does nothing:\n- not this, nor that\n2. at all\n\n    indented\n```text\n# not a heading\n```"
    );
    assert_eq!(
        flags(&tool),
        [false, false, false, false, false, false, true]
    );
    assert_eq!(tool.timeout(), Some(Duration::from_secs(30)));
    assert!(tool.tags().is_empty() && tool.capabilities().is_empty() && tool.metadata().is_empty());
}

#[test]
fn a_tool_can_be_adjusted_without_touching_its_clones() {
    let original = plain_tool();
    let tool = original
        .clone()
        .with_name("other")
        .unwrap()
        .with_prefix("shop_")
        .unwrap()
        .with_description("Again.")
        .with_tags(["a"])
        .with_capabilities(["b"])
        .with_read_only(true)
        .with_timeout(Duration::ZERO);
    assert_eq!(
        (tool.name(), tool.description(), tool.timeout()),
        ("shop_other", "Again.", None)
    );
    assert_eq!(
        (tool.tags(), tool.capabilities(), tool.is_read_only()),
        (&["a".to_owned()][..], &["b".to_owned()][..], true)
    );
    assert_eq!((original.name(), original.is_read_only()), ("plain", false));
    for name in ["", "9lives", "a.b", "é", &"n".repeat(65)] {
        assert!(
            original
                .clone()
                .with_name(name)
                .unwrap_err()
                .to_string()
                .contains("1 to 64 ASCII letters"),
            "{name}"
        );
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Note<'a> {
    text: &'a str,
}

/// Borrow everything.
#[tool(register = false)]
fn borrowing<'a>(
    text: &'a str,
    maybe: Option<&str>,
    numbers: &[u8],
    words: Option<&[&str]>,
    path: &Path,
    other: Option<&Path>,
    note: Option<&Note<'a>>,
) -> String {
    format!(
        "{text:?} {maybe:?} {numbers:?} {words:?} {path:?} {other:?} {:?}",
        note.map(|note| note.text)
    )
}

#[tokio::test]
async fn borrowed_parameters_survive_json_escapes() {
    let arguments = r#"{"text": "a\n\u00e9", "maybe": "\"", "numbers": [1], "words": ["\t"], "path": "a\/b", "other": "c", "note": {"text": "\\"}}"#;
    let expected = r#""a\né" Some("\"") [1] Some(["\t"]) "a/b" Some("c") Some("\\")"#;
    assert_eq!(call(borrowing_tool(), arguments).await.text(), expected);
    let least = json!({"text": "", "numbers": [], "path": "."});
    assert_eq!(
        call(borrowing_tool(), least).await.text(),
        r#""" None [] None "." None None"#
    );
    assert_eq!(
        borrowing("a", None, &[], None, Path::new("p"), None, None),
        r#""a" None [] None "p" None None"#
    );
}

type MaybeName = Option<String>;

#[derive(Debug, Default, Deserialize, JsonSchema)]
enum NotSerialisable {
    Other,
    #[default]
    Only,
}

/// Default everything.
#[tool(register = false)]
async fn defaulted(
    #[arg(default)] flag: bool,
    #[arg(default = 10)] ratio: f64,
    #[arg(default = "en")] owned: String,
    #[arg(default = "*")] lent: &str,
    #[arg(default = ".")] path: &Path,
    #[arg(default = [1, 2])] list: &[u8],
    #[arg(default = Some(COST))] cost: Option<u32>,
    #[arg(default)] kind: NotSerialisable,
    #[arg(default = json!({"a": 1}))] any: Value,
    alias: MaybeName,
) -> String {
    format!("{flag} {ratio:?} {owned} {lent} {path:?} {list:?} {cost:?} {kind:?} {any} {alias:?}")
}

#[tokio::test]
async fn defaults_apply_when_absent_or_null_and_show_in_the_schema() {
    let tool = defaulted_tool();
    let expected = r#"false 10.0 en * "." [1, 2] Some(3) Only {"a":1} None"#;
    assert_eq!(call(tool.clone(), "{}").await.text(), expected);
    let properties = tool.input_schema()["properties"].as_object().unwrap();
    let nulls: Value = properties
        .keys()
        .map(|name| (name.clone(), Value::Null))
        .collect();
    assert_eq!(call(tool.clone(), nulls).await.text(), expected);
    let shown: Vec<_> = properties
        .values()
        .map(|property| property.get("default"))
        .collect();
    assert_eq!(
        json!(shown),
        json!([false, 10.0, "en", "*", ".", [1, 2], 3, "Only", {"a": 1}, null])
    );
    assert_eq!(tool.input_schema().get("required"), None);
}

fn not_root(path: &str) -> Result<(), String> {
    if path == "/" {
        Err("must not be the root".to_owned())
    } else {
        Ok(())
    }
}

fn even(number: &u32) -> Result<(), String> {
    if number.is_multiple_of(2) {
        Ok(())
    } else {
        Err("must be even".to_owned())
    }
}

/// Constrain everything.
#[tool(register = false)]
async fn constrained(
    #[arg(
        rename = "baseUrl",
        description = "Where.",
        pattern = "^https://",
        max_len = 12
    )]
    base_url: &str,
    #[arg(min = -1.5, max = 5_000_000_000)] r#type: f64,
    #[arg(min_len = 1, max_len = 2)] _items: Vec<u8>,
    #[arg(check = not_root)] path: Option<String>,
    #[arg(check = even, max = COST + 1)] count: u32,
) -> String {
    format!("{base_url} {type} {path:?} {count}")
}

#[tokio::test]
async fn constraints_are_shown_and_enforced() {
    let properties = json!({
        "baseUrl": {"type": "string", "maxLength": 12, "pattern": "^https://", "description": "Where."},
        "type": {"type": "number", "minimum": -1.5, "maximum": 5_000_000_000_u64},
        "items": {"type": "array", "items": {"type": "integer", "minimum": 0, "maximum": 255}, "minItems": 1, "maxItems": 2},
        "path": {"type": "string"},
        "count": {"type": "integer", "minimum": 0, "maximum": 4},
    });
    assert_eq!(constrained_tool().input_schema()["properties"], properties);
    let good = json!({"baseUrl": "https://éééé", "type": -1.5, "items": [1], "count": 4});
    assert_eq!(
        call(constrained_tool(), good).await.text(),
        "https://éééé -1.5 None 4"
    );
    let bad = json!({"baseUrl": "ftp://example", "type": -2, "items": [], "path": "/", "count": 3});
    assert_eq!(
        faults(&call(constrained_tool(), bad).await),
        [
            "baseUrl: must have at most 12 characters, got 13",
            r#"baseUrl: must match the pattern ^https://, got "ftp://example""#,
            "count: must be even, got 3",
            "items: must have at least 1 item, got 0",
            r#"path: must not be the root, got "/""#,
            "type: must be at least -1.5, got -2",
        ]
    );
    let only_checks = json!({"baseUrl": "https://", "type": 0, "items": [1], "count": 1});
    assert_eq!(
        faults(&call(constrained_tool(), only_checks).await),
        ["count: must be even, got 1"]
    );
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Page {
    offset: u32,
    size: Option<u32>,
}

/// Flatten a struct and a map.
#[tool(register = false)]
async fn flattening(
    first: bool,
    #[arg(flatten)] page: Option<Page>,
    #[arg(flatten)] rest: BTreeMap<String, u8>,
) -> String {
    format!(
        "{first} {:?} {rest:?}",
        page.map(|page| (page.offset, page.size))
    )
}

#[tokio::test]
async fn flattened_parameters_each_get_their_own_keys() {
    let names: Vec<_> = flattening_tool().input_schema()["properties"]
        .as_object()
        .unwrap()
        .keys()
        .cloned()
        .collect();
    assert_eq!(names, ["first", "offset", "size"]);
    let all = json!({"x": 1, "offset": "2", "first": true});
    assert_eq!(
        call(flattening_tool(), all).await.text(),
        r#"true Some((2, None)) {"x": 1}"#
    );
    assert_eq!(
        call(flattening_tool(), json!({"first": true})).await.text(),
        "true None {}"
    );
    assert_eq!(
        faults(&call(flattening_tool(), json!({"first": true, "x": "y"})).await),
        [r#"x: must be an integer, got "y""#]
    );
}

struct Db(&'static str);
struct User(String);

impl FromContext for User {
    fn from_context(ctx: &ToolContext) -> Result<Self, ToolError> {
        Ok(Self(
            ctx.config("user").ok_or("nobody is signed in")?.to_string(),
        ))
    }
}

/// Take everything from the host.
#[tool(register = false)]
fn injected(ctx: &ToolContext, db: State<Db>, agent: &AgentState, #[inject] user: User) -> String {
    format!("{:?} {} {} {}", ctx.call_id(), db.0, agent.name(), user.0)
}

/// Take what the host has.
#[tool(register = false)]
async fn optionally(db: Option<State<Db>>, agent: Option<AgentState>) -> String {
    format!("{:?} {}", db.map(|db| db.0), agent.is_some())
}

#[tokio::test]
async fn injected_values_come_from_the_host_alone() {
    let with_db = ToolContext::new().with_state(Db("main"));
    let with_agent = with_db
        .clone()
        .with_agent_state(AgentState::new("agent_1", "root"));
    let ctx = with_agent.clone().with_config("user", 7).with_call_id("c1");
    assert_eq!(
        call_in(injected_tool(), "{}", &ctx).await.text(),
        r#"Some("c1") main root 7"#
    );
    assert_eq!(injected_tool().input_schema()["properties"], json!({}));
    assert_eq!(
        faults(&call_in(injected_tool(), r#"{"user": 8}"#, &ctx).await),
        ["user: unknown parameter"]
    );
    assert!(injected_tool().needs_agent_state() && !optionally_tool().needs_agent_state());
    assert!(!injected_tool().sandbox_execution() && !optionally_tool().sandbox_execution());

    for (ctx, why) in [
        (
            ToolContext::new(),
            "it needs state that the host has not supplied",
        ),
        (
            with_db,
            "it needs agent state, which the host must add with `ToolContext::with_agent_state`",
        ),
        (with_agent, "nobody is signed in"),
    ] {
        let text = format!("Error: Tool 'injected' cannot run: {why}");
        assert_eq!(
            failure(&call_in(injected_tool(), "{}", &ctx).await),
            (ErrorKind::MissingState, &*text)
        );
    }
    assert_eq!(call(optionally_tool(), "{}").await.text(), "None false");
    assert_eq!(
        call_in(optionally_tool(), "{}", &ctx).await.text(),
        r#"Some("main") true"#
    );
    assert_eq!(
        call_in(optionally_tool().with_state(Db("own")), "{}", &ctx)
            .await
            .text(),
        r#"Some("own") true"#
    );
}

mod namesakes {
    use super::{Deserialize, JsonSchema, tool};

    #[derive(Debug, Deserialize, JsonSchema)]
    pub(super) enum State {
        Open,
    }

    #[derive(Debug, Deserialize, JsonSchema)]
    pub(super) enum AgentState {
        Idle,
    }

    /// Its parameters are named like generated code's variables, and its types like injected ones.
    #[tool(register = false)]
    pub(super) async fn value(call: State, #[arg] returned: AgentState) -> String {
        format!("{call:?} {returned:?}")
    }
}

#[tokio::test]
async fn a_users_own_names_do_not_confuse_the_macro() {
    assert_eq!(
        call(
            namesakes::value_tool(),
            json!({"call": "Open", "returned": "Idle"})
        )
        .await
        .text(),
        "Open Idle"
    );
}

struct Shop<Name> {
    name: Name,
}

#[tools]
impl<Name: AsRef<str>> Shop<Name> {
    /// Name the shop.
    #[tool(read_only)]
    fn name(&self) -> &str {
        self.name.as_ref()
    }

    /// Count an item.
    #[tool]
    async fn stock(&self, #[arg(default = Self::USUAL)] item: &str) -> String {
        format!("{}: 3 {item}", self.name())
    }

    /// Needs no shop.
    #[tool]
    async fn hours() -> u8 {
        8
    }

    /// Is not compiled.
    #[cfg(false)]
    #[tool]
    fn closed(&self) {}

    const USUAL: &str = "teas";
}

#[tokio::test]
async fn methods_share_their_value_and_are_not_discovered() {
    let shop = registry(Shop { name: "Leaf" }.into_tools());
    let ctx = ToolContext::new();
    assert_eq!(shop.names(), ["hours", "name", "stock"]);
    assert_eq!(shop.call("name", "{}", &ctx).await.text(), "Leaf");
    assert_eq!(shop.call("stock", "{}", &ctx).await.text(), "Leaf: 3 teas");
    assert_eq!(shop.call("hours", "{}", &ctx).await.text(), "8");
    assert!(!shop.get("stock").unwrap().sandbox_execution());
    assert!(
        toolwright::Registry::discover()
            .unwrap()
            .get("stock")
            .is_none()
    );
}
