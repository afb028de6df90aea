//! Discovery, filters, name clashes and the global registry.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde_json::json;
use toolwright::{AgentState, ErrorKind, Filter, Registry, ToolContext, tool};

use crate::{echo, failure, faults, registry};

/// Read.
#[tool(tags = ["shop", "read"], capabilities = ["read_db"])]
async fn read_stock(item: &str) -> String {
    format!("3 {item}")
}

const WRITE_LINE: u32 = line!() + 3;
/// Write.
#[tool(tags = ["shop", "write"], capabilities = ["read_db", "write_db"])]
async fn write_stock(_agent: AgentState) {}

/// The usual one.
#[tool(name = "untagged", overridable)]
async fn usual() {}

/// The user's own.
#[tool]
async fn untagged() {}

#[test]
fn discovery_finds_registered_tools_and_replaces_overridable_ones() {
    let all = Registry::discover().unwrap();
    assert_eq!(all.names(), ["read_stock", "untagged", "write_stock"]);
    assert_eq!(
        all.get("untagged").unwrap().description(),
        "The user's own."
    );
    all.check().unwrap();
}

#[test]
fn filters() {
    let mut all = Registry::discover().unwrap();
    all.register(echo(json!({})).with_tags(["read"])).unwrap();
    let declared = ["read_stock", "untagged", "write_stock"];
    for (filter, names) in [
        (
            Filter::any_tag(["read", "none"]),
            &["echo", "read_stock"][..],
        ),
        (Filter::all_tags(["shop", "write"]), &["write_stock"]),
        (
            Filter::all_tags([""; 0]),
            &["echo", "read_stock", "write_stock"],
        ),
        (
            Filter::without_tags(["write"]),
            &["echo", "read_stock", "untagged"],
        ),
        (
            Filter::within_capabilities(["read_db"]),
            &["echo", "read_stock", "untagged"],
        ),
        (Filter::names(["untagged", "none"]), &["untagged"]),
        (Filter::from_crate("toolwright-framework-tests"), &declared),
        (Filter::from_crate("framework"), &declared),
        (Filter::from_crate(""), &[]),
        (
            Filter::any_tag(["shop"]).and(Filter::without_tags(["write"])),
            &["read_stock"],
        ),
    ] {
        assert_eq!(all.filter(&filter).names(), names, "{filter:?}");
    }
}

#[tokio::test]
async fn an_unknown_tool_gets_near_names_but_no_filtered_out_ones() {
    let all = Registry::discover().unwrap();
    let ctx = ToolContext::new();
    let reader = all.filter(&Filter::any_tag(["read"]));
    let available = "Available tools: read_stock, untagged, write_stock";
    for (registry, name, text) in [
        (
            &all,
            "readStock",
            format!("Error: Tool 'readStock' not found. Did you mean 'read_stock'?\n{available}"),
        ),
        (
            &all,
            "stock",
            format!(
                "Error: Tool 'stock' not found. Did you mean 'read_stock' or 'write_stock'?\n{available}"
            ),
        ),
        (
            &all,
            " ",
            format!("Error: The call names no tool.\n{available}"),
        ),
        (
            &reader,
            "write_stock",
            "Error: Tool 'write_stock' not found.\nAvailable tools: read_stock".to_owned(),
        ),
    ] {
        assert_eq!(
            failure(&registry.call(name, "{}", &ctx).await),
            (ErrorKind::UnknownTool, &*text)
        );
    }
    assert!(
        Registry::new()
            .call("any", "{}", &ctx)
            .await
            .text()
            .ends_with("Add `use that_crate as _;`.)")
    );
}

#[test]
fn a_clash_names_both_places_and_changes_nothing() {
    let mut tools = registry([write_stock_tool()]);
    let handler = |_, _| async { Ok(()) };
    let twin_line = line!() + 1;
    let twin = toolwright::Tool::from_schema("write_stock", "Twin.", json!({}), handler);
    let clash = tools.register(twin.unwrap()).unwrap_err().to_string();
    let places = format!("at {0}:{WRITE_LINE} and at {0}:{twin_line};", file!());
    assert!(
        clash.starts_with(&format!("two tools are named 'write_stock', {places}")),
        "{clash}"
    );
    assert_eq!(tools.get("write_stock").unwrap().description(), "Write.");
}

#[test]
fn an_overridable_tool_is_replaced_in_either_order() {
    for tools in [
        [usual_tool(), untagged_tool()],
        [untagged_tool(), usual_tool()],
    ] {
        assert_eq!(
            registry(tools).get("untagged").unwrap().description(),
            "The user's own."
        );
    }
}

// The only test here that touches the global registry.
#[tokio::test]
async fn the_global_functions() {
    use toolwright::{
        execute_tool, execute_tool_with_validation, get_tool_by_name, get_tool_names,
        needs_agent_state,
    };

    let ctx = ToolContext::new();
    toolwright::register_tool(echo(json!({}))).unwrap();
    assert_eq!(
        toolwright::register_tool(read_stock_tool())
            .unwrap_err()
            .name(),
        "read_stock"
    );
    assert_eq!(
        get_tool_names(),
        ["echo", "read_stock", "untagged", "write_stock"]
    );
    assert_eq!(
        get_tool_by_name("read_stock").unwrap().description(),
        "Read."
    );
    assert_eq!(
        ["write_stock", "read_stock", "none"].map(needs_agent_state),
        [true, false, false]
    );

    let output = tokio::spawn(async {
        execute_tool("read_stock", r#"{"item": "teas"}"#, &ToolContext::new()).await
    });
    assert_eq!(output.await.unwrap().unwrap().as_text(), "3 teas");
    assert_eq!(
        execute_tool("read_stock", json!({}), &ctx)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::InvalidArguments
    );
    assert_eq!(
        faults(&execute_tool_with_validation("read_stock", "{}".to_owned(), &ctx).await),
        ["item: required, but missing"]
    );

    toolwright::set_global_registry(
        Registry::discover()
            .unwrap()
            .filter(&Filter::any_tag(["write"])),
    );
    assert!(get_tool_by_name("read_stock").is_none());
    assert_eq!(
        execute_tool("read_stock", "{}", &ctx)
            .await
            .unwrap_err()
            .kind(),
        ErrorKind::UnknownTool
    );
}

static SCHEMAS_BUILT: AtomicUsize = AtomicUsize::new(0);

fn count_build(_: &mut schemars::Schema) {
    SCHEMAS_BUILT.fetch_add(1, Relaxed);
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[schemars(transform = count_build)]
struct Counted(u8);

/// Take a type that counts the builds of its schema.
#[tool(register = false)]
async fn lazy(n: Counted) -> u8 {
    n.0
}

#[tokio::test]
async fn of_1000_tools_only_the_one_called_builds_its_schema_and_only_once() {
    let many = registry((0..1000).map(|n| lazy_tool().with_name(format!("t{n}")).unwrap()));
    let many = many.filter(&Filter::default());
    let ctx = ToolContext::new();
    assert!(many.names().len() == 1000 && many.call("none", "{}", &ctx).await.is_error());
    assert_eq!(SCHEMAS_BUILT.load(Relaxed), 0);
    for _ in 0..2 {
        assert_eq!(many.call("t7", r#"{"n": 1}"#, &ctx).await.text(), "1");
        assert_eq!(SCHEMAS_BUILT.load(Relaxed), 1);
    }
}

#[test]
fn filters_combine() {
    let all = Registry::discover().unwrap();
    let shop = || Filter::any_tag(["shop"]);
    let write = || Filter::any_tag(["write"]);
    let harmless = || Filter::from_fn(|tool| tool.capabilities().len() < 2);
    for (filter, names) in [
        (!shop(), &["untagged"][..]),
        (!!write(), &["write_stock"]),
        (!Filter::default(), &[]),
        (!shop().and(write()), &["read_stock", "untagged"]),
        (write().or(!shop()), &["untagged", "write_stock"]),
        (write().or(!shop()).and(harmless()), &["untagged"]),
        (
            shop().and(harmless()).or(!shop()),
            &["read_stock", "untagged"],
        ),
        // A test that panics hides the tool.
        (
            Filter::from_fn(|tool| tool.tags()[1] == "read"),
            &["read_stock"],
        ),
    ] {
        assert_eq!(all.filter(&filter).names(), names, "{filter:?}");
    }
    assert_eq!(
        all.filter(&shop()).filter(&harmless()).names(),
        ["read_stock"]
    );
}

#[tokio::test]
async fn removing_a_tool_changes_one_registry_alone() {
    let all = Registry::discover().unwrap();
    let mut fewer = all.clone();
    let removed = fewer.remove("untagged").unwrap();
    assert!(fewer.remove("untagged").is_none() && all.get("untagged").is_some());
    let result = fewer.call("untagged", "{}", &ToolContext::new()).await;
    assert_eq!(failure(&result).0, ErrorKind::UnknownTool);
    fewer.register(removed).unwrap();
    assert_eq!(fewer.names(), all.names());
}

#[test]
fn a_filtered_registry_acts_as_if_it_had_only_the_tools_that_passed() {
    let all = Registry::discover().unwrap();
    let shop = || all.filter(&Filter::any_tag(["shop"]));
    let mut tools = shop();
    assert!(tools.remove("untagged").is_none() && tools.remove("write_stock").is_some());
    assert!(tools.register(read_stock_tool()).is_err());
    assert_eq!(tools.names(), ["read_stock"]);
    // A new tool need not pass the filter, and may take the name of one that did not.
    for name in ["echo", "untagged"] {
        let mut tools = shop();
        tools
            .register(echo(json!({})).with_name(name).unwrap())
            .unwrap();
        assert_eq!(
            (tools.names().len(), tools.get(name).unwrap().description()),
            (3, "Echo.")
        );
    }
    assert_eq!(all.names(), ["read_stock", "untagged", "write_stock"]);
}

#[test]
fn check_names_a_concurrency_limit_that_applies_to_no_tool() {
    let set = |tools: Registry, name: &str| tools.with_concurrency_limit(name, 2);
    let prefixed = read_stock_tool().with_prefix("shop_").unwrap();
    for (tool, name, problem) in [
        (
            read_stock_tool(),
            "read_stok",
            "no tool has that name (did you mean 'read_stock'?)",
        ),
        (read_stock_tool(), "render", "no tool has that name"),
        (prefixed, "read_stock", "it is now named 'shop_read_stock'"),
    ] {
        let error = set(registry([tool]), name).check().unwrap_err().to_string();
        let words = format!("a concurrency limit is set for it, but {problem}");
        assert!(error.contains(name) && error.ends_with(&words), "{error}");
    }
    // A tool may come after its setting, and may be left out on purpose.
    let mut tools = set(Registry::new(), "read_stock");
    tools.register(read_stock_tool()).unwrap();
    let mut filtered = tools.filter(&Filter::names(["none"]));
    assert!(tools.check().is_ok() && filtered.check().is_ok());
    filtered.register(untagged_tool()).unwrap();
    tools.remove("read_stock");
    assert!(tools.check().is_ok() && filtered.check().is_ok());
}
