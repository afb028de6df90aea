//! The work that follows a write.

use std::thread;
use std::time::Duration;

use serde_json::json;
use toolwright_prebuilt::memory::{
    self, EmbedError, Embedder, Entity, Entry, Fact, MemoryErrorKind, MemorySearchOptions, Scope,
    Search, Theme,
};

use crate::embedders::AngleEmbedder;
use crate::support::{Caller, Place, assert_mentions, column, wait};

on_both_stores! {
    writes_are_embedded_unasked_once_each_and_in_order,
    a_search_waits_for_pending_writes,
    a_search_that_cannot_wait_longer_goes_by_words,
    a_vector_for_outdated_text_is_not_kept,
    a_failing_embedder_loses_nothing,
    a_refused_text_holds_up_no_other,
    a_refused_text_is_tried_again_unasked,
    a_refused_text_is_tried_again_before_the_next_runs_search,
    while_the_embedder_is_down_a_search_goes_by_words_and_says_so,
    while_the_embedder_is_down_the_graph_goes_by_words_and_says_so,
    a_faulty_embedder_is_an_error,
}

fn until(is_so: impl Fn() -> bool) {
    for _ in 0..6000 {
        if is_so() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
    panic!("it never happened");
}

fn stalled() -> AngleEmbedder {
    AngleEmbedder::with(|state| state.is_stalled = true)
}

fn writes_are_embedded_unasked_once_each_and_in_order(place: &Place) {
    let embedder = AngleEmbedder::default();
    let store = place.open_with(&embedder);
    let texts: Vec<_> = (0..40).map(|i| format!("note {i}")).collect();
    for (i, text) in texts.iter().enumerate() {
        wait(store.store(&Scope::user((i % 3).to_string()), Entry::new(text))).unwrap();
    }
    until(|| place.sql().count("vectors") == 40);
    assert_eq!(embedder.state().seen, texts);
}

fn a_search_waits_for_pending_writes(place: &Place) {
    let embedder = stalled();
    let tool = Caller::on(&place.open_with(&embedder));
    tool.store("slow @60");
    thread::scope(|scope| {
        let search = scope.spawn(|| tool.best("@0"));
        until(|| embedder.state().seen.iter().any(|text| text == "@0"));
        thread::sleep(Duration::from_millis(100));
        embedder.state().is_stalled = false;
        assert_eq!(search.join().unwrap()["score"], 0.5);
    });
}

fn a_search_that_cannot_wait_longer_goes_by_words(place: &Place) {
    let builder = place
        .builder()
        .embedder(stalled())
        .pending_wait(Duration::from_millis(20));
    let store = wait(builder.open()).unwrap();
    Caller::on(&store).store("slow tea");
    let hit = Caller::on(&store).best("tea");
    assert_eq!(hit["content"], "slow tea");
    assert_mentions(&hit["notes"], "not embedded yet");

    wait(store.graph("g").put_fact(Fact::new("slow @0"))).unwrap();
    let tool = memory::memory_search(store.graph("g"), MemorySearchOptions::default()).unwrap();
    assert_mentions(
        &Caller::new(tool).ok(json!({"query": "@0"}))["notes"],
        "not embedded yet",
    );
}

fn a_vector_for_outdated_text_is_not_kept(place: &Place) {
    let embedder = stalled();
    let tool = Caller::on(&place.open_with(&embedder));
    tool.store_with("slow @90", json!({"memory_key": "k"}));
    until(|| !embedder.state().seen.is_empty());
    tool.store_with("new @60", json!({"memory_key": "k"}));
    embedder.state().is_stalled = false;
    assert_eq!(tool.best("@0")["score"], 0.5);
}

fn a_failing_embedder_loses_nothing(place: &Place) {
    let embedder = AngleEmbedder::with(|state| state.is_down = true);
    let store = place.open_with(&embedder);
    Caller::on(&store).store("kept @60");
    let error = wait(store.flush()).unwrap_err();
    assert_eq!(error.kind(), MemoryErrorKind::Embedding);
    assert_eq!(
        Caller::on(&store).error(json!({"query": "x"})),
        "embedding failed: out of order; a search by words alone found nothing"
    );
    embedder.state().is_down = false;
    until(|| place.sql().count("vectors") == 1);

    embedder.state().is_down = true;
    Caller::on(&store).store("for the next run @30");
    drop(store);
    let _next = place.open();
    until(|| place.sql().count("vectors") == 2);
}

fn a_refused_text_holds_up_no_other(place: &Place) {
    let embedder = AngleEmbedder::default();
    let store = place.open_with(&embedder);
    wait(store.store_all(
        &Scope::user(""),
        ["one", "poison ivy", "two"].map(Entry::new),
    ))
    .unwrap();
    let error = wait(store.flush()).unwrap_err();
    let refused = Caller::on(&store).best("ivy");
    assert_mentions(
        error,
        &format!("{} (cannot stomach it)", refused["id"].as_str().unwrap()),
    );
    assert_eq!(place.sql().count("vectors"), 2);
    embedder.state().takes_poison = true;
    wait(store.flush()).unwrap();
    assert_eq!(place.sql().count("vectors"), 3);
}

fn a_refused_text_is_tried_again_unasked(place: &Place) {
    let embedder = AngleEmbedder::default();
    let store = place.open_with(&embedder);
    Caller::on(&store).store("poison ivy");
    until(|| place.sql().count("backlog WHERE refusal IS NOT NULL") == 1);
    embedder.state().takes_poison = true;
    until(|| place.sql().count("vectors") == 1);
}

fn a_refused_text_is_tried_again_before_the_next_runs_search(place: &Place) {
    let store = place.open();
    Caller::on(&store).store("poison @60");
    wait(store.flush()).unwrap_err();
    drop(store);
    let next = place.open_with(&AngleEmbedder::with(|state| state.takes_poison = true));
    assert_eq!(Caller::on(&next).best("@0")["score"], 0.5);
}

fn while_the_embedder_is_down_a_search_goes_by_words_and_says_so(place: &Place) {
    let embedder = AngleEmbedder::default();
    let tool = Caller::on(&place.open_with(&embedder));
    tool.store("green tea");
    tool.store("a bicycle");
    assert!(tool.best("tea")["notes"].is_null());
    assert_mentions(&tool.best("poison tea")["notes"], "cannot stomach it");

    embedder.state().is_down = true;
    assert_eq!(tool.search("tea"), ["green tea"]);
    assert_eq!(
        tool.best("tea")["notes"],
        json!(["Searched by words alone, not by meaning (embedding failed: out of order)."])
    );
}

fn while_the_embedder_is_down_the_graph_goes_by_words_and_says_so(place: &Place) {
    let store = place.open_with(&AngleEmbedder::with(|state| state.is_down = true));
    let graph = store.graph("g");
    let ledger = wait(graph.put_entity(Entity::new("ledger", "service"))).unwrap();
    let [_, _, in_theme, _, _] = [
        Fact::new("The ledger is down on Sundays").about([ledger]),
        Fact::new("The ledger is old"),
        Fact::new("Backups run at night"),
        Fact::new("Ledger down, they say").tags(["quarantined"]),
        Fact::new("Unrelated"),
    ]
    .map(|fact| wait(graph.put_fact(fact)).unwrap());
    wait(graph.put_theme(Theme::new("Upkeep", [in_theme]))).unwrap();
    wait(
        store
            .graph("other")
            .put_fact(Fact::new("Our ledger is down")),
    )
    .unwrap();

    let tool = Caller::new(memory::memory_search(graph, MemorySearchOptions::default()).unwrap());
    let ask = |query| {
        let answer = tool.ok(json!({"query": query}));
        assert_mentions(&answer["notes"], "by words alone");
        [
            ("facts", "content"),
            ("entities", "name"),
            ("themes", "label"),
        ]
        .map(|(list, key)| column(&answer[list], key).join("; "))
    };
    assert_eq!(
        ask("ledger down"),
        [
            "The ledger is down on Sundays; The ledger is old",
            "ledger",
            ""
        ]
    );
    assert_eq!(ask("upkeep"), ["Backups run at night", "", "Upkeep"]);
    assert_eq!(ask("nothing"), ["", "", ""]);
}

#[test]
fn an_embedder_that_hangs_does_not_use_up_the_tools_time() {
    let place = Place::sqlite();
    let tool = Caller::on(&place.open_with(&stalled()));
    tool.store("green tea");
    assert_mentions(&tool.best("slow tea")["notes"], "no answer within 15s");
}

struct Faulty;

impl Embedder for Faulty {
    fn identity(&self) -> String {
        "faulty".to_owned()
    }

    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        Ok(match &*texts[0] {
            "none" => vec![],
            "empty" => vec![vec![]],
            "zeros" => vec![vec![0.0; 3]],
            "nan" => vec![vec![1.0, f32::NAN]],
            "wide" => vec![vec![1.0; 16_001]],
            _ => panic!("as asked"),
        })
    }
}

fn a_faulty_embedder_is_an_error(place: &Place) {
    let store = wait(place.builder().embedder(Faulty).open()).unwrap();
    for query in ["none", "empty", "zeros", "nan", "wide", "panic"] {
        let error = wait(store.search(&Scope::user("u"), Search::new(query))).unwrap_err();
        assert_eq!(error.kind(), MemoryErrorKind::Embedding, "{query}");
    }
}
