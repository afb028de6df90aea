//! What the tools say about themselves, and which settings they refuse.

use toolwright::{Registry, Tool};
use toolwright_prebuilt::memory::{self, MemoryConfig, MemorySearchOptions, ScopeConfig};

use crate::support::{Place, assert_mentions};

fn all(place: &Place) -> [Tool; 5] {
    let config = MemoryConfig::default();
    let graph = place.words_only().graph("g");
    [
        memory::memory(place.path("notes")),
        memory::memory_tool(&config).unwrap(),
        memory::make_user_memory_tool(&config).unwrap(),
        memory::make_agent_memory_tool(&config).unwrap(),
        memory::memory_search(graph, MemorySearchOptions::default()).unwrap(),
    ]
}

fn summary(tool: &Tool) -> String {
    let schema = tool.input_schema();
    let parameters = schema["properties"]
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, parameter)| {
            let is_required = schema["required"]
                .as_array()
                .is_some_and(|names| names.contains(&name[..].into()));
            match parameter.get("default") {
                Some(default) => format!("{name}={default}"),
                None if is_required => name.clone(),
                None => format!("{name}?"),
            }
        });
    let flags = [
        ("read_only", tool.is_read_only()),
        ("destructive", tool.is_destructive()),
        ("taints", tool.taints()),
    ];
    let flags: Vec<_> = flags
        .iter()
        .filter(|(_, is_on)| *is_on)
        .map(|(flag, _)| *flag)
        .collect();
    format!(
        "{}({}) {:?} {:?} {flags:?} {:?}",
        tool.name(),
        parameters.collect::<Vec<_>>().join(" "),
        tool.tags(),
        tool.capabilities(),
        tool.timeout().unwrap()
    )
    .replace('"', "")
}

#[test]
fn parameters_and_labels() {
    assert_eq!(
        all(&Place::sqlite()).each_ref().map(summary),
        [
            "memory(action text= target=self with= start_char=0) [memory] [write_files] [destructive] 30s",
            "memory_tool(action=search content= memory_key= memory_id= query= memory_type? category? \
             limit? metadata? score_threshold? write_mode=merge offset=0) \
             [memory, long_term_memory] [] [destructive] 30s",
            "user_memory_tool(action=search text= memory_type? category? limit? offset=0) \
             [memory, long_term_memory, user_memory] [] [] 30s",
            "agent_memory_tool(query memory_type? category? limit?) \
             [memory, long_term_memory, agent_memory] [] [read_only] 30s",
            "memory_search(query? entityIds? tags? limit=10) [memory, search] [] [read_only] 10s",
        ]
    );
}

#[test]
fn all_are_sound_and_none_is_discovered_or_sandboxed() {
    let discovered = Registry::discover().unwrap();
    for tool in all(&Place::sqlite()) {
        tool.check().unwrap();
        assert!(discovered.get(tool.name()).is_none());
        assert!(!tool.sandbox_execution(), "{}", tool.name());
    }
}

#[test]
fn graph_options_set_taint_and_deadline() {
    let place = Place::sqlite();
    let options = MemorySearchOptions::default()
        .untrusted(true)
        .timeout_ms(1500);
    let tool = memory::memory_search(place.words_only().graph("g"), options).unwrap();
    assert_mentions(summary(&tool), "[read_only, taints] 1.5s");
}

#[test]
fn default_waits() {
    assert_mentions(
        format!("{:?}", Place::sqlite().builder()),
        "lock_timeout: 10s, pending_wait: 15s",
    );
}

#[test]
fn settings_out_of_range_are_refused() {
    let config = MemoryConfig::default;
    let scope = ScopeConfig::default;
    for (config, option) in [
        (config().limit(0), "`limit`"),
        (config().user_memory(scope().limit(51)), "`limit`"),
        (config().score_threshold(f64::NAN), "`score_threshold`"),
        (
            config().agent_memory(scope().score_threshold(1.5)),
            "`score_threshold`",
        ),
        (config().category("c".repeat(1025)), "`category`"),
        (config().agent_id("a\0"), "`agent_id`"),
    ] {
        assert_mentions(memory::memory_tool(&config).unwrap_err(), option);
    }
    let place = Place::sqlite();
    let options = MemorySearchOptions::default;
    for (options, option) in [
        (options().max_results(0), "`max_results`"),
        (options().max_results(51), "`max_results`"),
        (options().timeout_ms(0), "`timeout_ms`"),
    ] {
        let graph = place.words_only().graph("g");
        assert_mentions(memory::memory_search(graph, options).unwrap_err(), option);
    }
}
