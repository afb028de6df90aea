//! `#[tools]`: defaults, traits, modules and values that are already shared.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use serde_json::json;
use toolwright::{ToolContext, Toolset, tools};

use crate::registry;

#[derive(Default)]
struct Desk {
    open: AtomicU32,
}

#[tools(
    prefix = "desk_",
    tags = ["desk"],
    capabilities = ["read_db"],
    metadata(team = "support", cost = 1),
    read_only,
    timeout_ms = 500
)]
impl Desk {
    /// Count the tickets.
    #[tool(tags = ["count", "desk"], metadata(cost = 2))]
    fn count(&self) -> u32 {
        self.open.load(SeqCst)
    }

    /// Open a ticket, in a task of its own.
    #[tool(name = "new", alias = "create", read_only = false, timeout_ms = 900)]
    async fn open(self: Arc<Self>) -> u32 {
        let task = tokio::spawn(async move { self.open.fetch_add(1, SeqCst) + 1 });
        task.await.unwrap()
    }

    /// Close every ticket.
    #[tool(destructive)]
    fn purge(self: &Arc<Self>) {
        self.open.store(0, SeqCst);
    }
}

#[test]
fn a_tool_takes_its_groups_defaults_unless_it_says_otherwise() {
    let [count, open, purge] = Desk::default().into_tools().try_into().unwrap();
    assert_eq!([count.name(), open.name()], ["desk_count", "desk_new"]);
    assert_eq!(open.aliases(), ["create"]);
    assert_eq!(count.tags(), ["desk", "count"]);
    assert_eq!(open.capabilities(), ["read_db"]);
    assert_eq!(
        json!(count.metadata()),
        json!({"team": "support", "cost": 2})
    );
    assert_eq!(
        [&count, &open, &purge].map(|tool| tool.is_read_only()),
        [true, false, false]
    );
    let timeouts = [500, 900].map(|ms| Some(Duration::from_millis(ms)));
    assert_eq!([count.timeout(), open.timeout()], timeouts);
}

#[tokio::test]
async fn the_tools_share_the_applications_value() {
    let desk = Arc::new(Desk::default());
    let ctx = ToolContext::new();
    let tools = registry(Toolset::tools(Arc::clone(&desk)));
    desk.open.store(4, SeqCst);
    assert_eq!(tools.call("desk_new", "{}", &ctx).await.text(), "5");
    assert_eq!(tools.call("desk_count", "{}", &ctx).await.text(), "5");
    assert!(!tools.call("desk_purge", "{}", &ctx).await.is_error());
    assert_eq!(desk.open.load(SeqCst), 0);
}

#[tokio::test]
async fn the_methods_of_a_trait_can_be_tools() {
    trait Greeter {
        async fn greet(&self, name: &str) -> String;
        fn word(&self) -> String;
    }

    struct Polite<T>(T);

    #[tools(read_only)]
    impl<T: ToString + Sync> Greeter for Polite<T> {
        /// Greet.
        #[tool]
        async fn greet(&self, #[arg(min_len = 1)] name: &str) -> String {
            format!("{}, {name}", self.word())
        }

        fn word(&self) -> String {
            self.0.to_string()
        }
    }

    let tools = registry(Polite("Hello").into_tools());
    assert_eq!(tools.names(), ["greet"]);
    let result = tools
        .call("greet", r#"{"name": "Ana"}"#, &ToolContext::new())
        .await;
    assert_eq!(result.text(), "Hello, Ana");
}

#[tools(prefix = "shop_", tags = ["shop"], register = false, idempotent)]
mod shop {
    /// Open the shop.
    #[tool(tags = ["door"])]
    pub(super) fn open() {}
}

#[test]
fn a_module_gives_its_functions_defaults() {
    let open = shop::open_tool();
    assert_eq!((open.name(), open.is_idempotent()), ("shop_open", true));
    assert_eq!(open.tags(), ["shop", "door"]);
    assert!(
        toolwright::Registry::discover()
            .unwrap()
            .get("shop_open")
            .is_none()
    );
}
