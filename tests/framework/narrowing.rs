//! Fixed arguments and constraints.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolwright::{Provider, Tool, ToolContext, tool};

use crate::middleware::Log;
use crate::{call, echo, faults, registry};

#[derive(Debug, Deserialize, JsonSchema)]
enum Method {
    /// Read.
    Get,
    /// Write.
    Post,
}

fn is_known(tenant: &str) -> Result<(), String> {
    match tenant {
        "nobody" => Err("is unknown".into()),
        _ => Ok(()),
    }
}

/// Send a request.
#[tool(
    register = false,
    example(tenant = "a", method = "Get"),
    example(tenant = "a", method = "Post")
)]
fn request(
    #[arg(alias = "org", max_len = 10, check = is_known)] tenant: &str,
    #[arg(default = Method::Post)] method: Method,
    #[arg(default = 20, min = 1, max = 100, clamp)] limit: u32,
    proxy: Option<String>,
) -> String {
    format!("{tenant} {method:?} {limit} {proxy:?}")
}

fn of_acme() -> Tool {
    request_tool()
        .with_fixed_argument("tenant", "acme")
        .unwrap()
}

#[tokio::test]
async fn a_fixed_argument_is_supplied_and_in_no_dialect_or_message() {
    assert_eq!(call(of_acme(), "{}").await.text(), "acme Post 20 None");
    assert_eq!(
        call(of_acme(), r#"{"limit": "3"}"#).await.text(),
        "acme Post 3 None"
    );
    let tools = registry([of_acme()]);
    tools.check().unwrap();
    let mut shown = call(of_acme(), r#"{"method": 1}"#).await.text().to_owned();
    for provider in Provider::ALL {
        shown += &json!(tools.definitions(*provider).unwrap()).to_string();
    }
    assert!(
        !shown.contains("tenant") && !shown.contains("acme"),
        "{shown}"
    );
}

#[tokio::test]
async fn a_model_cannot_set_it_by_any_name_or_wrapping() {
    for (sent, key) in [
        (r#"{"tenant": "evil"}"#, "tenant"),
        (r#"{"org": "evil"}"#, "org"),
        (r#"{"t\u0065nant": "evil"}"#, "tenant"),
        (
            r#"{"name": "request", "arguments": {"org": "evil"}}"#,
            "org",
        ),
        (r#""{\"tenant\": \"evil\"}""#, "tenant"),
    ] {
        let result = call(of_acme(), sent).await;
        assert_eq!(faults(&result), [format!("{key}: unknown parameter")]);
    }
}

#[tokio::test]
async fn a_schema_that_takes_any_key_does_not_take_a_fixed_one() {
    let properties = json!({"tenant": {"type": "string"}, "q": {"type": "string"}});
    let fixed = |schema| echo(schema).with_fixed_argument("tenant", "acme").unwrap();

    let open =
        fixed(json!({"type": "object", "properties": properties, "additionalProperties": true}));
    let result = call(open.clone(), json!({"other": 1})).await;
    assert_eq!(result.text(), r#"{"other":1,"tenant":"acme"}"#);
    let result = call(open, json!({"tenant": "evil"})).await;
    assert_eq!(
        faults(&result),
        ["tenant: is not allowed here; leave it out"]
    );

    // Its server may know old names that the schema does not list.
    let silent = fixed(json!({"type": "object", "properties": properties}));
    assert_eq!(
        faults(&call(silent, json!({"org": "evil"})).await),
        ["org: unknown parameter"]
    );
}

#[tokio::test]
async fn null_keeps_an_optional_parameter_absent() {
    let tool = of_acme().with_fixed_argument("proxy", Value::Null).unwrap();
    assert_eq!(call(tool.clone(), "{}").await.text(), "acme Post 20 None");
    assert_eq!(
        faults(&call(tool, json!({"proxy": "x"})).await),
        ["proxy: unknown parameter"]
    );
}

#[tokio::test]
async fn fixing_a_tag_leaves_that_variant() {
    #[derive(Debug, Deserialize, JsonSchema)]
    #[serde(tag = "action")]
    #[allow(dead_code)]
    enum Action {
        Read { path: String },
        Write { path: String, text: String },
    }

    /// Act.
    #[tool(register = false)]
    fn act(#[arg(flatten)] action: Action) -> String {
        format!("{action:?}")
    }

    let read = act_tool().with_fixed_argument("action", "Read").unwrap();
    let names = read.input_schema()["properties"]
        .as_object()
        .unwrap()
        .keys();
    assert_eq!(names.collect::<Vec<_>>(), ["path"]);
    assert_eq!(
        call(read, json!({"path": "a"})).await.text(),
        r#"Read { path: "a" }"#
    );
    let partial = act_tool().with_fixed_argument("text", "x").unwrap_err();
    assert!(
        partial.to_string().contains("only some variants"),
        "{partial}"
    );
}

#[tokio::test]
async fn the_approver_sees_a_fixed_argument_and_a_hook_does_not() {
    let log = Log::default();
    let tools = registry([of_acme().with_needs_approval(true)])
        .with_hook(log.clone())
        .with_approver(|request| async move { request.arguments()["tenant"] == "acme" });
    let result = tools
        .call("request", r#"{"limit": 2}"#, &ToolContext::new())
        .await;
    assert_eq!(result.text(), "acme Post 2 None");
    assert_eq!(log.take()[0], json!(["before", {"limit": 2}]));
}

#[test]
fn a_fixed_value_that_a_model_would_be_refused_is_refused_and_not_quoted() {
    for (name, value, reason) in [
        ("tenant", json!("a-long-secret"), "does not fit its schema"),
        ("tenant", json!("nobody"), "is unknown"),
        ("tenant", json!(null), "does not fit its schema"),
        ("limit", json!(101), "does not fit its schema"),
        ("tennant", json!("a"), "did you mean `tenant`?"),
    ] {
        let error = request_tool()
            .with_fixed_argument(name, value)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains(reason) && !error.contains("secret"),
            "{error}"
        );
    }
}

#[tokio::test]
async fn a_constraint_is_shown_and_enforced_and_a_default_does_not_escape_it() {
    let tool = of_acme()
        .with_constraint("method", json!({"enum": ["Get"]}))
        .unwrap();
    let method = &tool.input_schema()["properties"]["method"];
    assert_eq!(method["enum"], json!(["Get"]));
    assert!(!method.to_string().contains("Post"), "{method}");
    assert_eq!(tool.examples(), [json!({"method": "Get"})]);

    assert_eq!(
        call(tool.clone(), json!({"method": "get"})).await.text(),
        "acme Get 20 None"
    );
    let result = call(tool.clone(), json!({"method": "Post"})).await;
    assert_eq!(faults(&result), [r#"method: must be "Get", got "Post""#]);
    assert_eq!(
        faults(&call(tool, "{}").await),
        ["method: required, but missing"]
    );
}

#[tokio::test]
async fn a_constraint_can_give_a_new_default() {
    let tool = request_tool()
        .with_constraint("method", json!({"enum": ["Get"], "default": "Get"}))
        .and_then(|tool| tool.with_constraint("tenant", json!({"default": "acme"})))
        .unwrap();
    assert_eq!(tool.input_schema().get("required"), None);
    assert_eq!(
        tool.input_schema()["properties"]["method"]["default"],
        "Get"
    );
    for (sent, tenant) in [
        (json!({}), "acme"),
        (json!({"method": null, "tenant": null}), "acme"),
        (json!({"org": "other"}), "other"),
    ] {
        assert_eq!(
            call(tool.clone(), sent).await.text(),
            format!("{tenant} Get 20 None")
        );
    }
}

#[tokio::test]
async fn a_constraint_on_a_clamped_number_moves_its_bound_and_its_default() {
    let tool = of_acme()
        .with_constraint("limit", json!({"maximum": 5}))
        .unwrap();
    assert_eq!(
        tool.input_schema()["properties"]["limit"],
        json!({"type": "integer", "minimum": 1, "maximum": 5, "default": 5})
    );
    for sent in ["{}", r#"{"limit": 50}"#, r#"{"limit": null}"#] {
        assert_eq!(call(tool.clone(), sent).await.text(), "acme Post 5 None");
    }
}

#[tokio::test]
async fn a_constraint_holds_under_an_alias_and_never_widens() {
    let tool =
        request_tool().with_constraint("tenant", json!({"maxLength": 50, "format": "hostname"}));
    let tool = tool.unwrap();
    assert_eq!(tool.input_schema()["properties"]["tenant"]["maxLength"], 10);
    assert_eq!(
        faults(&call(tool, json!({"org": "a b"})).await),
        [r#"tenant: must be a host name, got "a b" (example: "example.com")"#]
    );
    assert!(!call(request_tool(), json!({"org": "a b"})).await.is_error());
}

#[test]
fn a_constraint_that_would_do_nothing_or_allow_nothing_is_refused() {
    for (name, constraint, reason) in [
        ("limit", json!({"max": 5}), "`max` is not a constraint"),
        (
            "limit",
            json!({"maxLength": 5}),
            "says nothing of its type, integer",
        ),
        ("limit", json!({"minimum": 200}), "200"),
        ("limit", json!(5), "a constraint is an object"),
        (
            "method",
            json!({"enum": ["Put"]}),
            r#"it does not take "Put""#,
        ),
        ("method", json!({"enum": []}), "empty `enum`"),
        (
            "limit",
            json!({"maximum": 5, "default": 6}),
            "the default 6 does not fit",
        ),
        ("tenant", json!({"default": "nobody"}), "is unknown"),
        ("proxy", json!({"pattern": "(?=a)"}), "pattern"),
        ("proxy", json!({"format": "colour"}), "cannot be enforced"),
    ] {
        let error = request_tool()
            .with_constraint(name, constraint)
            .unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
}

#[tokio::test]
async fn a_number_that_is_sent_as_text_cannot_pass_a_constraint() {
    let amount = json!({"anyOf": [{"type": "string"}, {"type": "number"}]});
    let line = json!({"type": "object", "properties": {"amount": amount}});
    let tool = echo(json!({"properties": {"amount": amount, "line": line}}));
    let tool = tool
        .with_constraint("amount", json!({"maximum": 100}))
        .unwrap();
    let inner = json!({"properties": {"amount": {"maximum": 100}}});
    let tool = tool.with_constraint("line", inner).unwrap();
    let sending = |amount: &str| json!({"amount": amount, "line": {"amount": amount}});
    assert!(!call(tool.clone(), sending("99.50")).await.is_error());
    let refused = call(tool, sending("9999")).await;
    let paths = refused
        .error()
        .unwrap()
        .faults()
        .iter()
        .map(|fault| fault.path());
    assert_eq!(Vec::from_iter(paths), ["amount", "line.amount"]);
}

#[tokio::test]
async fn a_default_that_cannot_be_shown_does_not_escape_a_constraint() {
    #[derive(Deserialize, JsonSchema)]
    struct Limit(u32);

    /// List.
    #[tool(register = false)]
    fn list(#[arg(default = Limit(100))] limit: Limit) -> u32 {
        limit.0
    }

    let described = list_tool().with_constraint("limit", json!({"description": "How many."}));
    assert_eq!(call(described.unwrap(), "{}").await.text(), "100");
    let narrowed = list_tool()
        .with_constraint("limit", json!({"maximum": 5}))
        .unwrap();
    assert_eq!(
        faults(&call(narrowed, "{}").await),
        ["limit: required, but missing"]
    );
}

#[tokio::test]
async fn a_fixed_value_that_does_not_decode_is_quoted_to_nobody() {
    #[derive(JsonSchema)]
    struct Dsn(#[expect(dead_code)] String);

    impl<'de> Deserialize<'de> for Dsn {
        fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            let text = String::deserialize(deserializer)?;
            Err(serde::de::Error::custom(format!("bad port: {text:?}")))
        }
    }

    #[derive(Deserialize, JsonSchema)]
    #[serde(tag = "kind")]
    #[expect(dead_code)]
    enum Source {
        Read { dsn: Dsn },
        Write { dsn: Dsn },
    }

    /// Connect.
    #[tool(register = false)]
    fn connect(_other: Option<Dsn>, #[arg(flatten)] _source: Source) {}

    let error = connect_tool()
        .with_fixed_argument("other", "hunter2")
        .unwrap_err();
    assert!(!error.to_string().contains("hunter2"), "{error}");
    let tool = connect_tool()
        .with_fixed_argument("dsn", "hunter2")
        .unwrap();
    let result = call(tool, r#"{"kind": "Read"}"#).await;
    assert_eq!(
        result.text(),
        "Error: Tool 'connect' cannot be used: the host has set it up wrongly."
    );
}
