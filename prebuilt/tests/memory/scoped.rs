//! `user_memory_tool`, `agent_memory_tool` and the order in which settings apply.

use serde_json::json;
use toolwright::ToolContext;
use toolwright_prebuilt::memory::{
    self, Entry, MemoryConfig, MemoryType, RetrievalMode, Scope, ScopeConfig,
};

use crate::support::{Caller, NOTHING, Place, wait};

on_both_stores! {
    remember_is_a_keyless_store_that_names_its_source,
    agent_memory_reads_what_the_host_wrote,
    errors_come_in_order,
    arguments_beat_the_scope_which_beats_shared_settings,
    writes_take_the_configured_type_and_category_and_searches_do_not,
    the_store_falls_back_to_the_injected_one,
    preloading_gives_the_enabled_scopes_best_memories,
}

fn user_tool(config: &MemoryConfig) -> Caller {
    Caller::new(memory::make_user_memory_tool(config).unwrap())
}

fn agent_tool(config: &MemoryConfig) -> Caller {
    Caller::new(memory::make_agent_memory_tool(config).unwrap())
}

fn on() -> ScopeConfig {
    ScopeConfig::default().enabled(true)
}

fn remember_is_a_keyless_store_that_names_its_source(place: &Place) {
    let store = place.open();
    let tool = user_tool(&MemoryConfig::default().store(store.clone())).user("u");
    let reply = tool.ok(json!({"action": "remember", "text": "Likes tea @0"}));
    tool.ok(json!({"action": "remember", "text": "likes TEA @0"}));
    assert_eq!(tool.found(json!({"text": "tea"})), ["Likes tea @0"]);
    let hit = Caller::on(&store).user("u").best("tea");
    assert_eq!(
        reply,
        json!({"status": "scheduled", "action": "remember", "id": hit["id"]})
    );
    assert_eq!(
        hit["metadata"],
        json!({"source": "user_memory_tool", "scope": "user"})
    );
}

fn agent_memory_reads_what_the_host_wrote(place: &Place) {
    let store = place.open();
    let steps = Entry::new("Refund in two steps").memory_type(MemoryType::Procedural);
    let entries = [steps.category("billing"), Entry::new("A refund went wrong")];
    wait(store.store_all(&Scope::agent("helper", "shop"), entries)).unwrap();
    let config = MemoryConfig::default()
        .store(store)
        .agent_id("helper")
        .app_id("shop");
    let tool = agent_tool(&config.agent_memory(on())).user("anyone");
    assert_eq!(tool.search("refund").len(), 2);
    assert_eq!(tool.found(json!({"query": "refund", "limit": 0})).len(), 1);
    for filtered in [
        json!({"query": "x", "memory_type": "procedural"}),
        json!({"query": "x", "category": "billing"}),
    ] {
        assert_eq!(tool.found(filtered), ["Refund in two steps"]);
    }
}

fn errors_come_in_order(place: &Place) {
    let bare = MemoryConfig::default;
    let store = place.open();
    let off = bare().user_memory(ScopeConfig::default().enabled(false));
    assert_eq!(user_tool(&off).error(json!({})), "user memory is disabled");
    assert_eq!(
        user_tool(&bare()).error(json!({})),
        "no user memory store configured"
    );
    for action in ["search", "remember"] {
        let tool = user_tool(&bare().store(store.clone()));
        assert_eq!(tool.error(json!({"action": action})), "text is required");
    }
    let enabled = bare().agent_memory(on());
    let blank = json!({"query": ""});
    assert_eq!(
        agent_tool(&bare()).error(blank.clone()),
        "agent memory is disabled"
    );
    assert_eq!(
        agent_tool(&enabled).error(blank.clone()),
        "no agent memory store configured"
    );
    assert_eq!(
        agent_tool(&enabled.store(store)).error(blank),
        "query is required"
    );
}

fn arguments_beat_the_scope_which_beats_shared_settings(place: &Place) {
    let store = place.open();
    for scope in [Scope::user(""), Scope::agent("", "")] {
        let entries = (1..=8).map(|i| Entry::new(format!("@{i}0")).key(i.to_string()));
        wait(store.store_all(&scope, entries)).unwrap();
    }
    let counts = |shared: MemoryConfig, scope: ScopeConfig, limit: Option<u8>| {
        let config = shared
            .store(store.clone())
            .user_memory(scope.clone())
            .agent_memory(scope);
        let general = Caller::new(memory::memory_tool(&config).unwrap());
        [
            (general, "query"),
            (user_tool(&config), "text"),
            (agent_tool(&config), "query"),
        ]
        .map(|(tool, query)| tool.found(json!({query: "@0", "limit": limit})).len())
    };
    let shared = MemoryConfig::default;
    assert_eq!(counts(shared(), on(), None), [5, 5, 5]);
    assert_eq!(counts(shared().limit(7), on(), None), [7, 7, 7]);
    assert_eq!(counts(shared().limit(7), on().limit(2), None), [7, 2, 2]);
    assert_eq!(counts(shared().limit(7), on().limit(2), Some(6)), [6, 6, 6]);
    // Cosines: 0.98, 0.94, 0.87, 0.77 and on.
    let strict = || shared().score_threshold(0.9);
    assert_eq!(counts(strict(), on(), None), [2, 2, 2]);
    assert_eq!(counts(strict(), on().score_threshold(0.8), None), [2, 3, 3]);
    let general = Caller::new(memory::memory_tool(&strict().store(store.clone())).unwrap());
    assert_eq!(
        general
            .found(json!({"query": "@0", "score_threshold": 0.7}))
            .len(),
        4
    );
}

fn writes_take_the_configured_type_and_category_and_searches_do_not(place: &Place) {
    let shared = MemoryConfig::default()
        .store(place.open())
        .memory_type(MemoryType::Semantic)
        .category("shared");
    let scoped = shared
        .clone()
        .user_memory(on().memory_type(MemoryType::Entity).category("scoped"));
    let general = Caller::new(memory::memory_tool(&scoped).unwrap());
    general.store("one");
    user_tool(&shared).ok(json!({"action": "remember", "text": "two"}));
    user_tool(&scoped).ok(json!({"action": "remember", "text": "three"}));
    let named =
        json!({"action": "remember", "text": "four", "memory_type": "custom", "category": "named"});
    user_tool(&scoped).ok(named);
    let filed = ["one", "two", "three", "four"].map(|text| {
        let hit = user_tool(&scoped).ok(json!({"text": text}))[0].take();
        format!("{} {}", hit["memory_type"], hit["category"]).replace('"', "")
    });
    assert_eq!(
        filed,
        [
            "semantic shared",
            "semantic shared",
            "entity scoped",
            "custom named"
        ]
    );
}

fn the_store_falls_back_to_the_injected_one(place: &Place) {
    let others = [Place::sqlite(), Place::sqlite()];
    let injected = place.open();
    let shared = others[0].open();
    let scoped = others[1].open();
    let with_shared = MemoryConfig::default().store(shared);
    let with_both = with_shared.clone().user_memory(on().store(scoped));
    for (config, text) in [
        (MemoryConfig::default(), "injected"),
        (with_shared, "shared"),
        (with_both, "scoped"),
    ] {
        let mut tool = user_tool(&config);
        tool.ctx = ToolContext::new().with_state(injected.clone());
        tool.ok(json!({"action": "remember", "text": text}));
    }
    let contents = [place, &others[0], &others[1]].map(|place| place.sql().contents());
    assert_eq!(contents, [["injected"], ["shared"], ["scoped"]]);
}

fn preloading_gives_the_enabled_scopes_best_memories(place: &Place) {
    let store = place.open();
    for (scope, text) in [
        (Scope::user("u"), "Likes tea\nwith milk @10"),
        (Scope::user("u"), "Rides a bicycle @80"),
        (Scope::user("v"), "Another's @0"),
        (Scope::agent("", ""), "Tea is in aisle 3 @20"),
    ] {
        wait(store.store(&scope, Entry::new(text))).unwrap();
    }
    place
        .sql()
        .run("UPDATE records SET updated_at = 1000000000000");
    let ctx = ToolContext::new().with_config("user_id", "u");
    let preload = |config: &MemoryConfig, task| wait(config.preload(task, &ctx));
    let storeless = MemoryConfig::default().retrieval_mode(RetrievalMode::Preload);
    let config = storeless.clone().store(store).limit(1);

    assert_eq!(
        preload(&config.clone().agent_memory(on()), "@0").unwrap(),
        "What you remember about the user:\n\
         - [2001-09-09T01:46:40.000Z] Likes tea\n  with milk @10\n\n\
         What you know from your own long-term memory:\n\
         - [2001-09-09T01:46:40.000Z] Tea is in aisle 3 @20"
    );
    assert!(
        preload(&config, " ")
            .unwrap()
            .ends_with("Rides a bicycle @80")
    );
    let long_task = "bicycle ".repeat(100_000);
    assert!(
        preload(&config, &long_task)
            .unwrap()
            .ends_with("Rides a bicycle @80")
    );
    for mode in [RetrievalMode::Postload, RetrievalMode::NoRetrieval] {
        assert_eq!(
            preload(&config.clone().retrieval_mode(mode), "@0").unwrap(),
            ""
        );
    }
    let error = preload(&storeless, "@0").unwrap_err();
    assert_eq!(error.to_string(), "no memory store configured");
}

#[test]
fn scoped_tools_are_offered_only_when_enabled_and_in_postload_mode() {
    let names = |config: MemoryConfig| -> Vec<_> {
        config
            .scoped_tools()
            .unwrap()
            .iter()
            .map(|tool| tool.name().to_owned())
            .collect()
    };
    let both = || MemoryConfig::default().agent_memory(on());
    assert_eq!(names(MemoryConfig::default()), ["user_memory_tool"]);
    assert_eq!(names(both()), ["user_memory_tool", "agent_memory_tool"]);
    assert_eq!(
        names(both().user_memory(on().enabled(false))),
        ["agent_memory_tool"]
    );
    assert_eq!(
        names(both().retrieval_mode(RetrievalMode::Preload)),
        NOTHING
    );
    assert_eq!(
        names(both().retrieval_mode(RetrievalMode::NoRetrieval)),
        NOTHING
    );
}
